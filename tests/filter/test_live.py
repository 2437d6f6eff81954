"""Each kind of field, in a recording of a workload with a known answer."""

import os
from pathlib import Path

import pytest
from support import FAULT_RANGE, TRACE_CMD, need_program, need_root, run, script, sf, stat, workload

PAGES = 64
BASE = 0x200000000000


def own_cgroup():
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    return max(lines, key=lambda line: ("perf_event" in line[1], line[0] == "0"))[2]


def record(event, text, *command):
    need_root()
    sf("record", "-e", event, "--filter", text, "--", *command)
    return stat()[event]["kept"]


@pytest.mark.parametrize(
    "text, kept",
    [
        ("addr & 0x3000 == 0", PAGES // 4),
        (f"addr not in {{{BASE}, {BASE + 0x4000}-{BASE + 0x6000}}}", PAGES - 4),
        ("comm == worker && process ~ 'fau*' && user && !kernel", PAGES),
        ("comm ~ '*ker' && uid == root && gid == 0 && period == 1", PAGES),
        ("elapsed < 1h && time > 0 && id > 0 && cpu >= 0 && event == minor-faults", PAGES),
        ("sym == touch && dso == faults && mapping == anon", PAGES),
        ("stack == work && !(stack ~ 'mai?')", PAGES),
        ("data_pgsz == 4K && code_pgsz >= 4K", PAGES),
        ("sym == main || addr & 0x1000", PAGES // 2),
        ("cgroup == '{cgroup}'", PAGES),
        ("cgroup ~ '{cgroup}*'", PAGES),
        ("cgroup != '{cgroup}' || comm != worker || mapping == heap", 0),
    ],
)
def test_keeps_the_known_number_of_faults(text, kept):
    if os.sysconf("SC_PAGESIZE") != 4096:
        pytest.skip("needs pages of 4 KiB")
    text = text.replace("{cgroup}", own_cgroup())
    assert record("minor-faults", f"{FAULT_RANGE}, {text}", workload("faults"), PAGES) == kept


@pytest.mark.parametrize("term", ["comm != a", "process != a", 'comm == ""', "comm != na"])
def test_an_empty_name_is_a_name_live_and_on_a_file(term):
    Path("nameless.c").write_text(
        f"""
        #include <sys/mman.h>
        #include <sys/prctl.h>
        int main(void) {{
            char *at = mmap((void *){BASE}, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
            prctl(PR_SET_NAME, "");
            return *at = 0;
        }}
        """
    )
    run(need_program("cc"), "-o", "nameless", "nameless.c")
    assert record("page-faults", f"{FAULT_RANGE}, {term}", "./nameless") == 1
    sf("record", "-e", "page-faults", "-c", 1, "-d", "./nameless")
    assert len(script("--filter", f"{FAULT_RANGE}, {term}", kind="sample")) == 1


def test_stack_has_inlined_functions_and_sym_does_not():
    Path("inlined.c").write_text(
        """
        static char pages[16 << 16];
        static inline __attribute__((always_inline)) void poke(volatile char *at) { *at = 1; }
        int main(void) { for (int i = 1; i < 16; i++) poke(pages + (i << 16)); return 0; }
        """
    )
    run(need_program("cc"), "-O2", "-g", "-o", "inlined", "inlined.c")
    assert record("page-faults", "stack == poke && sym == main", "./inlined") == 15
    assert len(script("--filter", "stack == poke", kind="sample")) == 15
    assert not script("--filter", "sym == poke", kind="sample")


@pytest.mark.parametrize(
    "text, kept",
    [
        ("len_in == 256K && behavior == 4", 5),
        ("len_in == 256K && (behavior & 0xc == 4 || sym == nothing)", 5),
        ("len_in == 256K && behavior not in 0-4 && comm == worker", 1),
    ],
)
def test_a_tracepoints_fields(text, kept):
    """The workload calls MADV_NOHUGEPAGE (15) once, and MADV_DONTNEED (4) each round."""
    assert record("syscalls:sys_enter_madvise", text, workload("faults"), PAGES, 5) == kept


def test_a_system_calls_arguments_have_their_declared_types(box):
    """The program gives AT_FDCWD in three forms, two descriptors, and a negative offset."""
    Path("calls.c").write_text(
        """#include <sys/syscall.h>
        #include <unistd.h>
        int main(void) {
            long dfds[] = { -100, 0xffffff9c, 0x12ffffff9c, 7, 0x1200000007 };
            for (int i = 0; i < 5; i++) syscall(SYS_mkdirat, dfds[i], "", 0);
            return syscall(SYS_pread64, 7, 0, 0, -5L) != -1;
        }"""
    )
    run(need_program("cc"), "calls.c", "-o", "calls")
    for text, dfds in {
        "dfd == -100": [-100] * 3,
        "dfd == 0xffffff9c": [-100] * 3,
        "dfd >= 0": [7] * 2,
        "dfd != 7": [-100] * 3,
        "dfd in -200..8": [-100] * 3 + [7] * 2,
    }.items():
        box.sf("record", "-e", "syscalls:sys_enter_mkdirat", "--filter", text, "./calls")
        assert [each["fields"]["dfd"] for each in script(kind="sample")] == dfds
        assert stat()["syscalls:sys_enter_mkdirat"]["filtered"] == 5 - len(dfds)
    assert "user space" not in box.sf("check", "-e", "syscalls:sys_enter_mkdirat", "dfd < 0").stdout
    box.sf("record", "-e", "syscalls:sys_enter_pread64", "--filter", "pos >= -1", "./calls")
    assert stat()["syscalls:sys_enter_pread64"]["filtered"] == 1


def test_ftrace_decides_the_cpu_and_strings_of_any_length(box):
    """The shell is one exec and the two it starts are the others."""
    event, command = "sched:sched_process_exec", ("/bin/sh", "-c", "/bin/true; /bin/sleep 0; :")
    cpu = 1 if box.is_guest else max(os.sched_getaffinity(0))
    for text, kept in {
        f"cpu == {cpu} && filename !~ '/bin/s*'": 1,
        f"cpu < {cpu + 1} && filename in {{/bin/true, /bin/sleep}}": 2,
        f"cpu != {cpu} || filename == /bin/sleep": 1,
    }.items():
        assert "user space" not in box.sf("check", "-e", event, text).stdout
        options = ("-e", event, "--filter", text)
        box.run("taskset", "-c", cpu, TRACE_CMD, "sample-filter", "record", *options, *command)
        assert (stat()[event]["kept"], stat()[event]["filtered"]) == (kept, 3 - kept), text


@pytest.mark.parametrize("mount", ["-t cgroup2", "-t cgroup -o perf_event"])
def test_a_cgroup_in_either_hierarchy(guest, mount):
    options = (
        f"-e minor-faults --filter 'cgroup == /inside, {FAULT_RANGE}' "
        "-e offcpu --filter 'cgroup == /inside, sym == long_wait, state == S'"
    )
    faults, waits = workload("faults"), workload("waits")
    guest.run(
        *("unshare", "-m", "sh", "-ec"),
        f"""
        umount -a -t cgroup2; mkdir tree; mount {mount} none tree; mkdir tree/inside
        trap 'rmdir tree/inside; umount tree' EXIT
        trace-cmd sample-filter record {options} -- sh -c '
            {faults} 5; {waits} sleep 1 200
            echo $$ >tree/inside/cgroup.procs; {faults} 7; {waits} sleep 2 200'
        """,
    )
    assert (stat()["minor-faults"]["kept"], stat()["offcpu"]["kept"]) == (7, 2)
    assert {wait["cgroup"] for wait in script(kind="offcpu")} == {"/inside"}
    if "perf_event" in mount:
        guest.stop()  # The controller returns to version 2 only some time after the unmount.
