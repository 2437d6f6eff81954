"""Synthetic recordings give their true events, and real ones perf's packets."""

import json
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from pt.peer import branches_in, packets_in, perf_branches, perf_branches_in, perf_script
from support import TRACE_CMD, recording, run, script, sf, shared

DATA = Path(__file__).parent / "data"
ABSENT = {"cpu": -1, "ip": "0x0", "vector": 0}


def by_stream(records, truth):
    """Each stream's events in order, with the keys that the truth has for their kind."""
    keys = {event["kind"]: list(event) for event in truth}
    streams = defaultdict(list)
    for record in records:
        if record["kind"] in keys:
            event = {key: record.get(key, ABSENT.get(key)) for key in keys[record["kind"]]}
            streams[record["tid"] if event["cpu"] < 0 else event["cpu"]].append(event)
    return streams


def assert_true_events(records, truth_file):
    truth = [json.loads(line) for line in Path(truth_file).read_text().splitlines()]
    assert len(truth) > 100
    assert by_stream(records, truth) == by_stream(truth, truth)
    times = [record["time"] for record in records]
    assert times == sorted(times)


@pytest.mark.parametrize("name", ["cpus", "thread"])
@pytest.mark.parametrize("itrace", [[], ["--itrace=I"], ["--itrace=bIexwpi"]])
def test_events_without_tnt_are_the_true_ones(name, itrace):
    assert_true_events(script("-i", DATA / f"{name}.data", *itrace), DATA / f"{name}.jsonl")


def test_events_and_branches_with_tnt(tiny):
    records = script("-i", DATA / "tnt.data", "--itrace=bIe", "--symfs", tiny)
    assert_true_events(records, DATA / "tnt.jsonl")
    expected = perf_branches_in((DATA / "tnt.perf.txt").read_text())
    assert len(expected) > 100 and branches_in(records) == expected
    assert [each["reason"] for each in records if each["kind"] == "gap"] == ["overflow"]


def test_missing_code_costs_branches_but_no_event():
    records = script("-i", DATA / "tnt.data", "--itrace=bIe")
    assert_true_events(records, DATA / "tnt.jsonl")
    true_branches = perf_branches_in((DATA / "tnt.perf.txt").read_text())
    shown = branches_in(records)
    assert all(branch in true_branches for branch in shown)
    hidden = [each["count"] for each in records if each.get("reason") == "decode-error"]
    assert hidden and min(hidden) > 0 and sum(hidden) <= len(true_branches) - len(shown)


def test_events_survive_import():
    sf("import", DATA / "cpus.data", "--itrace=Ie")
    assert_true_events(script(), DATA / "cpus.jsonl")
    assert "#PF" in run(TRACE_CMD, "report").stdout


def test_events_filter_like_any_record():
    truth = map(json.loads, (DATA / "cpus.jsonl").read_text().splitlines())
    faults = [
        each["time"] for each in truth if (each.get("type"), each.get("vector")) == ("INTR", 14)
    ]
    wanted = "evt_type == INTR && vector == 14"
    kept = script("-i", DATA / "cpus.data", "--itrace=bI", "--filter", wanted)
    assert faults and [each["time"] for each in kept] == faults


def test_branches_without_tnt_are_perfs_and_say_so():
    done = sf("script", "--json", "-i", DATA / "cpus.data", "--itrace=b")
    assert "TIP and FUP" in done.stderr
    ours = branches_in(map(json.loads, done.stdout.splitlines()))
    theirs = perf_branches(DATA / "cpus.data", "--itrace=b")
    assert ours and sorted(ours) == sorted(theirs)


@pytest.mark.parametrize("timing", ["tsc", "mtc", "cyc"])
@pytest.mark.parametrize("cpus", [0, 1, 5])
@pytest.mark.parametrize("notnt", [[], ["--notnt"]])
def test_generated_recordings(tiny, timing, cpus, notnt):
    seed = 100 * cpus + ord(timing[0]) + len(notnt)
    options = ["--seed", seed, "--events", 1500, "--cpus", cpus, "--timing", timing, *notnt]
    run(sys.executable, shared("tools/make-pt"), *options, "-o", "in.data", "--truth", "truth")
    records = script("-i", "in.data", "--symfs", tiny)
    assert_true_events(records, "truth")
    if not notnt:
        theirs = perf_branches("in.data", "--itrace=b", "--symfs", tiny)
        assert sorted(branches_in(records)) == sorted(theirs)


@pytest.mark.parametrize("name", ["real", "cpus", "tnt"])
def test_packets_are_perfs(name):
    path = recording("pt-branches-4.14") if name == "real" else DATA / f"{name}.data"
    expected = packets_in(perf_script(path, "-D"))
    assert len(expected) > 500 and packets_in(sf("script", "-D", "-i", path).stdout) == expected


def test_a_real_recording_has_perfs_power_events_beside_its_samples():
    path = recording("pt-branches-4.14")
    lines = perf_script(path, "--itrace=p", "-F", "time,event").split("\n")[:-1]
    expected = [(int(line.split(":")[0].replace(".", "")), line.split()[1][:-1]) for line in lines]
    records = script("-i", path, "--itrace=p")
    assert len(expected) == 27
    assert sorted((each["time"], each["event"]) for each in records) == sorted(expected)
