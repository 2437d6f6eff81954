"""report --off-cpu."""

import json

import pytest
from output.report import forge
from output.report.forge import MS, Recording
from support import need_root, rows, sf, workload


def report(*argv):
    return json.loads(sf("report", "--off-cpu", "--json", *argv).stdout)


def sums(key):
    found = rows("--off-cpu", "-i", forge.service(), "--sort", key)
    return [(row.get(key), row["samples"], row["duration"], row["percent"]) for row in found]


def test_by_function_with_cut_waits_marked():
    lock, save = rows("--off-cpu", "--no-children", "-i", forge.service())
    assert (lock["sym"], lock["runnable"], "cut" in lock) == ("take_lock", MS, False)
    assert save == {
        "event": "offcpu",
        "comm": "app",
        "sym": "save",
        "samples": 3,
        "period": 10 * MS,
        "duration": 10 * MS,
        "percent": 25,
        "max": 5 * MS,
        "runnable": 0,
        "cut": 1,
    }


def test_by_state_and_task():
    assert sums("state") == [("S", 1, 30 * MS, 75), ("D", 3, 10 * MS, 25)]
    assert sums("task") == [({"pid": 10, "tid": 10, "comm": "app"}, 4, 40 * MS, 100)]


def test_a_task_that_an_interrupt_stopped_is_no_waker():
    assert sums("waker") == [
        ({"pid": 7, "tid": 7, "comm": "boss"}, 1, 30 * MS, 75),
        ({"pid": 0, "tid": 0, "comm": "<interrupt>", "interrupt": True}, 2, 5 * MS, 12.5),
        (None, 1, 5 * MS, 12.5),
    ]


def test_by_stack():
    assert [([frame["sym"] for frame in stack], waits) for stack, waits, *_ in sums("stack")] == [
        (["schedule", "futex_wait", "take_lock", "main"], 1),
        (["io_schedule", "save", "main"], 3),
    ]


def test_callers_start_above_the_function_and_callees_below():
    lock = rows("--off-cpu", "-i", forge.service(), "--callers")[0]
    assert [(node["sym"], node["duration"]) for node in lock["callers"]] == [("main", 30 * MS)]
    (lock,) = (row for row in rows("--off-cpu", "--callees") if row["sym"] == "take_lock")
    assert [node["sym"] for node in lock["callees"]] == ["futex_wait"]


def test_histogram_buckets_hold_their_lower_bound():
    recording = Recording()
    event = recording.waits()
    for duration in [0, 999, 1000, 1999, 5000]:
        recording.add(event, "main", duration=duration, state="S")
    found = report("-i", recording.write())["histogram"]
    assert [(row["from"], row["to"], row["samples"], row["duration"]) for row in found] == [
        (0, 1000, 2, 999),
        (1000, 2000, 2, 2999),
        (2000, 5000, 0, 0),
        (5000, 10000, 1, 5000),
    ]


def test_the_last_bucket_has_no_end():
    recording = Recording()
    week = 7 * 86400 * 1000 * MS
    recording.add(recording.waits(), "main", after=week, duration=week, state="S")
    (bucket,) = report("-i", recording.write())["histogram"]
    assert bucket["from"] <= week and "to" not in bucket


def test_dropped_waits_and_wall_clock_time():
    found = report("-i", forge.service(), "--filter", "state == S")
    (counts,) = found["counts"]
    assert (counts["kept"], counts["duration"]) == (1, 30 * MS)
    assert (counts["filtered"], counts["filtered_duration"]) == (20 + 3, (7 + 10) * MS)
    times = {"wall": 60 * MS, "running": 13 * MS, "runnable": 2 * MS, "blocked": 45 * MS}
    task = {"pid": 10, "tid": 10, "comm": "app"}
    assert found["threads"] == [{"event": "offcpu", "waits": 24} | times | task]


def test_text_has_every_view():
    lines = sf("report", "--off-cpu", "-i", forge.service()).stdout.splitlines()
    lines = [" ".join(line.split()) for line in lines]
    for line in [
        "offcpu: kept 4 of 24 waits (16.67%), 20 filtered (7.00 ms in all), 0 lost",
        "filter: duration > 1ms",
        "25.00% 10.0 ms 3 5.00 ms 0 ns 1 app save",
        "75.00% 30.0 ms 1 30.0 ms 1.00 ms - S",
        "75.00% 30.0 ms 1 30.0 ms 1.00 ms - boss 7/7",
        "futex_wait [k]",
        "2.00 ms 5.00 ms 12.50% 5.00 ms 2 " + "#" * 40,
        "60.0 ms 13.0 ms 2.00 ms 45.0 ms 24 10 10 app",
    ]:
        assert line in lines


def test_the_overview_says_what_it_leaves_out():
    recording = Recording()
    event = recording.waits()
    for number in range(30):
        recording.add(event, f"f{number}", duration=1000 + number, state="S")
    text = sf("report", "--off-cpu", "-i", recording.write()).stdout
    assert "and 5 more; --sort comm,caller shows all" in text and "f0\n" not in text
    assert "f0\n" in sf("report", "--off-cpu", "--sort", "comm,sym").stdout
    assert len(rows("--off-cpu")) == 30


def test_a_recording_without_waits_is_refused():
    recording = Recording()
    recording.samples("cycles")
    done = sf("report", "--off-cpu", "-i", recording.write(), status=1)
    assert "record with --off-cpu" in done.stderr


def test_recorded_sleeps_have_their_known_time():
    need_root()
    printed = sf("record", "--off-cpu", "-g", workload("waits"), "sleep", 3, 50).stdout
    found = report("--sort", "sym")
    (row,) = (row for row in found["rows"] if row.get("sym") == "long_wait")
    # On a busy machine it may also be preempted there, which is one more wait.
    assert row["samples"] >= 3 and 0.9 * 3 * 50 * MS < row["duration"] <= int(printed.split()[3])
    (thread,) = found["threads"]
    parts = thread["running"] + thread["runnable"] + thread["blocked"]
    assert parts == pytest.approx(thread["wall"], rel=0.02)
