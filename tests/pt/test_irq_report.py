"""report --irq, on traces whose times are known."""

import json
from collections import Counter
from pathlib import Path

import pytest
from pt import traces as t
from support import sf

DATA = Path(__file__).parent / "data"
A, B, C = t.KERNEL + 0x10, t.KERNEL + 0x20, t.KERNEL + 0x30


def enter(time, vector, kind=t.INTR):
    return t.tsc(time) + t.cfe(kind, vector) + t.fup(A) + t.tip(B)


def leave(time, kind=t.IRET):
    return t.tsc(time) + t.cfe(kind, ip=True) + t.fup(B) + t.tip(A)


def flag(time, value, ip=A):
    return t.tsc(time) + t.mode(value) + t.fup(ip)


def report(*options, path="perf.data"):
    return json.loads(sf("report", "--irq", "--json", "-i", path, *options).stdout)


def handlers(*options, **where):
    keys = ("type", "vector", "samples", "timed", "duration", "max")
    return [tuple(map(row.get, keys)) for row in report(*options, **where)["rows"]]


def stretches(*options, **where):
    return [row["duration"] for row in report(*options, **where)["irqs_off"]]


def test_nested_handlers_are_timed_by_vector():
    fault = enter(100, 14), enter(150, 236), leave(160), leave(400)
    guest = enter(500, 0, t.VMEXIT), enter(510, 236), leave(540), leave(1500, t.VMENTRY)
    t.write(t.psb(0, C), leave(50), *fault, *guest)
    expected = [("INTR", 236, 2, 2, 40, 30), ("INTR", 14, 1, 1, 300, 300)]
    expected.append(("VMEXIT", None, 1, 1, 1000, 1000))
    assert handlers() == expected
    assert handlers("--sort", "duration") == expected[::-1]
    sf("import", "perf.data")
    assert handlers(path="trace.dat") == expected
    assert "#PF" in sf("report", "--irq").stdout


def test_the_longest_stretches_come_first_with_their_ends():
    lengths = [(7 * n) % 31 + 1 for n in range(31)]
    pairs = [
        flag(100 * n, 0, A + size) + flag(100 * n + size, 1, C) for n, size in enumerate(lengths)
    ]
    t.write(t.psb(0, C), *pairs)
    rows = report()["irqs_off"]
    assert [row["duration"] for row in rows] == list(range(31, 21, -1))
    assert (rows[0]["began"]["ip"], rows[0]["ended"]["ip"]) == (hex(A + 31), hex(C))
    assert (rows[0]["start"], rows[0]["comm"]) == (t.START + 100 * lengths.index(31), "traced")


@pytest.mark.parametrize(
    "gap", [t.OVF + t.fup(C), b"\x05" + t.psb(30, C, iflag=0)], ids=["overflow", "damage"]
)
@pytest.mark.parametrize("itrace", [[], ["--itrace=I"]])
def test_nothing_is_measured_across_a_gap(gap, itrace):
    t.write(
        t.psb(0, C),
        flag(10, 0),
        enter(20, 2),
        gap,
        leave(900),
        flag(910, 1),
        flag(920, 0),
        flag(925, 1),
    )
    assert handlers(*itrace) == [("INTR", 2, 1, 0, None, None)]
    assert stretches(*itrace) == [5]


def test_cpus_are_measured_apart_and_a_gap_stays_on_its_own():
    with t.PerfData("perf.data", cpus=2) as out:
        out.trace(t.psb(0, C), flag(10, 0), t.tsc(30), t.OVF, t.fup(C), flag(50, 1), cpu=0)
        out.trace(t.psb(0, C), flag(20, 0), flag(90, 1), cpu=1)
    assert [(row["cpu"], row["duration"]) for row in report()["irqs_off"]] == [(1, 70)]


def test_a_handler_is_not_ended_by_another_tasks_return():
    with t.PerfData("perf.data", cpus=1) as out:
        out.side(t.SWITCH, time=1, tid=7)
        out.side(t.SWITCH, time=50, tid=8)
        out.trace(t.psb(0, C), enter(10, 14), leave(90))
    assert handlers() == [("INTR", 14, 1, 0, None, None)]


def test_a_handler_whose_return_was_not_traced_is_not_timed():
    away = t.tsc(10), t.cfe(t.INTR, 14), t.fup(A), t.pgd(), t.pge(A)
    t.write(t.psb(0, C), *away, enter(20, 32), leave(25), leave(900))
    assert handlers() == [("INTR", 14, 1, 0, None, None), ("INTR", 32, 1, 1, 5, 5)]


def test_counts_are_the_true_ones():
    truth = map(json.loads, (DATA / "cpus.jsonl").read_text().splitlines())
    expected = Counter(each["vector"] for each in truth if each.get("type") == "INTR")
    rows = report(path=DATA / "cpus.data")["rows"]
    assert {row["vector"]: row["samples"] for row in rows if row["type"] == "INTR"} == expected
    assert sum(row["percent"] for row in rows) == pytest.approx(100, abs=0.5)


def test_a_filter_gets_a_warning_and_a_file_without_events_an_error():
    t.write(t.psb(0, C), enter(10, 14), leave(20))
    assert (
        "dropped 1 " in sf("report", "--irq", "-i", "perf.data", "--filter", "vector == 14").stderr
    )
    assert (
        "takes one of" in sf("report", "--irq", "-i", "perf.data", "--sort", "sym", status=2).stderr
    )
    t.write(t.psb(0, C), terms="tsc,branch")
    assert "intel_pt/event/" in sf("report", "--irq", "-i", "perf.data", status=1).stderr
