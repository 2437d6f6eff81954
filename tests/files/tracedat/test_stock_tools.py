"""trace-cmd and KernelShark, without our plugin, on the recording of tool-tour.c."""

import ctypes.util
import os
import sys
from pathlib import Path

import pytest
from support import BUILD, run
from files.tracedat.recordings import report, stock, tour, write_random


def body(line):
    return " ".join(line.split(": ", 1)[1].split()).replace("\xa0", " ")


def test_a_record_reads_without_the_plugin():
    lines = [body(line) for line in report("-i", tour())]
    lookup = "table<int, char>::lookup ip=0x401010"
    assert lines[0] == f"sample: page-faults {lookup} addr=0x200000001000 period=1"
    assert f"evt: evt INTR {lookup} vector=14" in lines
    assert "tally: page-faults filtered=500" in lines
    assert "gap: page-faults lost count=7" in lines
    assert (
        "offcpu: offcpu schedule ip=0xffffffff81000230 duration=12500000 runnable=4000"
        " waker_tid=1000 cut=1 state=D"
    ) in lines


def test_absent_is_not_zero():
    lines = [body(line) for line in report("-i", tour())]
    assert lines[1] == "sample: page-faults [unknown] addr=0x0"
    assert lines[2] == "sample: page-faults [unknown] ip=0x401010"
    assert "gap: intel_pt overflow" in lines


def test_an_ftrace_event_is_itself_and_names_the_function_it_points_to():
    [line] = report("-F", "demo/traced", "-i", tour())
    assert line.split()[0] == "worker-1001"
    assert body(line) == "traced: at do_work+0x10 by -5 on /a/path"


@pytest.mark.parametrize(
    "condition, milliseconds",
    [
        ("sample: addr == 0x200000001000", [1]),
        ("sample: mem_op == 1 && mem_lvl == 12 && weight > 200", [10]),
        ('sample: event == "ibs_op//"', [10]),
        ('sample: comm == "worker" && period == 1', [1]),
        ('offcpu: sym == "schedule" && duration > 10000000 && state == 68', [11]),
        ("evt: vector == 14", [16]),
        ("iflag: iflag == 1", [17]),
        ("tally: filtered > 10", [4, 5]),
        ("traced: where == 0xffffffff81000110", [14]),
        ("evt: vector == 13", []),
    ],
)
def test_report_filters_on_decoded_fields(condition, milliseconds):
    lines = report("-F", condition, "-i", tour())
    assert [int(line.split("100.")[1][:3]) for line in lines] == milliseconds


def test_dump_accepts_the_file():
    assert "is a valid trace-cmd file" in stock("dump", "-v", "-i", tour()).stdout
    assert "sample-filter format=1 " in stock("dump", "--printk", "-i", "trace.dat").stdout


def kernelshark(path, **environment):
    library = ctypes.util.find_library("kshark") or pytest.skip("needs libkshark")
    program = Path(__file__).with_name("kernelshark.py")
    done = run(sys.executable, program, library, path, env={**os.environ, **environment})
    return [line for line in done.stdout.split("\n") if line.startswith(("'", '"'))]


def test_kernelshark_shows_every_record_and_uses_the_plugin():
    plugins = BUILD / "lib" / "traceevent" / "plugins"
    entries = kernelshark(tour(), TRACEEVENT_PLUGIN_DIR=str(plugins))
    assert len(entries) == 22
    assert "worker-1001" in entries[0] and "sample_filter/sample" in entries[0]
    assert "main+0x20" in entries[0] and "vector=14 (#PF)" in entries[15]
    assert "demo/traced" in entries[13] and "by -5 on /a/path" in entries[13]


def test_kernelshark_finds_records_in_any_page_of_any_cpu():
    written = write_random("trace.dat", count=3000)
    entries = kernelshark("trace.dat")
    assert len(entries) == 3000
    for kind, name in [(1, "offcpu"), (3, "evt"), (9, "tally")]:
        expected = sum(line.startswith(f"record kind={kind} ") for line in written)
        assert sum(f"sample_filter/{name};" in entry for entry in entries) == expected
