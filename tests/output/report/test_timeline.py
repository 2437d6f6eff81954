"""report --timeline."""

import pytest
from output.report import forge
from output.report.forge import MS, Recording
from output.report.test_diff import TWO
from support import FAULT_RANGE, rows, script, sf
from symbols.programs import RECORDERS, build, record


@pytest.mark.parametrize("recorder", RECORDERS)
def test_each_step_has_the_samples_that_a_filter_on_its_time_keeps(recorder):
    record(recorder, build(TWO, "two"), 1000)
    known = ("-i", "recording", "--filter", FAULT_RANGE)
    steps = rows(*known, "--timeline=100ms")
    assert [step["elapsed"] for step in steps] == [i * 100 * MS for i in range(len(steps))]
    for step in steps:
        time = f"elapsed >= {step['elapsed']}ns && elapsed < {step['elapsed'] + 100 * MS}ns"
        assert step["samples"] == len(script(*known, "--filter", time, kind="sample"))
    burst = [step for step in steps if step.get("sym") == "burst"]
    assert sum(step["samples"] for step in burst) == 1000 and burst[0]["elapsed"] >= 500 * MS
    assert 1130 == sum(step["period"] for step in rows(*known, "--timeline"))


def planted():
    """A sample in each of 1000 ms, a burst in the 420th, and a loss in the 700th."""
    recording = Recording()
    event = recording.samples("cycles")
    for millisecond in range(1000):
        recording.add(event, "main;calm", period=1)
        if millisecond == 420:
            recording.add(event, "main;storm", after=0, period=300)
        if millisecond == 700:
            recording.add(event, after=0, lost=7)
    return recording.write()


def test_a_burst_and_a_loss_are_in_their_steps():
    steps = rows("-i", planted(), "--timeline", "100ms")
    assert [step["period"] for step in steps] == [100] * 4 + [400] + [100] * 5
    assert [step["sym"] for step in steps] == ["calm"] * 4 + ["storm"] + ["calm"] * 5
    assert [step["lost"] for step in steps] == [0] * 7 + [7, 0, 0]
    lines = [line.split() for line in sf("report", "--timeline=100ms").stdout.splitlines()]
    assert ["0.4s", "101", "400", "#" * 20, "75.00%", "storm"] in lines
    assert ["0.7s", "100", "100", "7", "#####!", "100.00%", "calm"] in lines


def test_the_step_is_a_round_one_that_fits_the_time_shown():
    steps = rows("-i", planted(), "--timeline")
    assert [step["elapsed"] for step in steps] == list(range(0, 1000 * MS, 50 * MS))
    steps = rows("--timeline", "--filter", "elapsed >= 410ms && elapsed < 430ms")
    assert steps[0]["elapsed"] == 410 * MS and len(steps) <= 40
    assert [step["elapsed"] for step in steps if step.get("sym") == "storm"] == [420 * MS]


def test_a_wait_spreads_over_the_steps_that_it_lasts_through():
    recording = Recording()
    event = recording.waits()
    recording.add(event, "first", duration=0, state="S")
    recording.add(event, "long", after=32 * MS, duration=25 * MS, state="S")
    steps = rows("-i", recording.write(), "--timeline=10ms")
    assert [(s["period"] // MS, s["samples"]) for s in steps] == [(3, 1), (10, 0), (10, 0), (2, 1)]


def test_other_keys_lead_and_hostile_names_stay_text():
    assert rows("-i", planted(), "--timeline=1s", "--sort", "comm")[0]["comm"] == "app"
    assert forge.is_inert(sf("report", "--timeline", "-i", forge.hostile()).stdout)


@pytest.mark.parametrize(
    "argv, message",
    [
        (["--timeline=soon"], "needs a time"),
        (["--timeline=0"], "a step above 0"),
        (["--timeline=1us"], "over 100000 steps"),
        (["--timeline", "--stat"], "different reports"),
    ],
)
def test_refusals(argv, message):
    assert message in sf("report", "-i", planted(), *argv, status=2).stderr
