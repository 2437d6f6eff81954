"""--switch-output: a row of files, each whole, that add up to the recording."""

import json
import re
import signal
import sqlite3
import time
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, TASKS, addresses, counts, files, functions
from recordings import known_addresses, recorder, switched, wait_for_file, wait_until
from support import TRACE_CMD, need_root, run, script, sf

PINNED = ("taskset", "-c", 0)


def about(name):
    return json.loads(sf("report", "--stat", "--json", "-i", name).stdout)


def test_no_sample_is_missed_or_doubled_at_a_switch(box):
    box.sf("record", "--switch-output", "100ms", "-g", *KNOWN_FAULTS, TASKS, "drip", 600)
    assert files() == switched() and len(files()) > 5
    records = [record for name in files() for record in script("-i", name, kind="sample")]
    assert [int(record["addr"], 16) for record in records] == known_addresses(600)
    assert {(record["comm"], functions(record)[0]) for record in records} == {("tasks", "drip")}
    spans = [about(name) for name in files()]
    assert [span["end"] for span in spans[:-1]] == [span["start"] for span in spans[1:]]
    assert {span["end"] - span["start"] for span in spans[:-1]} == {10**8}


@pytest.mark.parametrize("term", ["addr < 0x200000064000", "addr < 0x200000064000 && sym == touch"])
def test_the_counts_add_up_to_those_of_one_file(term):
    """A fixed layout makes the faults outside the known range the same in both runs, or nearly."""
    need_root()
    record = ("record", "-e", "page-faults", "--filter", f"addr >= 0x200000000000 && {term}")
    sf(*record, "-o", "one.dat", FAULTS, 1000, 200)
    summary = sf(*record, "--switch-output=50ms", FAULTS, 1000, 200).stderr
    each = [counts("page-faults", "-i", name) for name in switched()]
    kept, filtered, lost = map(sum, zip(*each))
    assert len(each) > 2 and (kept, lost) == (20000, 0)
    assert abs(filtered - counts("page-faults", "-i", "one.dat")[1]) < 20
    told = re.findall(r"(\d+) kept, (\d+) filtered, (\d+) lost\nwrote (\S+)", summary)
    assert told == [(*map(str, found), name) for found, name in zip(each, switched())]


def test_a_size_is_that_of_the_file():
    need_root()
    sf("record", "--switch-output=300K", *KNOWN_FAULTS, *PINNED, FAULTS, 1000, 300)
    sizes = [Path(name).stat().st_size for name in switched()]
    assert len(sizes) > 2 and all(280 << 10 < size < 500 << 10 for size in sizes[:-1])
    assert sum(counts("page-faults", "-i", name)[0] for name in switched()) == 300000


@pytest.mark.parametrize(
    "option", [("--switch-output",), ("--switch-output", "signal"), ("--switch-output=1h",)]
)
def test_a_signal_switches(option):
    need_root()
    steps = f"{FAULTS} 10; touch first; read -r line; {FAULTS} 20"
    with recorder(*KNOWN_FAULTS, *option, "sh", "-c", steps) as process:
        wait_for_file("first")
        process.send_signal(signal.SIGUSR2)
        wait_until(switched)
        process.communicate("\n")
        assert process.returncode == 0
    assert [addresses("-i", name) for name in switched()] == [known_addresses(n) for n in (10, 20)]


def test_only_the_newest_files_of_this_recording_are_kept():
    need_root()
    earlier = Path("trace.dat.2001010100000000")
    earlier.write_text("mine")
    before = time.strftime("%Y%m%d%H%M%S")
    limit = ("--switch-output=100ms", "--switch-max-files", 3)
    sf("record", *limit, *KNOWN_FAULTS, TASKS, "drip", 600)
    first, *ours = switched()
    assert first == earlier.name and len(ours) == 3
    assert before <= ours[0][-16:-2] <= ours[-1][-16:-2] <= time.strftime("%Y%m%d%H%M%S")
    kept = [address for name in ours for address in addresses("-i", name)]
    assert 0 < len(kept) < 600 and kept == known_addresses(600)[-len(kept) :]


def test_each_file_is_a_recording_of_its_own_to_stock_tools_and_a_database():
    need_root()
    events = (*KNOWN_FAULTS, "--trace", "syscalls:sys_enter_clock_nanosleep")
    sf("record", "--switch-output=100ms", *events, TASKS, "drip", 300)
    printed = "".join(run(TRACE_CMD, "report", "-i", name).stdout for name in switched())
    assert len(re.findall(r"tasks-.*page-faults.* drip", printed)) == 300
    assert len(re.findall(r"tasks-.*sys_enter_clock_nanosleep", printed)) == 300
    for name in switched():
        sf("export", "-i", name, "--format", "sqlite", "-o", "all.db")
    assert sqlite3.connect("all.db").execute("SELECT count(*) FROM samples").fetchone() == (300,)
