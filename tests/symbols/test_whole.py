"""Plain -g: a stack is whole by every path, or says why not."""

import os
import re
import shutil

import pytest
from support import FAULT_RANGE, need_program, need_root, run, script, sf, stat, workload
from symbols.programs import SOURCES, build, build_for_guest, record, touches

NO_FP = "-fomit-frame-pointer"
KNOWN = {
    "outer": "outer main _start",
    "recurse 150": "recurse " * 151 + "main _start",
    "noreturn": "never_returns ends_in_a_call main _start",
    "realigned": "realigned main _start",
    "signal": "handler interrupted main _start",
    "bare-signal": "handler bare_restorer interrupted_barely main _start",
    "hollow": "hollow main _start",
    "qsort": "compare main _start",
    "thread": "thread",
}


def own_names(stack, program):
    real = (frame for frame in stack if not frame.get("inlined"))
    return [frame.get("sym") for frame in real if frame.get("dso") == str(program)]


def stacks(program, samples):
    return [(own_names(s["stack"], program), s.get("truncated", False)) for s in samples]


def test_known_stacks_are_whole_by_each_path(box):
    """Physical addresses make the event write its own samples, as a precise one does."""
    program = build_for_guest("calls.c", "calls", NO_FP)
    commands = "; ".join(f"./calls {what}" for what in KNOWN)
    expected = [(["leaf", *callers.split()], False) for callers in KNOWN.values() for _ in range(3)]
    for options in ((), ("--phys-data",)):
        options += ("-e", "page-faults", "--filter", FAULT_RANGE, "-d", "-g", "-o", "recording")
        box.sf("record", *options, "sh", "-c", commands)
        assert stacks(program, touches()) == expected


def test_a_tracepoint_has_whole_stacks(box):
    program = build_for_guest("calls.c", "calls", NO_FP)
    event = ("-e", "syscalls:sys_enter_mmap", "--filter", "args.addr == 0x200000000000")
    box.sf("record", "-g", *event, "sh", "-c", "./calls outer; ./calls thread")
    assert stacks(program, script(kind="sample")) == [
        (["leaf", "outer", "main", "_start"], False),
        (["leaf", "thread"], False),
    ]


@pytest.mark.parametrize("graph", [(), ("--call-graph", "dwarf")], ids=["default", "dwarf"])
def test_a_wait_and_its_waker_have_whole_stacks(box, graph):
    lock = workload("lock")
    box.sf("record", "-e", "offcpu", "--filter", "comm == victim", "--waker-stack", *graph, lock)
    wait = max(script(kind="offcpu"), key=lambda wait: wait["duration"])
    assert stacks(lock, [wait]) == [(["take_lock", "victim"], False)]
    [(waker, truncated)] = stacks(lock, [wait["waker"]])
    assert (waker[-2:], truncated) == (["main", "_start"], False)


def test_frame_pointers_lead_on_past_the_largest_copy(box):
    """500 frames take over 128 KiB."""
    program = build_for_guest("calls.c", "calls", "-fno-omit-frame-pointer")
    options = ("-e", "page-faults", "--filter", FAULT_RANGE, "-d", "-g", "-o", "recording")
    box.sf("record", *options, program, "recurse", 499)
    assert (
        stacks(program, touches()) == [(["leaf", *["recurse"] * 500, "main", "_start"], False)] * 3
    )


def test_the_kernels_chain_leads_on_past_a_tracepoints_copy():
    need_root()
    program = build("calls.c", "calls", "-fno-omit-frame-pointer")
    event = ("-e", "exceptions:page_fault_user", "--filter", "address == 0x200000000000")
    sf("record", "-g", *event, program, "recurse", 99)
    assert stacks(program, script(kind="sample")) == [(["leaf", *["recurse"] * 100, "main"], False)]


def test_a_leaf_without_a_frame_or_a_table_has_its_caller():
    flags = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"]
    program = build("calls.c", "calls", *flags)
    record("record", program, "frameless", options=["-g"])
    assert (
        stacks(program, touches())
        == [(["frameless", "calls_frameless", "main", "_start"], False)] * 3
    )


@pytest.mark.parametrize("flags", ["", "-w"], ids=["with-dwarf", "without"])
def test_a_goroutine_is_whole(flags):
    env = {**os.environ, "GOCACHE": os.path.abspath("cache"), "GOFLAGS": "-buildvcs=false"}
    go = need_program("go")
    run(go, "build", "-o", "program", f"-ldflags={flags}", SOURCES / "goroutine.go", env=env)
    record("record", "./program", options=["-g"])
    expected = ["main.leaf", *["main.descend"] * 200, "main.main.func1", "runtime.goexit.abi0"]
    assert stacks(os.path.abspath("program"), touches()) == [(expected, False)] * 3


@pytest.mark.parametrize(
    "graph, what, cause, remedy",
    [
        ("-g", "recurse 500", "copy", "build with frame pointers"),
        ("-g", "altstack", "other-stack", "--call-graph fp"),
        ("--call-graph=fp", "outer", "frame-pointer", "record with -g"),
    ],
)
def test_a_truncated_stack_has_a_cause_and_a_remedy(graph, what, cause, remedy):
    program = build("calls.c", "calls", NO_FP)
    done = record("record", program, *what.split(), options=[graph, "--filter", FAULT_RANGE])
    assert stat("-i", "recording")["page-faults"]["truncated"] == {cause: 3}
    for text in (done.stderr, sf("report", "-i", "recording").stdout):
        assert re.search(rf"truncated: 3 of the stacks \(100.00%\); 3 of them .*{remedy}", text)


def test_a_filter_counts_the_verdicts_that_rested_on_a_truncated_stack():
    program = build("calls.c", "calls", NO_FP)
    warning = "3 of the filter's verdicts rested on a truncated stack"
    for function, kept in (("main", 0), ("recurse", 3)):
        options = ["-g", "--filter", f"{FAULT_RANGE} && stack == {function}"]
        done = record("record", program, "recurse", "500", options=options)
        event = stat("-i", "recording")["page-faults"]
        assert (event["kept"], event.get("doubtful_stacks", 0)) == (kept, 3 - kept)
        assert (warning in done.stderr) == (not kept)


@pytest.mark.parametrize("recorder", ["perf", "record"])
def test_frame_pointers_invent_no_frame(recorder):
    """Debian's programs use the register for other things."""
    record(recorder, "ls", "-lR", "/usr/share/doc/gcc-12", "/etc", options=["--call-graph", "fp"])
    samples = script("-i", "recording", "--filter", "user", kind="sample")
    assert all("dso" in frame for sample in samples for frame in sample["stack"])
    assert sum("truncated" in sample for sample in samples) > len(samples) / 2


def test_a_debian_program_is_whole():
    need_root()
    query = "with recursive n(i) as (select 1 union all select i + 1 from n limit 3000000)"
    query += " select count(distinct i % 5000) from n"
    sf("record", "-g", "-e", "cpu-clock", need_program("sqlite3"), ":memory:", query)
    event = stat()["cpu-clock"]
    assert event["kept"] > 1000 and event["lost"] == event.get("lost_estimated", 0)
    assert sum(event.get("truncated", {}).values()) < event["kept"] / 100


def test_samples_in_the_recorders_programs_are_one_frame():
    need_root()
    pinned = ("taskset", "-c", min(os.sched_getaffinity(0)), shutil.copy(workload("waits"), "."))
    done = sf("record", "-g", "-e", "cpu-clock", "--off-cpu", *pinned, "pingpong", 100000)
    samples = script(kind="sample")
    own = [sample for sample in samples if sample.get("sym") == "[trace-cmd sample-filter]"]
    if not own:
        pytest.skip("this kernel runs the programs with interrupts off")
    assert not any("_sf_" in f.get("sym", "") for sample in samples for f in sample["stack"])
    assert {sample["stack"][0]["sym"] for sample in own} == {"[trace-cmd sample-filter]"}
    assert f"{len(own)} samples fell in the recorder's own" in done.stderr
    assert f"own cost: {100 * len(own) / len(samples):.2f}%" in sf("report").stdout


@pytest.mark.parametrize("event", ["page-faults", "exceptions:page_fault_user"])
def test_stacks_that_share_their_outer_part_stay_apart(event):
    """Only what differs from the sample before is sent and stored. The workload knows each path."""
    need_root()
    address = "address" if ":" in event else "addr"
    sf(
        "record",
        "-g",
        "-e",
        event,
        "--filter",
        f"{address} >= 0x200000000000 && {address} < 0x210000000000",
        build("branches.c", "branches", NO_FP),
        600,
    )
    samples = script(kind="sample")
    assert len(samples) == 600
    for sample in samples:
        fault = sample["addr"] if "addr" in sample else sample["fields"]["address"]
        page = (int(str(fault), 0) - 0x200000000000) // 4096
        turns = ["right" if page >> bit & 1 else "left" for bit in range(page.bit_length())]
        assert stacks(os.path.abspath("branches"), [sample]) == [
            (["leaf", *turns, "main", "_start"], False)
        ]
