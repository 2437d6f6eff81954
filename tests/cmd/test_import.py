"""The verb import, and the counts that it and report --stat print."""

import json
import os
import struct
import subprocess
from pathlib import Path

import pytest
from support import SHARED, TRACE_CMD, recording, script, sf, shared, stat
from files.tracedat.recordings import report, tour

RECORDINGS = sorted(path.name[:-8] for path in (SHARED / "recordings").glob("*.data.xz"))


def by_content(path, *options):
    """Records of one time on different CPUs may change places."""
    return sorted(sf("script", "--json", "-i", path, *options).stdout.split("\n"))


@pytest.mark.parametrize("name", RECORDINGS or ["any"])
def test_an_import_has_all_that_the_perf_data_has(name):
    path = recording(name)
    sf("import", path)
    assert by_content("trace.dat") == by_content(path)
    assert stat() == stat("-i", path)
    assert len(report("-i", "trace.dat")) == len(script())


def test_intel_pt_events_are_imported():
    options = ["--itrace=bIe", "--symfs", shared("pt")]
    sf("import", shared("pt/tnt.data"), *options)
    assert by_content("trace.dat") == by_content(shared("pt/tnt.data"), *options)
    assert any("vector=14 (#PF)" in line for line in report("-i", "trace.dat", plugins=True))


def test_what_a_filter_drops_is_filtered_and_not_lost():
    done = sf("import", tour("in.dat"), "--filter", "addr == 0x200000001000", "-o", "out.dat")
    assert "page-faults: 1 kept, 542 filtered, 27 lost\n" in done.stderr and done.stdout == ""
    faults = stat("-i", "out.dat")["page-faults"]
    assert (faults["kept"], faults["filtered"], faults["lost"]) == (1, 542, 27)
    assert faults["filter"].startswith('(comm == "worker") && (addr == ')


def test_the_output_is_private_and_quiet_is_quiet():
    assert sf("import", "-q", tour("in.dat")).stderr == ""
    assert os.stat("trace.dat").st_mode & 0o777 == 0o600


def test_an_import_that_is_killed_leaves_nothing_behind():
    data = recording("pipe-group-6.8").read_bytes()
    argv = [TRACE_CMD, "sample-filter", "import", "-"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as importer:
        # Ends of rounds, more than a pipe holds, so that it has got past the header.
        importer.stdin.write(data + struct.pack("<IHH", 68, 0, 8) * (1 << 20))
        importer.stdin.flush()
        importer.kill()
    assert os.listdir() == ["pipe-group-6.8.data"]


def test_the_output_can_be_a_pipe():
    data = sf("import", tour("in.dat"), "-o", "-", encoding=None).stdout
    Path("trace.dat").write_bytes(data)
    assert script() == script("-i", "in.dat")


@pytest.mark.parametrize(
    "argv, status, message",
    [
        ([], 2, "name the file to import"),
        (["trace.dat"], 2, "would be replaced by its import"),
        (["in.dat", "other.dat"], 2, "unexpected 'other.dat'"),
        (["in.dat", "--filter", "addr =="], 2, "^"),
        (["missing.data"], 1, "No such file"),
        (["in.dat", "-o", "missing/trace.dat"], 1, "cannot write missing/trace.dat"),
    ],
)
def test_a_refused_import_leaves_the_old_file(argv, status, message):
    old = tour().read_bytes()
    tour("in.dat")
    assert message in sf("import", *argv, status=status).stderr
    assert Path("trace.dat").read_bytes() == old


def test_stat_json_counts_by_event_and_cpu():
    whole = json.loads(sf("report", "--stat", "--json", "-i", tour()).stdout)
    events = {event["name"]: event for event in whole["events"]}
    faults = events["page-faults"]
    assert [faults[key] for key in ("kept", "filtered", "lost", "throttled")] == [3, 540, 27, 2]
    assert [(c["cpu"], c["kept"], c["filtered"], c["lost"]) for c in faults["cpus"]] == [
        (0, 1, 500, 7),
        (1, 1, 40, 20),
    ]
    assert faults["filter"] == 'comm == "worker"' and faults["lost_estimated"] == 20
    assert events["offcpu"]["filtered_duration"] == 1500000
    assert "side-band" not in events and whole["side_band_lost"] == 3
    assert (whole["window"], whole["end"]) == (100001000000, 101000000000)


@pytest.mark.parametrize(
    "doubt",
    [
        "page-faults: of the lost, 20 records can only be estimated",
        "page-faults: the kernel throttled it 2 times",
        "side-band: 3 task or mapping records went missing",
        "offcpu: the filtered waits add up to 0.001500 s",
        "intel_pt: the trace breaks off at 1 place",
        "flight recorder: all CPUs cover the window from 100.001000 to 101.000000",
    ],
)
def test_the_summary_and_the_report_state_every_doubt(doubt):
    assert doubt in sf("import", tour("in.dat")).stderr
    assert doubt in sf("report", "--stat").stdout


def test_stat_text_has_a_row_for_each_cpu():
    text = sf("report", "--stat", "-i", tour()).stdout
    table = text.split("page-faults\n")[1].split("\n\n")[0]
    assert [line.split() for line in table.split("\n")] == [
        ["filter:", "comm", "==", '"worker"'],
        ["cpu", "kept", "filtered", "lost", "throttled"],
        ["0", "1", "500", "7", "2"],
        ["1", "1", "40", "20", "0"],
        ["all", "3", "540", "27", "2"],
    ]


@pytest.mark.parametrize("verb", ["report", "script", "import"])
def test_a_second_input_is_refused_and_not_read_in_place_of_the_first(verb):
    done = sf(verb, "-i", tour("a.dat"), "-i", tour("b.dat"), status=2)
    assert "a.dat and" in done.stderr and not done.stdout


def test_the_import_of_a_damaged_file_is_marked_as_cut_off():
    Path("half.dat").write_bytes(tour("whole.dat").read_bytes()[:-50])
    sf("import", "half.dat", status=1)
    assert json.loads(sf("report", "--stat", "--json").stdout)["cut"] is True
    assert "cut" not in json.loads(sf("report", "--stat", "--json", "-i", "whole.dat").stdout)
