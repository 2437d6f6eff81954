"""Spans in stock trace-cmd, in script's text and on the timeline."""

import json
import os
import re
from pathlib import Path

import pytest
from probe.programs import SPANS
from recordings import KNOWN_FAULTS
from support import TRACE_CMD, need_program, need_root, run, script, sf


@pytest.fixture(autouse=True)
def recorded():
    need_root()
    inner = ("-e", f"span:{SPANS}:inner", "--filter", "arg0 == -2")
    sf("record", *KNOWN_FAULTS, "-e", "offcpu", "--span", f"{SPANS}:outer", *inner, SPANS, "nest")


def test_the_formatter_and_script_print_arguments_and_spans():
    for text in (run(TRACE_CMD, "report").stdout, sf("script").stdout):
        assert re.findall(r":outer:? +duration=\S+ arg0=(\d) retval=(\d)", text) == [
            (i, i) for i in "123"
        ]
        assert len(re.findall(r":inner:? +duration=\S+ arg0=-2\b", text)) == 1
        assert len(re.findall(r"page-faults.* span=\S+:inner span_duration=", text)) == 2


def test_stock_trace_cmd_prints_and_filters_spans_without_the_formatter():
    environment = os.environ | {"PATH": "/usr/bin:/bin"}
    stock = (need_program("trace-cmd"), "report", "-N")
    assert " arg0=-2" in run(*stock, env=environment).stdout
    text = run(*stock, "-F", "span: duration > 190000000", "-i", "trace.dat").stdout
    assert re.findall(r"arg0=(\d) retval=(\d)", text) == [("2", "2")]


def test_the_timeline_has_a_slice_for_each_span():
    sf("export", "--format", "perfetto", "-o", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X" and "span:" in event["name"]]
    assert [
        (s["name"], s["tid"], round(s["dur"] * 1000), int(s["args"]["arg0"])) for s in slices
    ] == [
        (span["event"], span["tid"], span["duration"], span["args"][0])
        for span in script(kind="span")
    ]


def test_a_profile_does_not_count_a_spans_time_again():
    assert "span:" not in sf("export", "--format", "folded").stdout
