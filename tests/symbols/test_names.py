"""Function names, files and mappings in recordings by perf and by record."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from recordings import NEXT_TICK, started
from support import TRACE_CMD, need_program, need_root, run, script, sf, workload
from symbols.programs import RECORDERS, build, functions, perf, record, touches

# In front of a program that lingers, lets it go once the recorder has seen where its root is.
UNTIL_SEEN = "until ls -l /proc/$PPID/fd 2>&1 | grep -q ' mnt:'; do :; done |"
both = pytest.mark.parametrize("recorder", RECORDERS)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def strip(program, debug):
    Path(debug).parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", program, debug)
    run("strip", program)


@both
@pytest.mark.parametrize("flags", ["-pie", "-no-pie", "-static", "-static-pie", "-fuse-ld=lld"])
def test_every_kind_of_executable_has_names(recorder, flags):
    program = build("named.c", "program", flags)
    record(recorder, program)
    assert [(s["sym"], s["dso"]) for s in touches()] == [("hidden", str(program))] * 5


@both
def test_libraries_that_take_turns_at_one_address_keep_their_names(recorder):
    one = build("named.c", "one.so", "-shared", "-fPIC", "-DNAME=one", "-DPAGES=2")
    two = build("named.c", "two.so", "-shared", "-fPIC", "-DNAME=two", "-DPAGES=3")
    record(recorder, build("calls.c", "calls"), "load", one, two, one)
    samples = touches()
    assert [s["sym"] for s in samples] == ["one"] * 2 + ["two"] * 3 + ["one"] * 2
    assert len({int(s["ip"], 16) >> 12 for s in samples}) == 1


@both
def test_a_child_has_its_parents_names_until_it_execs(recorder):
    before, after = build("calls.c", "before", "-no-pie"), build("named.c", "after", "-no-pie")
    record(recorder, before, "exec", after)
    expected = [("before", "leaf")] * 3 + [("after", "hidden")] * 5
    assert [(s["comm"], s["sym"]) for s in touches()] == expected


@both
def test_cpp_names_tell_overloads_apart(recorder):
    record(recorder, build("names.cpp", "program", compiler="g++"))
    assert functions() == {
        "shop::Cart<long>::add(long, char const*)": 2,
        "shop::pay(int)": 3,
        "shop::pay(double)": 4,
        "f": 5,
    }


@both
@pytest.mark.parametrize("place", ["program.dbg", ".debug/program.dbg"])
@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_a_debuglink_is_followed(recorder, place, flags):
    program = build("named.c", "bin/program", flags)
    strip(program, f"bin/{place}")
    run("objcopy", f"--add-gnu-debuglink=bin/{place}", program)
    record(recorder, program)
    assert functions() == {"hidden": 5}


@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_the_debug_file_of_another_build_is_not_used(flags):
    program = build("named.c", "program", flags)
    strip(program, "program.dbg")
    run("objcopy", "--add-gnu-debuglink=program.dbg", program)
    strip(build("named.c", "other", "-DNAME=wrong", flags), "program.dbg")
    record("perf", program, options=["-N"])
    assert functions() == {None: 5}


def test_symfs_holds_the_binary_and_its_debug_file_by_build_id():
    program = build("named.c", "program")
    hex_id = build_id(program)
    strip(program, f"root/usr/lib/debug/.build-id/{hex_id[:2]}/{hex_id[2:]}.debug")
    record("perf", program, options=["-N"])
    assert functions() == {None: 5}
    Path(f"root{program.parent}").mkdir(parents=True)
    program.rename(f"root{program}")
    assert functions("--symfs", "root") == {"hidden": 5}


def test_perfs_cache_stands_in_for_a_binary_that_was_rebuilt():
    program = build("named.c", "program")
    record("perf", program)
    program.unlink()
    build("named.c", "program", "-DNAME=wrong")
    assert functions() == {"hidden": 5}


@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("replace", ["cp", "mv"])
def test_a_binary_that_changed_since_perf_ran_is_reported_once_and_not_used(flags, replace):
    program = build("named.c", "program", flags)
    record("perf", program, options=["-N"])
    run(replace, build("named.c", "other", "-DNAME=wrong", flags), program)
    assert functions() == {None: 5}
    assert sf("script", "-i", "recording").stderr.count(f"{program} has changed") == 1


@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("replace", ["cp", "mv"])
def test_a_binary_that_changes_while_recording_is_used_only_from_then_on(flags, replace):
    program = build("named.c", "program", flags)
    build("named.c", "other", "-DNAME=later", "-DPAGES=2", flags)
    steps = f"./program; {NEXT_TICK}; {replace} other program; ./program"
    done = record("record", "sh", "-c", steps)
    assert functions() == {None: 5, "later": 2}
    assert done.stderr.count(f"{program} has changed") == 1


def test_a_running_program_has_names_after_its_file_is_deleted():
    need_root()
    shutil.copy(workload("waits"), "waits")
    with subprocess.Popen(["./waits", "sleep", "100000", "10"]) as process:
        try:
            os.unlink("waits")
            sf("record", "--off-cpu", "-g", "-p", process.pid, "--", "sleep", "0.2")
        finally:
            process.kill()
    assert {"long_wait", "short_wait"} & {wait.get("sym") for wait in script(kind="offcpu")}


def test_a_trace_dat_has_its_names_without_the_binary():
    program = build("named.c", "program")
    record("record", program)
    program.unlink()
    assert functions() == {"hidden": 5}
    assert run(TRACE_CMD, "report", "-N", "-i", "recording").stdout.count("hidden") >= 5


@pytest.mark.parametrize(
    "enter",
    [
        "chroot root /bin/true",
        "unshare --mount --pid --fork sh -c 'mount --bind root/bin bin; exec bin/true'",
    ],
    ids=["chroot", "namespaces"],
)
def test_a_process_that_ran_in_a_container_and_exited_has_names(enter):
    need_program("unshare")
    Path("bin").mkdir()
    build("named.c", "root/bin/true", "-static", "-DLINGER")
    done = record("record", "sh", "-c", f"{UNTIL_SEEN} {enter}")
    assert functions() == {"hidden": 5}
    assert "has changed" not in done.stderr


@both
def test_generated_code_is_named_by_its_map(recorder):
    name = "LazyCompile:*fib /app/a b.js:1"
    path = record(recorder, build("jit.c", "jit"), name).stdout.split()[0]
    try:
        assert [(s["sym"], s["dso"]) for s in touches()] == [(name, path)]
    finally:
        os.unlink(path)


def record_contained_jit(afterwards=":"):
    build("jit.c", "root/jit", "-static")
    enter = f"{need_program('unshare')} --pid --fork chroot root"
    done = record("record", "sh", "-c", f"{UNTIL_SEEN} {enter} /jit inside linger; {afterwards}")
    assert done.stdout == "/tmp/perf-1.map\n"


def test_generated_code_in_a_container_that_has_exited_is_named():
    Path("root/scratch").mkdir(parents=True)
    Path("root/tmp").symlink_to("/scratch")
    record_contained_jit()
    assert functions() == {"inside": 1}


@pytest.mark.parametrize(
    "link",
    [
        "$PWD/host root/tmp",
        "../host root/tmp",
        "$PWD/host/perf-1.map root/tmp/perf-1.map",
        "/proc/self/cwd/host root/tmp",
    ],
)
def test_no_link_leads_out_of_a_container(link):
    Path("root/tmp").mkdir(parents=True)
    record_contained_jit(f"mv root/tmp host; mkdir -p $(dirname {link.split()[1]}); ln -s {link}")
    assert functions() == {None: 1}


@pytest.mark.parametrize("owner, name", [(0, "secret"), (4321, None)])
def test_a_map_is_not_read_through_a_strangers_link(owner, name):
    build("jit.c", "jit")
    steps = f"m=$(./jit secret); echo $m; mv $m map; ln -s $PWD/map $m; chown -h {owner} $m"
    done = record("record", "sh", "-c", steps)
    os.unlink(done.stdout.strip())
    assert functions() == {name: 1} and ("not followed" in done.stderr) == (name is None)


@pytest.mark.parametrize("user, name", [(4321, "mine"), (0, None)])
def test_the_map_of_a_running_process_must_be_its_users(user, name):
    need_root()
    program = os.open(build("jit.c", "jit"), os.O_RDONLY)
    run_jit = f"setpriv --reuid {user} /proc/self/fd/{program} mine linger"
    with started("sh", "-c", f"read -r go; exec {run_jit}", pass_fds=[program]) as process:
        path = f"/tmp/perf-{process.pid}.map"
        steps = (
            f"echo >/proc/{process.pid}/fd/0; until grep -qs pipe_read /proc/{process.pid}/wchan"
        )
        steps += f" && [ -s {path} ]; do :; done; chown 4321 {path}"
        record("record", "sh", "-c", steps, options=("-p", process.pid))
    os.close(program)
    os.unlink(path)
    assert functions() == {name: 1}


@both
def test_the_vdso_has_names(recorder):
    record(recorder, build("calls.c", "calls"), "vdso")
    assert [(s["sym"], s["dso"]) for s in touches()] == [("__vdso_time", "[vdso]")]


@both
def test_data_addresses_have_their_mapping_and_variable(recorder):
    Path("input").write_text("x")
    program = build("data.c", "program")
    record(recorder, program, "input")
    for function, mapping in [
        ("in_data", program),
        ("in_bss", "anon"),
        ("in_heap", "heap"),
        ("in_stack", "stack"),
        ("in_anon", "anon"),
        ("in_file", Path("input").resolve()),
    ]:
        found = script(
            "-i", "recording", "--filter", f'sym == {function} && mapping == "{mapping}"'
        )
        assert [s for s in found if s["kind"] == "sample"], function
    variables = {s["sym"]: s.get("data_sym") for s in script("-i", "recording") if "sym" in s}
    assert (variables["in_data"], variables["in_bss"]) == ("initialised", "zeroed")
    assert variables["in_anon"] is None


def perfs_functions():
    """The samples of each named function, by perf script."""
    lines = perf("script", "-i", "recording", "-F", "ip,sym", "-G").stdout.splitlines()
    return Counter(line.split(None, 1)[1] for line in lines if "[unknown]" not in line)


@pytest.mark.parametrize("event, options", [("page-faults", []), ("cpu-clock", ["-c", "50000"])])
def test_every_function_has_perfs_name_and_count(event, options):
    work = "ls -lR /usr/include | sort | md5sum; getent passwd root"
    record("perf", "sh", "-c", work, event=event, options=options)
    samples = script("-i", "recording", kind="sample")
    assert {"[kernel.kallsyms]", "libc.so.6"} <= {Path(s.get("dso", "")).name for s in samples}
    assert Counter(s["sym"] for s in samples if "sym" in s) == perfs_functions()


def kernel_frames(*options):
    samples = script("-i", "recording", *options, kind="sample")
    return [(int(s["ip"], 16), s.get("sym")) for s in samples if s["ip"].startswith("0xffff")]


def test_kernel_functions_are_those_of_kallsyms():
    record("record", "true")
    lines = map(str.split, Path("/proc/kallsyms").read_text().splitlines())
    symbols = [(int(words[0], 16), words[2]) for words in lines]
    frames = kernel_frames()
    assert frames
    for ip, name in frames:
        start = max(address for address, _ in symbols if address <= ip)
        assert (start, name) in symbols


def as_if_from_another_kernel():
    """Changes the kernel's build id in a perf.data."""
    [hex_id] = re.findall(r"(\w+) +\[kernel", perf("buildid-list", "-i", "recording").stdout)
    data = Path("recording").read_bytes()
    Path("recording").write_bytes(data.replace(bytes.fromhex(hex_id), b"\x11" * (len(hex_id) // 2)))


def test_this_kernels_names_are_not_given_to_another_kernel():
    record("perf", "true", options=["-N"])
    as_if_from_another_kernel()
    assert {name for _, name in kernel_frames()} == {None}
    assert sf("script", "-i", "recording").stderr.count("another kernel") == 1


def test_a_kallsyms_from_another_boot_is_moved_into_place():
    record("perf", "true", options=["-N"])
    expected = kernel_frames()
    assert all(name for _, name in expected)
    as_if_from_another_kernel()
    Path("root/proc").mkdir(parents=True)
    lines = (line.split(" ", 1) for line in Path("/proc/kallsyms").read_text().splitlines())
    Path("root/proc/kallsyms").write_text(
        "".join(f"{max(int(address, 16) - 0x600000, 0):016x} {rest}\n" for address, rest in lines)
    )
    assert kernel_frames("--symfs", "root") == expected


def test_hidden_kernel_addresses_are_explained_once():
    need_root()
    record("perf", "true", options=["-N"])
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() in ("-1", "0", "1"):
        pytest.skip("needs a kernel that hides its addresses from ordinary users")
    without = [need_program("setpriv"), "--bounding-set=-syslog", "--inh-caps=-syslog"]
    done = run(*without, TRACE_CMD, "sample-filter", "script", "--json", "-i", "recording")
    assert done.stderr.count("kptr_restrict") == 1
    assert not re.search(r'"sym":\s*"[^"]*",\s*"dso":\s*"\[kernel', done.stdout)


@both
def test_a_bpf_program_has_its_name_after_it_is_unloaded(recorder):
    build("bpf.c", "spin")
    record(
        recorder,
        "sh",
        "-c",
        "./spin && while grep -q 'bpf_prog_.*_spin' /proc/kallsyms; do :; done",
        event="cpu-clock",
        options=["-c", "250000"],
    )
    samples = script("-i", "recording", "--filter", 'dso == "[bpf]"', kind="sample")
    assert any(re.fullmatch(r"bpf_prog_\w+_spin", sample["sym"]) for sample in samples)
