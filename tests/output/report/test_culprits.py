"""Wakers as fields and keys, the caller that waited, and the threads that never ran."""

import json

import pytest
from output.report import forge
from output.report.forge import KERNEL, MS, Recording
from support import need_root, rows, script, sf, workload

LIBC = "/lib/libc.so.6"


def test_waker_is_a_filter_field_and_a_key_by_name():
    forge.service()
    assert [wait["duration"] for wait in script("--filter", "waker == boss", kind="offcpu")] == [
        30 * MS
    ]
    assert len(script("--filter", 'waker == "<interrupt>"', kind="offcpu")) == 2
    assert not script("--filter", "waker == other", kind="offcpu")
    assert len(script("--filter", "event == offcpu && waker == na", kind="offcpu")) == 1
    found = {row.get("waker_comm"): row["samples"] for row in rows("--off-cpu", "-s", "waker_comm")}
    assert found == {"boss": 1, "<interrupt>": 2, None: 1}
    assert sf("script").stdout.count("waker=<interrupt>") == 2


def test_a_live_filter_on_the_waker_and_its_stack():
    """Each of the two threads is woken by the other's write to a pipe."""
    need_root()
    events = ("-e", "offcpu/name=yes/", "--filter", "waker == ping && waker_stack == vfs_write")
    events += ("-e", "offcpu/name=no/", "--filter", "waker == ping && waker_stack == vfs_read")
    sf("record", *events, "--", "taskset", "-c", 0, workload("waits"), "pingpong", 500)
    waits = script(kind="offcpu")
    assert {(wait["event"], wait["comm"], wait["waker"]["comm"]) for wait in waits} == {
        ("yes", "pong", "ping")
    }
    (row, *_) = rows("--off-cpu", "--sort", "waker_stack")
    assert "vfs_write" in [frame.get("sym") for frame in row["waker_stack"]]


@pytest.fixture
def server():
    """One thread waits 3 ms in take(), and two sleep through everything."""
    recording = Recording()
    clock, waits = recording.samples("cpu-clock", "ns"), recording.waits()
    below = [("read", LIBC), ("pipe_read", KERNEL), ("schedule", KERNEL), ("__schedule", KERNEL)]
    recording.add(clock, "main;work", period=MS)
    recording.add(waits, ["main", "take", *below], duration=3 * MS, state="S")
    for tid in (11, 12):
        recording.add(
            waits, ["pool", *below], duration=50 * MS, state="S", cut=3, tid=tid, comm="pool"
        )
    return recording.write()


def test_the_overview_names_the_caller_and_leaves_out_the_scheduler(server):
    text = sf("report", "--off-cpu").stdout
    assert text.split("\n\n")[1].split()[-2:] == ["app", "take"]
    assert "pipe_read" in text and "schedule" not in text
    (row, _) = rows("--off-cpu", "--sort", "stack")
    assert row["stack"][0]["sym"] == "__schedule"
    assert "schedule;__schedule" in sf("export", "--format", "folded").stdout


@pytest.mark.parametrize("mode", [[], ["--off-cpu"], ["--timeline"]])
def test_threads_that_never_ran_take_one_line(server, mode):
    text = sf("report", *mode, "--sort", "comm").stdout
    assert "2 threads never ran, and their 100 ms of waiting are left out; --idle shows" in text
    assert "pool" not in text
    assert "pool" in sf("report", *mode, "--sort", "comm", "--idle").stdout
    assert "pool" in json.dumps(rows(*mode, "--sort", "comm"))


def test_they_are_shown_if_there_is_nothing_else(server):
    text = sf("report", "--off-cpu", "--filter", "comm == pool").stdout
    assert "never ran" not in text and "100.00%" in text
