"""Which filters each event refuses or warns of, and that the fields it claims are really filled."""

import pytest
from event.machines import machine
from support import FAULT_RANGE, need_root, script, sf, stat, workload


def plan(on, event, *options, status=0):
    return sf("record", "--dry-run", "-e", event, *options, "true", env=machine(on), status=status)


@pytest.mark.parametrize(
    "on, event, term",
    [
        ("virtual", "page-faults", "mem_op == load"),
        ("virtual", "page-faults", "weight > 5"),
        ("virtual", "page-faults", "duration > 1ms"),
        ("virtual", "cpu-clock", "addr > 5"),
        ("virtual", "context-switches", "mapping == heap"),
        ("virtual", "offcpu", "addr > 5"),
        ("skylake", "cycles:pp", "mem_lvl == l1"),
        ("skylake", "r1a8", "addr > 5"),
        ("skylake", "cycles", "txn > 0"),
        ("skylake", "intel_pt//", "vector == 14"),
        ("zen2", "cycles", "mem_op == load"),
        ("zen2", "ibs_fetch//", "mem_op == load"),
        ("zen2", "mem-stores", "weight > 5"),
    ],
)
def test_a_field_that_the_event_never_fills_is_refused(on, event, term):
    assert term.split()[0] in plan(on, event, "--filter", term, status=2).stderr


@pytest.mark.parametrize(
    "on, event, term, advice",
    [
        ("virtual", "page-faults", "data_pgsz == 4K", "minor-faults"),
        ("virtual", "minor-faults", "data_pgsz == 4K", None),
        ("virtual", "mem:0x1000", "addr == 0x1000", None),
        ("skylake", "mem-loads", "mem_lvl == l1 && weight > 50", None),
        ("skylake", "mem-stores", "weight > 50", "mem-loads"),
        ("skylake", "r1c5:pp", "mem_lvl == l1", "mem-loads"),
        ("zen2", "cycles:p", "mem_op == load && weight > 50", None),
    ],
)
def test_a_field_that_is_mostly_empty_gets_advice(on, event, term, advice):
    warnings = [
        line for line in plan(on, event, "--filter", term).stderr.splitlines() if "warning" in line
    ]
    assert [advice in line for line in warnings] == ([True] if advice else [])


@pytest.mark.parametrize("event, kept", [("minor-faults", 100), ("page-faults", 0)])
def test_the_advice_on_page_sizes_is_true(event, kept):
    need_root()
    term = f"{FAULT_RANGE} && data_pgsz == 4K"
    sf("record", "-e", event, "--filter", term, workload("faults"), 100)
    assert stat()[event]["kept"] == kept


def test_a_breakpoint_samples_its_address():
    need_root()
    sf("record", "-d", "-e", "mem:0x200000001000/1:rw:u", workload("faults"), 4, 7)
    samples = [(sample["addr"], sample["sym"]) for sample in script(kind="sample")]
    assert samples == [("0x200000001000", "touch")] * 7


def test_a_group_and_the_term_name_record():
    need_root()
    group = "{page-faults/name=all,period=1/,minor-faults/name=tenth,period=10/}:u"
    sf("record", "-e", group, "--filter", FAULT_RANGE, workload("faults"), 1000)
    events = stat()
    assert events["all"]["kept"] == 1000 and events["tenth"]["kept"] == pytest.approx(100, abs=10)


@pytest.mark.parametrize(
    "event, expected",
    [("mem:0x1001/8", "a multiple of it"), (",".join(["mem:0x1000"] * 17), "debug register")],
)
def test_a_breakpoint_that_the_kernel_refuses_is_explained(event, expected):
    need_root()
    assert expected in sf("record", "-e", event, "true", status=1).stderr


@pytest.mark.parametrize(
    "event, period, advice", [("ibs_op//", 128, "at least 144"), ("ibs_fetch//", 1000, "-c 1008")]
)
def test_ibs_periods(event, period, advice):
    assert advice in plan("zen2", event, "-c", period, status=2).stderr


@pytest.mark.parametrize("on, event", [("virtual", "cpu-clock"), ("skylake", "cycles:P")])
def test_the_default_event(on, event):
    assert event in sf("record", "--dry-run", "true", env=machine(on)).stdout


def test_a_clock_gets_the_period_that_the_kernel_would_use():
    """perf_swevent_hrtimer() never waits less than 10000 ns."""
    short, least = (plan("virtual", "cpu-clock", "-c", period) for period in (1000, 10000))
    assert short.stdout == least.stdout != plan("virtual", "cpu-clock", "-c", 10001).stdout
    assert "10000 ns" in short.stderr and "10000 ns" not in least.stderr


@pytest.mark.parametrize(
    "event, fits, does_not",
    [
        ("ibs_op/l3missonly/p", "mem_op == load, mem_dtlb > l1_hit", "vector == 14"),
        ("ibs_fetch//", "user", "mem_op == load"),
        ("mem-loads:u", "weight > 100", "duration > 1ms"),
        ("intel_pt/event,notnt/", "vector == 14", "weight > 100"),
    ],
)
def test_a_filter_can_be_checked_for_another_machines_event(event, fits, does_not):
    sf("check", "-e", event, fits, env=machine("virtual"))
    refusal = sf("check", "-e", event, does_not, env=machine("virtual"), status=2).stderr
    assert does_not.split()[0] in refusal
