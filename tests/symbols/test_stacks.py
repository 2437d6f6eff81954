"""Stacks in recordings by perf and by record."""

import re
from pathlib import Path

import pytest
from recordings import SAVED
from support import ROOT, need_root, rows, script, sf, workload
from symbols.programs import RECORDERS, SOURCES, build, line_of, perf, record, touches

both = pytest.mark.parametrize("recorder", RECORDERS)
DWARF = ["--call-graph", "dwarf,16384", "-m", "4096"]


def names(stack, dso=None):
    real = (frame for frame in stack if not frame.get("inlined"))
    return [frame.get("sym") for frame in real if dso in (None, frame.get("dso"))]


def is_whole(sample):
    return not sample.get("truncated")


@both
@pytest.mark.parametrize(
    "what, callers",
    [
        ("outer", "outer main _start"),
        ("recurse 5", "recurse " * 6 + "main _start"),
        ("noreturn", "never_returns ends_in_a_call main _start"),
        ("realigned", "realigned main _start"),
        ("signal", "handler interrupted main _start"),
        ("qsort", "compare main _start"),
        ("thread", "thread"),
    ],
)
def test_stacks_unwind_without_frame_pointers(recorder, what, callers):
    program = build("calls.c", "calls", "-fomit-frame-pointer")
    record(recorder, program, *what.split(), options=DWARF)
    stacks = [(names(s["stack"], str(program)), is_whole(s)) for s in touches()]
    assert stacks == [(["leaf", *callers.split()], True)] * 3


@both
def test_a_stack_unwinds_out_of_the_vdso(recorder):
    record(recorder, build("calls.c", "calls"), "vdso", options=DWARF)
    [sample] = touches()
    assert names(sample["stack"])[:3] == ["__vdso_time", "ask_the_time", "main"]


@both
def test_code_without_unwind_tables_is_crossed_by_its_frame_pointers(recorder):
    flags = ["-g0", "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"]
    program = build("calls.c", "calls", *flags)
    record(recorder, program, "outer", options=DWARF)
    assert names(touches()[0]["stack"], str(program)) == ["leaf", "outer", "main", "_start"]


@both
@pytest.mark.parametrize(
    "options", [["--call-graph", "dwarf,2048"], ["--call-graph", "fp"]], ids=["dwarf", "fp"]
)
def test_a_stack_that_was_cut_short_is_marked(recorder, options):
    program = build("calls.c", "calls", "-fno-omit-frame-pointer")
    record(recorder, program, "recurse", "2", options=options)
    assert is_whole(touches()[0])
    record(recorder, program, "recurse", "300", options=options)
    sample = touches()[0]
    assert not is_whole(sample)
    assert set(names(sample["stack"])) == {"leaf", "recurse"}


@both
def test_frames_have_the_line_of_their_call_and_what_was_inlined(recorder):
    record(recorder, build("calls.c", "calls"), "outer", options=DWARF)
    places = [
        (frame["sym"], frame["file"], frame["line"], "inlined" in frame)
        for frame in touches()[0]["stack"][:4]
    ]
    assert places == [
        ("touch", str(SOURCES / "touch.h"), line_of("touch.h", "store"), True),
        ("leaf", str(SOURCES / "calls.c"), line_of("calls.c", "leaf"), False),
        ("inlined", str(SOURCES / "calls.c"), line_of("calls.c", "inlined"), True),
        ("outer", str(SOURCES / "calls.c"), line_of("calls.c", "outer"), False),
    ]


def libc_frames():
    frames = [frame for frame in touches()[0]["stack"] if "libc.so" in frame["dso"]]
    if "__libc_start_call_main" not in names(frames):
        pytest.skip("needs the C library's debug files")
    return frames


def test_a_filter_sees_the_c_librarys_inlined_calls_in_a_short_recording():
    """perf names the inlined call, in a file of its own."""
    build("calls.c", "calls")
    record("perf", "./calls", "qsort", options=DWARF)
    text = perf("script", "-i", "recording", "-F", "ip,sym,dso", "--inline").stdout
    inlined = re.search(r"(\w*sort\w*) \(inlined\)", text) or pytest.skip("needs libc6-dbg")
    record("record", "./calls", "qsort", options=(*DWARF, "--filter", f"stack == {inlined[1]}"))
    assert any(frame.get("file", "").endswith("sort.c") for frame in libc_frames())


def test_a_recovered_recording_has_the_c_librarys_lines():
    need_root()
    build("calls.c", "calls")
    options = ("-e", "page-faults", "--filter", "user", "-d", "-o", "recording")
    sf("record", *options, "sh", "-c", f"./calls qsort; {SAVED}; kill -9 $PPID", status=-9)
    sf("recover")
    found = rows("-i", "recording", "--sort", "sym,srcline", "--filter", "sym == _int_malloc")
    if not found:
        pytest.skip("needs the C library's debug files")
    assert all("malloc.c:" in row["srcline"] for row in found)


def perfs_stacks():
    text = perf("script", "-i", "recording", "-F", "ip,sym", "--no-inline").stdout
    return [
        [line.split(None, 1)[1] for line in block.splitlines() if line.strip()]
        for block in text.split("\n\n")[:-1]
    ]


def test_unwound_stacks_hold_all_that_perf_finds():
    record("perf", build("names.cpp", "program", "-Df=plain", compiler="g++"), options=DWARF)
    samples, expected = script("-i", "recording", kind="sample"), perfs_stacks()
    assert len(samples) == len(expected)
    assert sum(map(is_whole, samples)) > 0.8 * len(samples)
    for sample, theirs in zip(samples, expected):
        # perf leaves frames out, in the dynamic loader above all.
        ours = iter(names(sample["stack"]))
        found = all(name in ours for name in theirs if name != "[unknown]")
        assert found or not is_whole(sample), (theirs, names(sample["stack"]))


def test_a_wait_has_its_whole_stack_through_the_c_library():
    options = ["--call-graph", "dwarf", "--waker-stack"]
    record("record", workload("lock"), event="offcpu", options=options)
    waits = script("-i", "recording", kind="offcpu")
    victim = max((w for w in waits if w["comm"] == "victim"), key=lambda w: w["duration"])
    assert names(victim["stack"], str(workload("lock"))) == ["take_lock", "victim"]
    assert names(victim["stack"])[0] in ("__schedule", "schedule")
    assert names(victim["waker"]["stack"])[0] == "try_to_wake_up"
    idle = {w["tid"] for w in waits if "idle_loop" in names(w.get("stack", []))}
    assert len(idle) == 8
    rest = script("-i", "recording", "--filter", '!(stack ~ "idle_loop")', kind="offcpu")
    assert rest == [w for w in waits if "stack" in w and "idle_loop" not in names(w["stack"])]
    assert victim in rest


def test_a_wait_is_named_for_the_function_that_waited():
    record("record", workload("waits"), "sleep", "2", "30", event="offcpu", options=["-g"])
    waits = script("-i", "recording", "--filter", "sym == long_wait && state == S", kind="offcpu")
    assert [wait["duration"] > 29e6 for wait in waits] == [True, True]
    assert Path(waits[0]["dso"]) == workload("waits")
    assert '"syscall"' in Path(ROOT, waits[0]["file"]).read_text().split("\n")[waits[0]["line"] - 1]
