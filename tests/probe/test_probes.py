"""uprobes, USDT probes and kprobes as events."""

import json
import re
import shutil
from pathlib import Path

import pytest
from probe.programs import SPANS, build
from recordings import counts, functions, recorder, started, wait_for_file, wait_until
from support import need_program, need_root, run, script, sf


def args_of(*argv):
    return [sample["args"] for sample in script(*argv, kind="sample")]


def test_the_kernel_filters_hits_by_their_arguments(box):
    event = f"uprobe:{SPANS}:count"
    done = box.sf("record", "-g", "-e", event, "--filter", "arg0 in 10..13", SPANS, "threads")
    assert sorted(args_of()) == sorted([[10], [11], [12]] * 4)
    assert counts(event) == (12, 1988, 0) and "user space" not in done.stderr
    assert {tuple(functions(hit)[:2]) for hit in script(kind="sample")} == {("count", "count_up")}
    assert args_of("--filter", "arg0 == 11") == [[11]] * 4
    assert "in the kernel: arg0 < 0" in sf("check", "-e", event, "arg0 < 0").stdout


def test_arguments_have_their_declared_types():
    need_root()
    wanted = "arg0 < 0, arg1 == 200, arg2 == -3, arg3 == 0xffffffff80000000"
    sf("record", "-e", f"uprobe:{SPANS}:typed", "--filter", wanted, SPANS, "types")
    assert args_of() == [[-1, 200, -3, -(2**31)]]
    refused = sf("record", "-e", f"uprobe:{SPANS}:typed", "--filter", "arg4 == 0", "true", status=2)
    assert "arg4" in refused.stderr


def test_a_usdt_probe_raises_its_semaphore(box):
    marks = build("marks.c")
    done = box.sf("record", "-e", f"usdt:{marks}:shop:begin", "--filter", "arg1 < -1", marks)
    assert (done.stdout, run(marks).stdout) == ("6\n", "0\n")
    assert args_of() == [[i, -i, 42, 77] for i in (2, 3, 4, 5)]


def test_a_kprobe_has_the_kernels_arguments(guest):
    event = "kprobe:handle_mm_fault"
    guest.sf("record", "-g", "-e", event, "--filter", "arg1 == 0x200000000000", SPANS, "nest")
    hits = script(kind="sample")
    assert [(len(hit["args"]), hit["sym"]) for hit in hits] == [(4, "handle_mm_fault")] * 12
    assert sum("inner" in functions(hit) for hit in hits) == 6


def test_a_go_function_is_hit_once_though_its_stack_grows():
    need_root()
    grow = build("grow.go")
    assert sf("record", "-e", f"uprobe:{grow}:main.descend", grow).stdout == "3996\n"
    assert sorted(args[0] for args in args_of()) == sorted([*range(1000)] * 4)


def test_other_processes_that_run_the_file_are_left_out():
    need_root()
    with started(SPANS, "echo") as ours, started(SPANS, "echo") as other:
        command = f"echo > /proc/{other.pid}/fd/0; printf ab > /proc/{ours.pid}/fd/0"
        command += "; until [ -e get-3 ]; do sleep 0.01; done"
        wait_for_file("get-1")
        sf("record", "-p", ours.pid, "-e", "uprobe:spans:get", "--", "sh", "-c", command)
    assert [(hit["pid"], hit["args"]) for hit in script(kind="sample")][-2:] == [
        (ours.pid, [2]),
        (ours.pid, [3]),
    ]
    assert {hit["pid"] for hit in script(kind="sample")} == {ours.pid}


def test_a_bare_name_is_a_command_or_a_library():
    """Without -i, the probes would go into the machine's other processes too."""
    need_root()
    sf("record", "-i", "-e", "uprobe:libc:usleep", "--", SPANS, "tail")
    assert args_of()[0][0] == 1000
    sf("record", "-i", "-e", "uprobe:bash:echo_builtin", "--", "bash", "-c", "echo; echo")
    assert len(args_of()) == 2


def test_a_file_is_found_in_its_container_after_it_is_deleted():
    need_root()
    Path("inside").mkdir()
    enter = f"mount -t tmpfs none inside && cp {SPANS} inside/app && exec inside/app echo"
    with started(need_program("unshare"), "--mount", "sh", "-c", enter) as app:
        wait_for_file("get-1")
        path = Path("inside/app").resolve()
        Path(f"/proc/{app.pid}/root{path}").unlink()
        command = f"printf a > /proc/{app.pid}/fd/0; until [ -e get-2 ]; do sleep 0.01; done"
        sf("record", "-p", app.pid, "-e", f"uprobe:{path}:get", "--", "sh", "-c", command)
    assert args_of() == [[2]]


def test_a_stripped_file_needs_its_debug_file():
    need_root()
    run(need_program("objcopy"), "--only-keep-debug", SPANS, "kept")
    shutil.copy("kept", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", SPANS, "app")
    sf("record", "-e", "uprobe:./app:typed", "./app", "types")
    assert args_of() == [[-1, 200, -3, -(2**31)]]
    Path("app.debug").unlink()
    refused = sf("record", "-e", "uprobe:./app:typed", "./app", "types", status=2)
    assert "install its debug symbols" in refused.stderr


def test_a_killed_recorder_leaves_the_program_as_it_was():
    need_root()
    marks = build("marks.c")

    def memory(pid):
        """Its code and its variables."""
        lines = [line for line in open(f"/proc/{pid}/maps") if line.endswith(f"{marks}\n")]
        with open(f"/proc/{pid}/mem", "rb", 0) as mem:
            ranges = [[int(end, 16) for end in line.split()[0].split("-")] for line in lines]
            return [(mem.seek(start), mem.read(end - start)) for start, end in ranges]

    with started(marks, "wait") as app:
        wait_until(lambda: Path(f"/proc/{app.pid}/syscall").read_text().startswith("0 0x0"))
        before = memory(app.pid)
        with recorder("-p", app.pid, "-e", "usdt:marks:begin", "--span", "marks:main") as killed:
            wait_until(lambda: sum(a != b for a, b in zip(before, memory(app.pid))) == 2)
            killed.kill()
        wait_until(lambda: memory(app.pid) == before)
        assert app.communicate()[0] == "0\n"


@pytest.mark.parametrize(
    "event, reason",
    [
        ("uprobe:{}:decsend", "did you mean descend?"),
        ("uprobe:{}:fault", "was inlined wherever it is called"),
        ("usdt:{}:begin", "has no USDT probes"),
        ("uprobe:{}", "write uprobe:PATH:FUNCTION"),
        ("uprobe:./missing:main", "no file that can be read"),
        ("uprobe:no-such-program:main", "give its path"),
        ("uprobe:/etc/passwd:main", "no ELF file"),
        ("uprobe:libc:strlen", "picks one of several versions"),
        ("kprobe:do_madvize", "did you mean do_madvise?"),
        ("span:usdt:{}:begin", "write START..END"),
        ("span:uprobe:{}:get..", "write START..END"),
        ("span:uprobe:{}:get..cpu-clock", "is not one probe or one tracepoint"),
    ],
)
def test_what_cannot_be_probed_is_refused_with_the_reason(event, reason):
    assert reason in sf("record", "-e", event.format(SPANS), "touch", "ran", status=2).stderr
    assert not Path("ran").exists()


def test_list_shows_what_readelf_does():
    marks = build("marks.c")
    notes = run(need_program("readelf"), "-n", marks).stdout
    listed = json.loads(sf("list", "probes", marks, "--json").stdout)["probes"]
    assert {entry["name"] for entry in listed if entry["kind"] == "usdt"} == {
        f"usdt:{marks}:{provider}:{name}"
        for provider, name in re.findall(r"Provider: (\S+)\s+Name: (\S+)", notes)
    }
    text = sf("list", "probes", marks, "i").stdout
    assert f"uprobe:{marks}:main\n" in text and re.search(r":begin +4 arguments", text)
    assert sf("list", marks).stdout == sf("list", "probes", marks).stdout
    assert (
        "did you mean begin?" in sf("record", "-e", f"usdt:{marks}:begn", "true", status=2).stderr
    )
