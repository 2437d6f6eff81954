"""Modules, kernel code and hidden addresses, in guests."""

from support import BUILD, FAULT_RANGE, script, workload
from symbols.programs import SOURCES

MODULE = SOURCES / "sf_symbols.c"
TOUCH = ["sh", "-c", "echo 1 >/sys/module/sf_symbols/parameters/touch"]


def record_touches(guest):
    return guest.sf("record", "-e", "page-faults", "-g", "--filter", FAULT_RANGE, "--", *TOUCH)


def test_a_modules_functions_have_names(guest):
    guest.load_module(MODULE)
    record_touches(guest)
    stacks = [{(f.get("sym"), f.get("dso")) for f in s["stack"]} for s in script(kind="sample")]
    expected = {("touch_from_module", "[sf_symbols]"), ("vfs_write", "[kernel.kallsyms]")}
    assert [stack & expected for stack in stacks] == [expected] * 4


def test_kernel_code_comes_from_kcore(guest):
    guest.load_module(MODULE)
    address = guest.run("grep", "-w", "known_code", "/proc/kallsyms").stdout.split()[0]
    done = guest.run(BUILD / "tests/symbols/tool-replay", input=f"code {address}\n")
    assert done.stdout == "b878563412cccccc\n"


def test_hidden_addresses_are_explained_once_and_no_copy_gives_them_away(guest):
    guest.load_module(MODULE)
    record_touches(guest)
    guest.sh("echo 2 >/proc/sys/kernel/kptr_restrict")
    try:
        done = record_touches(guest)
    finally:
        guest.sh("echo 0 >/proc/sys/kernel/kptr_restrict")
    assert done.stderr.count("kptr_restrict") == 1
    assert [sample.get("sym") for sample in script(kind="sample")] == [None] * 4


def test_a_waits_stack_starts_in_the_scheduler(guest):
    guest.sf("record", "--off-cpu", "-g", "--", workload("waits"), "sleep", "2", "50")
    waits = script("--filter", "sym == long_wait && state == S", kind="offcpu")
    assert len(waits) == 2
    for wait in waits:
        stack = [frame.get("sym") for frame in wait["stack"]]
        assert stack[0] in ("__schedule", "schedule") and "do_nanosleep" in stack
