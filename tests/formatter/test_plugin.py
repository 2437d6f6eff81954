"""The formatter plugin in trace-cmd report, on the recording of tool-tour.c."""

import re

import pytest
from support import BUILD, need_program, run
from files.tracedat.recordings import report, tour

PLUGIN = BUILD / "lib" / "traceevent" / "plugins" / "plugin_sample_filter.so"
LOOKUP = "table<int, char>::lookup+0x10 app.cc:42 (app)"


def printed(event):
    text = "\n".join(report("-F", event, "-i", tour(), plugins=True))
    return re.sub(r"(?m)^.*\[00\d\] +100\.\d+: \w+: +", "", text).split("\n")


def test_a_sample_has_its_stack_with_inlined_calls():
    assert printed("sample: period == 1") == [
        f"page-faults {LOOKUP} ip=0x401010 addr=0x200000001000 period=1 mapping=heap",
        "=> load table.h:7 (inlined)",
        f"=> {LOOKUP}",
        "=> main+0x20 (app)",
    ]


@pytest.mark.parametrize(
    "words",
    [
        "data_src=0x51081042 mem_op=load mem_lvl=ram mem_remote=local mem_dtlb=l2_miss ",
        "phys_addr=0x12345040 weight=250 ",
        " data_sym=counters ",
        " 0x401130/0x401000/M/-/-/9 ",
        " ibs: rip=0x401010 load ",
    ],
)
def test_a_memory_sample_is_decoded(words):
    assert words in printed("sample: weight > 0")[0]


def test_a_wait_has_its_waker_and_says_where_it_is_cut():
    assert printed("offcpu") == [
        "duration=12.500000ms runnable=0.004000ms state=D cut=start waker=app:1000"
        " schedule+0x30 ([kernel.kallsyms]) ip=0xffffffff81000230",
        "=> schedule+0x30 ([kernel.kallsyms])",
        '=> bad\\x0a\\x1b[2J\\xff%n"+0x30 (app)',
        "=> [unknown] ip=0x7f0000001000",
        "=> [truncated]",
        "woken by:",
        "=> main+0x20 (app)",
    ]


@pytest.mark.parametrize(
    "event, text",
    [
        ("evt", f"evt_type=INTR vector=14 (#PF) PFA=0x4e2e EVD_21=0x0 {LOOKUP} ip=0x401010 "),
        ("iflag", f"iflag=1 (interrupts on) via_branch=0 {LOOKUP} ip=0x401010 flags=Dt"),
        ("sample_filter/branch", f"branches {LOOKUP} => main+0x20 (app) "),
        ("ptwrite", "payload=0xfeedface "),
        ("sample_filter/power", "cbr cbr=24 max_nonturbo=30 freq_mhz=2400 "),
        ("gap: estimate == 1", "page-faults reason=lost count=20 (an estimate)"),
        ("gap: reason == 3", "cbr reason=decode-error: no code"),
        ("tally: duration > 0", "offcpu filtered=9 duration=1.500000ms"),
        ("thread", "offcpu running=1.000000ms runnable=0.004000ms blocked=11.996001ms waits=10"),
    ],
)
def test_each_kind_is_printed_in_words(event, text):
    [line] = printed(event)
    assert line.startswith(text)


def test_a_sampled_tracepoint_has_its_fields_as_safe_text():
    [line] = printed('sample: event == "demo:sampled"')
    assert line.endswith(": at do_work+0x10 by -5 on \\x1b[2J\\x0a\\xff.")


def test_other_events_are_left_alone():
    lines = report("-F", "traced", "-i", tour(), plugins=True)
    assert lines and lines == report("-F", "traced", "-i", "trace.dat")


def test_two_files_keep_their_own_names():
    lines = report("-i", tour(), "-i", tour("second.dat"), plugins=True)
    assert lines.count("=> load table.h:7 (inlined)") == 2


def test_it_needs_two_libraries_and_exports_its_entry_points():
    dynamic = run(need_program("readelf"), "-dW", PLUGIN).stdout
    needed = set(re.findall(r"NEEDED.*\[(lib\w+)", dynamic))
    assert needed - {"libasan", "libubsan"} == {"libtraceevent", "libc"}
    symbols = run(need_program("nm"), "-D", "--defined-only", PLUGIN).stdout
    assert symbols.split()[2::3] == ["tep_plugin_loader", "tep_plugin_unloader"]
