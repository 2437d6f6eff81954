"""Which spans a program gives, and what they do to the other events."""

import json
import signal
import time
from pathlib import Path

import pytest
from probe.programs import SERVE, SPANS, build
from recordings import KNOWN_FAULTS, counts, functions, recorder, started, wait_for_file
from support import TRACE_CMD, need_root, run, script, sf, shared, stat

MS = 1000000


def spans(*argv):
    """Each one's arguments, return value and cut, in the order of their ends."""
    return [(s.get("args"), s.get("retval"), s.get("cut")) for s in script(*argv, kind="span")]


def span_counts(*argv):
    (name,) = (name for name in stat(*argv) if name.startswith("span:"))
    return counts(name, *argv)


def report(*argv):
    return json.loads(sf("report", "--span", "--json", *argv).stdout)


def test_only_the_slow_requests(box):
    requests = build(shared("workloads/requests.c"))
    events = ("-g", *KNOWN_FAULTS, "-e", "offcpu", "--span", f"{requests}:handle")
    for _ in range(5):
        box.sf("record", *events, "--filter", "duration > 20ms", requests)
        # On a busy machine, a fast request can be held up for that long too.
        if len(spans()) == 10:
            break
    assert spans() == [([i], 2 * i, None) for i in range(100, 1001, 100)]
    assert span_counts() == (10, 990, 0)
    faults = [fault["sym"] for fault in script(kind="sample")]
    assert faults == (["parse"] + ["refill"] * 5) * 10
    sleeps = [wait for wait in script(kind="offcpu") if wait["state"] == "S"]
    assert len(sleeps) == 10 and all("wait_for_backend" in functions(wait) for wait in sleeps)
    found = report()
    assert sum(row["samples"] for row in found["histogram"]) == found["rows"][0]["samples"] == 1000
    assert found["causes"][0]["sym"] == "wait_for_backend"
    for span in found["slowest"]:
        assert span["running"] + span["runnable"] + span["blocked"] == span["duration"]
        assert span["blocked"] > 15 * MS


def test_each_level_of_a_recursion_is_a_span(box):
    box.sf("record", "--span", f"{SPANS}:descend", SPANS, "recurse", 5)
    assert spans() == [([n], n, None) for n in range(6)]
    found = script(kind="span")
    assert all(a["start"] > b["start"] and a["time"] < b["time"] for a, b in zip(found, found[1:]))


def test_levels_past_the_sixteenth_are_lost():
    need_root()
    sf("record", "--span", f"{SPANS}:descend", SPANS, "recurse", 99)
    assert spans() == [([n], n, None) for n in range(84, 100)] and span_counts() == (16, 0, 84)


def test_a_record_has_the_innermost_kept_span(box):
    outer, inner = f"span:{SPANS}:outer", f"span:{SPANS}:inner"
    box.sf(
        "record", *KNOWN_FAULTS, "-e", outer, "-e", inner, "--filter", "arg0 != -3", SPANS, "nest"
    )
    faults = script(kind="sample")
    assert [fault.get("span") for fault in faults] == [None, outer, inner, inner] * 2 + [
        None,
        *[outer] * 3,
    ]
    holders = script(kind="span")
    for fault in filter(lambda fault: "span" in fault, faults):
        assert [
            span["duration"]
            for span in holders
            if span["event"] == fault["span"] and span["start"] <= fault["time"] <= span["time"]
        ] == [fault["span_duration"]]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("span == na", ["main"] * 3),
        ("span == inner", ["inner"] * 6),
        ("span != inner", ["outer"] * 3),
        ("span_duration > 190ms", ["outer"]),
        ("span_duration > 190ms || span == na", ["main", "main", "outer", "main"]),
    ],
)
def test_a_filter_on_spans_means_the_same_live_and_on_a_file(text, expected):
    need_root()
    both = ("-e", f"span:{SPANS}:outer", "-e", f"span:{SPANS}:inner", SPANS, "nest")
    sf("record", *KNOWN_FAULTS, *both)
    assert [fault["sym"] for fault in script("--filter", text, kind="sample")] == expected
    sf("record", *KNOWN_FAULTS, "--filter", text, *both)
    assert [fault["sym"] for fault in script(kind="sample")] == expected


def test_the_kernel_drops_what_lies_outside_every_span(box):
    only = ("--span", f"{SPANS}:outer", "--filter", "arg0 == 2")
    calls = ("--trace", "syscalls:sys_enter_madvise", "-e", "syscalls:sys_exit_madvise")
    done = box.sf("record", *KNOWN_FAULTS, *calls, *only, SPANS, "nest")
    assert counts()[0] == 3 and "in the kernel and 6 in user space" in done.stderr
    assert counts("syscalls:sys_enter_madvise") == counts("syscalls:sys_exit_madvise") == (3, 9, 0)


def test_a_tail_call_is_part_of_the_span_or_cuts_it(box):
    box.sf("record", *KNOWN_FAULTS, "--span", f"{SPANS}:relay", SPANS, "tail")
    assert spans() == [([7], 80, None)] and script(kind="sample")[0]["sym"] == "finish"
    done = box.sf("record", "--span", f"{SPANS}:leave", SPANS, "tail")
    assert spans() == [([1000], None, "end")] and "ends at the jump" in done.stderr


def test_threads_have_spans_of_their_own(box):
    """They preempt one another in the middle of the programs, on a kernel that allows it."""
    box.sf("record", "--span", f"{SPANS}:count", "taskset", 1, SPANS, "threads")
    found = [(span["tid"], span["args"][0], span["retval"]) for span in script(kind="span")]
    tids = {tid for tid, _, _ in found}
    assert sorted(found) == sorted((tid, i, i) for tid in tids for i in range(500))
    assert len(tids) == 4 and span_counts() == (2000, 0, 0)


@pytest.mark.parametrize("how", ["thread", "exit", "exec", "kill"])
def test_a_call_that_never_returns_is_cut(box, how):
    box.sf("record", "--span", f"{SPANS}:last", SPANS, "end", how, status=137 * (how == "kill"))
    assert spans() == [([5], None, "end")] and span_counts() == (1, 0, 0)


@pytest.mark.parametrize(
    "source, function",
    [("leap.c", "attempt"), ("throw.cpp", "shop::attempt"), ("panic.rs", "panic::attempt")],
)
def test_a_call_that_is_left_without_a_return_is_lost(box, source, function):
    program = build(source)
    assert box.sf("record", "--span", f"{program}:{function}", program).stdout == "20\n"
    assert spans() == [([i], i, None) for i in range(0, 10, 2)] and span_counts() == (5, 0, 5)


def test_go_is_refused_with_an_alternative():
    grow = build("grow.go")
    refused = sf("record", "--span", f"{grow}:main.descend", grow, status=1)
    assert "goroutines change threads" in refused.stderr and "-e uprobe:" in refused.stderr


def test_a_span_between_probes_ends_at_any_end(box):
    marks = build("marks.c")
    begin, commit, cancel = (f"usdt:{marks}:{name}" for name in ("begin", "commit", "cancel"))
    box.sf("record", "--span", f"{begin}..{commit}|{cancel}", marks)
    assert [args[0] for args, _, _ in spans()] == [0, 1, 3, 4, 5] and span_counts() == (5, 0, 1)


def test_a_span_between_tracepoints_has_their_fields(box):
    call = "syscalls:sys_enter_madvise..syscalls:sys_exit_madvise"
    box.sf("record", "--span", call, "--filter", "arg0 == 0x200000000000", SPANS, "nest")
    madv_dontneed = 4
    assert spans() == [([0x200000000000, 1, madv_dontneed], 0, None)] * 12


def test_a_span_hides_no_event_from_its_tracepoint(guest):
    call = "sched:sched_process_fork..syscalls:sys_exit_wait4"
    guest.sf("record", "-e", "sched:sched_process_fork", "-e", f"span:{call}", "sh", "-c", "ls; :")
    assert counts("sched:sched_process_fork") == (1, 0, 0) and len(spans()) == 1


def test_calls_that_cross_the_recordings_edges_are_cut():
    need_root()
    with started(SPANS, "echo") as app:
        wait_for_file("get-1")
        feed = f"printf ab > /proc/{app.pid}/fd/0; until [ -e get-3 ]; do sleep 0.01; done; sleep 1"
        sf("record", "-p", app.pid, "-e", "offcpu", "--span", "spans:get", "--", "sh", "-c", feed)
    assert spans() == [(None, ord("a"), "start"), ([2], ord("b"), None), ([3], None, "end")]
    hung = script(kind="span")[-1]
    wait = script(kind="offcpu")[-1]
    assert hung["duration"] > 1000 * MS and wait["cut"] == "end" and "get" in functions(wait)
    assert report()["slowest"][0]["blocked"] > 900 * MS


def test_a_hung_request_passes_a_filter_on_its_duration(box):
    hang = f"(for i in $(seq 300); do [ -e over ] || sleep 0.2; done | {SPANS} echo) >out 2>&1 &"
    options = ("-e", "offcpu", "--span", f"{SPANS}:get", "--filter", "duration > 900ms")
    box.sf("record", *options, "sh", "-c", f"{hang} until [ -e get-1 ]; do :; done; sleep 1")
    Path("over").touch()
    assert spans() == [([1], None, "end")]
    assert report()["causes"][0]["sym"] == "get"


def test_a_span_is_a_trigger():
    need_root()
    trigger = ("--overwrite", "--trigger", "duration > 190ms")
    sf("record", *trigger, *KNOWN_FAULTS, "--span", f"{SPANS}:outer", SPANS, "nest")
    assert spans() == [([1], 1, None), ([2], 2, None)] and counts()[0] == 6


def test_a_recovered_recording_has_its_spans_and_what_they_hold():
    need_root()
    command = ("sh", "-c", f"{SPANS} nest; sleep 1.5; touch done; read x")
    only = ("--span", f"{SPANS}:outer", "--filter", "arg0 == 2")
    with recorder(*KNOWN_FAULTS, *only, *command) as killed:
        wait_for_file("done")
        time.sleep(1)
        killed.send_signal(signal.SIGKILL)
    sf("recover")
    assert spans() == [([2], 2, None)] and counts()[0] == 3 and report()["rows"][0]["samples"] == 3


@pytest.mark.parametrize("wrapper, kind", [((), "a return probe"), (("env",), "at offset")])
def test_both_kinds_of_end_give_the_same_spans(box, wrapper, kind):
    argv = ("--span", f"{SERVE}:answer", "--filter", "arg0 < 3", *wrapper, SERVE, 100, 2)
    plan = sf("record", "--dry-run", *argv).stdout.splitlines()
    assert all(kind in line for line in plan if "ends at" in line) and "ends at" in "".join(plan)
    assert box.sf("record", *argv).stdout.startswith("sum 19800 ")
    assert spans() == [([i], 2 * i, None) for i in range(3)] * 2 and span_counts() == (6, 194, 0)


def test_stacks_stay_whole_while_the_kernel_handles_the_probes(box):
    calls = 10000 if box.is_guest else 50000
    clock = ("-g", "-e", "cpu-clock", "-F", 1000 if box.is_guest else 10000)
    box.sf("record", *clock, "--span", f"{SERVE}:answer", SERVE, calls, 1)
    stacks = [functions(sample) for sample in script(kind="sample")]
    assert len(stacks) > 10
    assert [stack for stack in stacks if "main" not in stack or stack[-1] != "_start"] == []


def test_dropped_spans_take_no_room():
    need_root()
    sizes = []
    for calls in (1000, 100000):
        sf("record", "-e", f"span:{SERVE}:answer", "--filter", "arg0 < 0", SERVE, calls, 1)
        assert span_counts() == (0, calls, 0) and report()["rows"][0]["samples"] == calls
        sizes.append(len(run(TRACE_CMD, "report").stdout.splitlines()))
    assert sizes[1] < sizes[0] + 500
