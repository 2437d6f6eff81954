"""The known answers on arm64, where QEMU's PMU runs the kernel's real driver."""

import pytest
from guest.arm64 import PROGRAMS
from support import rows, script, stat

pytestmark = [pytest.mark.guest, pytest.mark.slow]
IN_REGION = "addr in 0x200000000000..0x200100000000"
DEEP = ["touch", *(f"level{n}" for n in range(1, 21)), "main"]


def record(arm64, *options, command):
    name, *arguments = command.split()
    return arm64.sf("record", *options, "--", PROGRAMS / name, *arguments)


def functions(each):
    return [frame.get("sym") for frame in each["stack"]]


def test_the_default_event_is_cycles(arm64):
    record(arm64, "-F", 500, command="known spin")
    top = rows("--sort", "sym")[0]
    assert (top["event"], top["sym"]) == ("cycles:P", "spin") and top["percent"] > 50
    assert "running" not in stat()["cycles:P"]


def test_the_filter_parts_the_modes(arm64):
    """QEMU's cycles are nanoseconds, so half a second has 250 periods."""
    record(arm64, "-e", "cycles", "-c", 2000000, "--filter", "kernel", command="known spin")
    counts = stat()["cycles"]
    assert 50 < counts["filtered"] < 400 and counts["kept"] < counts["filtered"]
    assert all(int(each["ip"], 16) >> 63 for each in script(kind="sample"))


@pytest.mark.parametrize("graph", ["-g", "--call-graph=fp", "--call-graph=dwarf"])
def test_a_leaf_in_cycles_has_its_caller(arm64, graph):
    record(arm64, "-e", "cycles", "-F", 200, graph, "--filter", "sym == spin", command="known spin")
    assert {tuple(functions(each)[:2]) for each in script(kind="sample")} == {("spin", "main")}


@pytest.mark.parametrize("graph, program", [("-g", "deep"), ("--call-graph=fp", "deep-fp")])
def test_stacks_are_whole(arm64, graph, program):
    record(arm64, "-e", "page-faults", graph, "--filter", IN_REGION, command=f"{program} 2")
    samples = script(kind="sample")
    assert {tuple(functions(each)[: len(DEEP)]) for each in samples} == {tuple(DEEP)}
    assert len(samples) == 512 and "truncated" not in stat()["page-faults"]


def test_a_real_program_has_whole_stacks(arm64):
    rows_up_to = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500000)"
    options = ("-g", "-F", 200, "--filter", "stack == sqlite3_step")
    arm64.sf("record", *options, "sqlite3", ":memory:", f"{rows_up_to} SELECT sum(i) FROM n")
    samples = script(kind="sample")
    assert len(samples) > 50
    assert sum("__libc_start_main" in functions(each) for each in samples) > 0.95 * len(samples)


@pytest.mark.parametrize("program", ["deep", "deep-fp"])
@pytest.mark.parametrize("function, kept", [("level1", 512), ("now", 0)])
def test_a_filter_on_the_stack(arm64, program, function, kept):
    condition = f"{IN_REGION}, stack == {function}"
    record(arm64, "-e", "page-faults", "--filter", condition, command=f"{program} 2")
    assert stat()["page-faults"]["kept"] == kept


def test_waits(arm64):
    condition = "duration > 250ms, state == S"
    record(arm64, "--off-cpu", "--filter", condition, command="waits sleep 3 300")
    waits = script(kind="offcpu")
    assert len(waits) == 3 and stat()["offcpu"]["filtered"] >= 10
    assert all({"long_wait", "main"} <= set(functions(each)) for each in waits)


@pytest.mark.parametrize("graph", [[], ["-g"]], ids=["return probe", "return instructions"])
def test_spans_hold_their_faults(arm64, graph):
    span = ("--span", f"{PROGRAMS}/spans:outer", "--filter", "arg0 == 2")
    record(arm64, *span, "-e", "page-faults", "--filter", IN_REGION, *graph, command="spans nest")
    (kept,) = script(kind="span")
    assert kept["args"][0] == 2 and kept["duration"] >= 200e6
    assert len(script(kind="sample")) == 3


def test_probes_read_arguments_and_results(arm64):
    place = f"{PROGRAMS}/spans:descend"
    record(arm64, "-g", "-e", f"span:{place}", "-e", f"uprobe:{place}", command="spans recurse 3")
    spans = [(each["args"][0], each["retval"]) for each in script(kind="span")]
    assert spans == [(n, n) for n in range(4)]
    assert [functions(each).count("descend") for each in script(kind="sample")] == [1, 2, 3, 4]
