"""--overwrite: the flight recorder."""

import json
import re
import signal
from pathlib import Path

import pytest
from recordings import CHURN, FAULTS, KNOWN_FAULTS, NEXT_TICK, SAVED, TASKS, WAITS, addresses
from recordings import counts, files, functions, known_addresses, recorder, spool_bytes
from recordings import wait_for_file
from support import TRACE_CMD, need_root, run, script, sf

SMALL = ("--overwrite", "-m", "64K")
PINNED = ("taskset", "-c", 0)


def test_the_newest_samples_are_kept_without_a_hole(box):
    box.sf("record", *SMALL, *KNOWN_FAULTS, "--", *PINNED, FAULTS, 10000)
    kept = addresses()
    assert 500 < len(kept) < 65536 / 32
    assert kept == known_addresses(10000)[-len(kept) :]
    assert counts()[2] == 0


def test_the_window_is_what_every_cpu_covers():
    """CPU 1 has room for its few early faults, but they lie before all that is left of CPU 0."""
    need_root()
    both = f"taskset -c 1 {FAULTS} 10; taskset -c 0 {FAULTS} 10000"
    sf("record", *SMALL, *KNOWN_FAULTS, "--", "sh", "-c", both)
    records = script(kind="sample")
    about = json.loads(sf("report", "--stat", "--json").stdout)
    assert {record["cpu"] for record in records} == {0}
    assert (
        about["start"] < about["window"] <= records[0]["time"]
        and records[-1]["time"] <= about["end"]
    )


def test_a_trigger_keeps_what_led_up_to_it():
    need_root()
    trigger = ("--trigger", "addr == 0x200001388000 && sym == touch")
    command = f"taskset -c 0 {FAULTS} 30000; exit 7"
    sf("record", *SMALL, *KNOWN_FAULTS, *trigger, "--", "sh", "-c", command, status=7)
    kept = addresses()
    assert len(kept) > 500 and kept == known_addresses(5001)[-len(kept) :]
    about = json.loads(sf("report", "--stat", "--json").stdout)
    assert about["end"] == script(kind="sample")[-1]["time"]


def stalled(*steps):
    """A command that keeps the recorder stopped meanwhile, so that one drain has all of it."""
    return ("sh", "-c", "; ".join(("kill -STOP $PPID", *steps, "kill -CONT $PPID")))


@pytest.mark.parametrize("first, last", [(1, 0), (0, 1)])
def test_a_trigger_has_the_names_of_a_task_that_execs_on_one_cpu_and_then_another(first, last):
    need_root()
    trigger = ("--trigger", "addr == 0x200001388000 && sym == touch")
    command = stalled(f"taskset -c {last} taskset -c {first} taskset -c {last} {FAULTS} 9000")
    done = sf("record", *SMALL, *KNOWN_FAULTS, *trigger, *command)
    assert "matched the trigger" in done.stderr and addresses()[-1] == 0x200001388000


@pytest.mark.parametrize("first, last", [(1, 0), (0, 1)])
def test_later_records_of_another_cpu_neither_fire_a_trigger_nor_push_it_out(first, last):
    need_root()
    command = stalled(f"taskset -c {first} {FAULTS} 100", f"taskset -c {last} {FAULTS} 9000")
    sf("record", *SMALL, *KNOWN_FAULTS, "--trigger", "addr == 0x200000009000", *command)
    assert addresses() == known_addresses(10)
    assert {record["cpu"] for record in script(kind="sample")} == {first}


def test_what_was_lost_before_a_trigger_could_see_it_is_reported():
    """The loss is long out of the window by the end. A sample takes 32 to 128 bytes of 8 MiB."""
    need_root()
    flood = f"kill -STOP $PPID; taskset -c 0 {FAULTS} 1000 300; kill -CONT $PPID; {NEXT_TICK}"
    command = ("sh", "-c", f"{flood}; taskset -c 0 {FAULTS} 9000")
    done = sf("record", *SMALL, *KNOWN_FAULTS, "--trigger", "addr == 0x200010000000", *command)
    lost = int(re.search(r"(\d+) records were lost before the trigger", done.stderr)[1])
    assert 300000 - (8 << 20) / 32 < lost < 300000 - (8 << 20) / 128
    assert "never fired" in done.stderr and counts()[2] == 0


def test_a_trigger_writes_while_the_command_still_runs():
    need_root()
    options = ("--overwrite", "--off-cpu", "--trigger", "duration > 150ms && comm == waits")
    with recorder(*options, "--", "sh", "-c", f"{WAITS} sleep 1 200; read -r line") as process:
        wait_for_file("trace.dat")
        assert "long_wait" in {wait["sym"] for wait in script(kind="offcpu")}
        process.communicate("\n")
        assert process.returncode == 0


def test_a_signal_writes_a_snapshot_and_the_recording_goes_on():
    need_root()
    steps = f"{FAULTS} 10; touch first; read -r line; {FAULTS} 20"
    for name in ("trace.dat", "trace.dat.1"):
        Path(name).write_text(name)
    with recorder(*SMALL, *KNOWN_FAULTS, "--", "sh", "-c", steps) as process:
        wait_for_file("first")
        process.send_signal(signal.SIGUSR2)
        while "wrote" not in process.stderr.readline():
            assert process.poll() is None
        assert addresses() == known_addresses(10)
        process.communicate("\n")
        assert process.returncode == 0
    assert [Path(f"trace.dat.{end}").read_text() for end in ("old", 1)] == [
        "trace.dat",
        "trace.dat.1",
    ]
    assert addresses("-i", "trace.dat.2") == known_addresses(10)
    assert addresses() == known_addresses(10) + known_addresses(20)


def test_stock_tools_name_the_code_of_every_segment(box):
    """Each program has addresses of its own, and its segment reuses a dropped one's entries."""
    box.sf(
        "record",
        *SMALL,
        "--call-graph",
        "dwarf",
        *KNOWN_FAULTS,
        *PINNED,
        CHURN,
        "exec",
        100 if box.is_guest else 2000,
    )
    records = script(kind="sample")
    assert {tuple(functions(record)[:2]) for record in records} == {("touch", "main")}
    assert len({record["pid"] for record in records}) == len(records) > 90
    assert len(re.findall(r"page-faults.* touch", run(TRACE_CMD, "report").stdout)) == len(records)


def test_tasks_and_mappings_do_not_pile_up_on_the_disk():
    """Those of 6,000 programs take over 5 MB as the kernel gives them."""
    need_root()
    steps = f"{CHURN} exec 6000; {SAVED}; touch done; read -r line"
    with recorder(*SMALL, "-d", *KNOWN_FAULTS, "sh", "-c", steps):
        wait_for_file("done")
        assert 0 < spool_bytes() < 1 << 20


def test_a_trigger_can_keep_what_follows_it_and_loses_no_history_to_that():
    need_root()
    trigger = ("--trigger", "addr == 0x200001388000", "--trigger-after", "1s")
    steps = f"taskset -c 0 {FAULTS} 20000; sleep 1.1; {FAULTS} 3"
    done = sf("record", *SMALL, *KNOWN_FAULTS, *trigger, "sh", "-c", steps)
    records = script(kind="sample")
    match = next(record for record in records if record["addr"] == "0x200001388000")
    kept = addresses()
    assert len(kept) > 15500 and kept == known_addresses(20000)[-len(kept) :]
    assert json.loads(sf("report", "--stat", "--json").stdout)["end"] == match["time"] + 10**9
    assert "ends after it" in done.stderr


def test_each_match_of_a_counted_trigger_has_its_file(box):
    trigger = ("--trigger", "addr == 0x200000009000", "--trigger-count", 3)
    box.sf("record", *SMALL, *KNOWN_FAULTS, *trigger, *PINNED, FAULTS, 20, 5)
    assert files() == ["trace.dat", "trace.dat.1", "trace.dat.2"]
    for rounds, name in enumerate(("trace.dat.1", "trace.dat.2", "trace.dat")):
        assert addresses("-i", name) == known_addresses(20) * rounds + known_addresses(10)


def test_a_trigger_that_fires_too_seldom_says_so():
    need_root()
    trigger = ("--trigger", "addr == 0x200000009000", "--trigger-count", 3)
    assert "fired 1 of 3 times" in sf("record", *SMALL, *KNOWN_FAULTS, *trigger, FAULTS, 20).stderr
    assert (addresses("-i", "trace.dat.1"), addresses()) == (
        known_addresses(10),
        known_addresses(20),
    )


def test_a_wait_that_outlasts_a_trigger_ends_with_the_file():
    need_root()
    events = (*KNOWN_FAULTS, "-e", "offcpu", "--trigger", "addr == 0x200000000000")
    sf(
        "record",
        "--overwrite",
        *events,
        "sh",
        "-c",
        f"{WAITS} sleep 1 600 & sleep 0.3; {FAULTS} 1; wait",
    )
    (match,) = script(kind="sample")
    (wait,) = script("--filter", "sym == long_wait", kind="offcpu")
    assert wait["cut"] == "end" and wait["time"] == match["time"] and "waker" not in wait


def test_a_wait_that_a_snapshot_caught_unfinished_is_once_in_each_file():
    need_root()
    steps = f"{TASKS} hang & read -r line; kill $!; wait"
    with recorder("--overwrite", "--off-cpu", "sh", "-c", steps) as process:
        process.stdout.readline()
        run(TASKS, "ticks", process.pid)
        process.send_signal(signal.SIGUSR2)
        wait_for_file("trace.dat")
        summary = process.communicate("\n")[1]
    for name, cut in (("trace.dat.1", "end"), ("trace.dat", None)):
        waits = script("-i", name, "--filter", "stack == hang_here, state == S", kind="offcpu")
        assert [wait.get("cut") for wait in waits] == [cut]
    told = [int(kept) for kept in re.findall(r"offcpu: (\d+) kept", summary)]
    assert told == [counts("offcpu", "-i", name)[0] for name in ("trace.dat.1", "trace.dat")]
