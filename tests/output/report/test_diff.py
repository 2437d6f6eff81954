"""report --diff and export --diff, on two builds of one program and on made-up recordings."""

from pathlib import Path

import pytest
from files.perfdata.test_mem import HITM, record as record_accesses
from output.report import forge
from output.report.forge import MS, Recording
from support import FAULT_RANGE, need_root, rows, sf, workload
from symbols.programs import RECORDERS, build, record

TWO = Path(__file__).parent / "two.c"


def forged(path, stacks, name="cycles", **more):
    """`stacks` has the periods of each stack's samples."""
    recording = Recording()
    event = recording.samples(name, "cycles", **more)
    for stack, periods in stacks.items():
        for period in periods:
            recording.add(event, stack, period=period)
    return recording.write(path)


@pytest.mark.parametrize("old", RECORDERS)
@pytest.mark.parametrize("new", RECORDERS)
def test_the_first_row_is_the_function_that_changed(old, new):
    record(old, build(TWO, "old/before", "-O1"))
    Path("recording").rename("base")
    record(new, build(TWO, "new/after", "-DFAULTS=350", "-no-pie"))
    first, second = rows("-i", "recording", "--diff", "base", "--filter", FAULT_RANGE)
    assert first == {
        "event": first["event"],
        "sym": "changed",
        "delta": 250,
        "noise": False,
        "base_samples": 100,
        "base_period": 100,
        "base_percent": pytest.approx(100 * 100 / 130),
        "samples": 350,
        "period": 350,
        "percent": pytest.approx(100 * 350 / 380),
    }
    assert (second["sym"], second["delta"]) == ("steady", 0)


def test_what_vanished_and_what_is_new():
    forged("base.dat", {"main;gone": [500], "main;scan.isra.0": [10], "main;less": [300]})
    forged("trace.dat", {"main;fresh": [70], "main;scan.isra.3": [10], "main;less": [100]})
    found = [(row["sym"], row["delta"]) for row in rows("--diff", "base.dat")]
    assert found == [("gone", -500), ("less", -200), ("fresh", 70), ("scan.isra.3", 0)]
    lines = [line.split() for line in sf("report", "--diff", "base.dat").stdout.splitlines()]
    assert ["-500", "~gone", "500", "0", "61.73%", "0.00%", "gone"] in lines
    assert len(rows("--diff", "base.dat", "--top", 2)) == 2
    assert len(rows("--diff", "base.dat", "--percent-limit", 20)) == 2
    folded = sf("export", "--diff", "base.dat", "--format", "folded").stdout.splitlines()
    assert {"all threads;main;gone 500 0", "all threads;main;less 300 100"} < set(folded)


def test_a_change_within_two_standard_deviations_is_noise():
    """Of 100 samples against 120, the deviation is the root of 220, which is 14.8."""
    forged("base.dat", {"near": [1000] * 100, "far": [1000] * 100})
    forged("trace.dat", {"near": [1000] * 120, "far": [1000] * 140})
    found = {row["sym"]: row["noise"] for row in rows("--diff", "base.dat")}
    assert found == {"near": True, "far": False}
    text = sf("report", "--diff", "base.dat").stdout
    assert "~+20.0%" in text and " +40.0%" in text and "within sampling noise" in text


@pytest.mark.parametrize("damaged", ("base.dat", "trace.dat"))
def test_a_damaged_file_is_not_compared(damaged):
    for path in ("base.dat", "trace.dat"):
        forged(path, {"main;scan": range(1, 20000)})
    whole = Path(damaged).read_bytes()
    middle = len(whole) // 2
    Path(damaged).write_bytes(whole[:middle] + b"\xff" * 5000 + whole[middle:][5000:])
    result = sf("report", "--diff", "base.dat", status=1)
    assert damaged in result.stderr and not result.stdout


def test_any_key_will_do():
    forged("base.dat", {"main;a;leaf": [5], "main;b;leaf": [5]})
    forged("trace.dat", {"main;a;leaf": [5], "main;b;leaf": [25]})
    first, _ = rows("--diff", "base.dat", "--sort", "comm,stack")
    assert [frame["sym"] for frame in first["stack"]] == ["leaf", "b", "main"]
    assert (first["comm"], first["delta"]) == ("app", 20)


@pytest.mark.parametrize("verb", [["report"], ["export", "-o", "diff.html"]])
def test_differences_between_the_recordings_get_warnings(verb):
    forged("base.dat", {"a": [1] * 10})
    assert not sf(*verb, "-i", "base.dat", "--diff", "base.dat").stderr
    forged("trace.dat", {"a": [1] * 20}, "cycles:P", filter="pid == 10")
    warnings = sf(*verb, "--diff", "base.dat").stderr
    assert "cycles:P is compared with cycles" in warnings
    assert "the base has none, and this has pid == 10" in warnings
    assert "the base took 9.00 ms, and this 19.0 ms" in warnings
    assert "the base has no offcpu" in sf(*verb, "-i", forge.service(), "--diff", "base.dat").stderr


def test_waits():
    recording = Recording()
    recording.add(recording.waits(), "main;take_lock", duration=5 * MS, state="S")
    found = rows("--off-cpu", "-i", forge.service(), "--diff", recording.write("base.dat"))
    assert [(r["sym"], r["delta"], r["noise"]) for r in found] == [
        ("take_lock", 25 * MS, False),
        ("save", 10 * MS, False),
    ]


def test_memory():
    base = Path(record_accesses([dict(weight=4, period=1)] * 10)).rename("base.data")
    now = record_accesses(
        [dict(weight=6, period=1)] * 9 + [dict(weight=90, period=1, data_src=HITM)] * 3
    )
    far, near = rows("--mem", "-i", now, "--diff", base)
    assert (far["mem_lvl"], far["delta"], far["mean"]) == ("l3", 3, 90)
    assert (near["mem_lvl"], near["delta"], near["base_mean"], near["mean"]) == ("l1", -1, 4, 6)


def test_spans():
    need_root()
    for path, rounds in (("base.dat", 3), ("trace.dat", 8)):
        calls = workload("calls")
        sf("record", "-i", "-o", path, "-e", f"span:{calls}:parse", "--", calls, "tree", rounds)
    (row,) = rows("--span", "--diff", "base.dat")
    (old,), (new,) = rows("--span", "-i", "base.dat"), rows("--span")
    assert (row["base_samples"], row["samples"]) == (3, 8)
    assert row["delta"] == new["duration"] - old["duration"]
    assert (row["base_p99"], row["p99"]) == (old["max"], new["max"])


def test_hostile_names_stay_text():
    assert forge.is_inert(sf("report", "--diff", forge.hostile()).stdout)


@pytest.mark.parametrize(
    "argv, status, message",
    [
        (["report", "--diff", "missing"], 1, "cannot read missing"),
        (["report", "--diff", "trace.dat", "--stat"], 2, "--stat takes no --diff"),
        (["report", "--diff", "trace.dat", "-g"], 2, "--diff takes none of --children"),
        (["report", "--diff", "trace.dat", "--span"], 1, "the base has no spans"),
        (["report", "--diff", "trace.dat", "-s", "addr"], 2, "in the base trace.dat"),
        (["export", "--diff", "trace.dat", "-o", "a.db"], 2, "flamegraph or folded"),
    ],
)
def test_refusals(argv, status, message):
    forge.service()
    assert message in sf(*argv, status=status).stderr
