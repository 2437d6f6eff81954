"""Between the rings and the file: what a slow worker may and may not cost.

A --stream that nobody reads is the way to make the worker stand still.
"""

import os
import re
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
from recordings import CHURN, FAULTS, KNOWN_FAULTS, NEXT_TICK, SAVED, TASKS, addresses, counts
from recordings import functions, known_addresses, recorder, spool_bytes, wait_for_file, wait_until
from support import need_root, script, sf, workload

DWARF = ("--call-graph", "dwarf")
STALLED = ("--stream", "-o", "trace.dat")


@pytest.fixture(autouse=True)
def root():
    need_root()


def test_neither_stack_bytes_nor_rejected_samples_stay_on_the_disk():
    """The samples have 160 MB of stack, and only user space can reject those of the second half."""
    events = (
        "-e",
        "page-faults",
        *DWARF,
        "--filter",
        "stack == touch && addr < 0x20000000a000 || stack == x",
    )
    with recorder(*events, "sh", "-c", f"{FAULTS} 20 1000; touch done; read -r line") as process:
        wait_for_file("done")
        time.sleep(1)
        wait_until(lambda: spool_bytes() < 1 << 20)
        process.communicate("\n")
    assert sum(counts()) > 20000 and counts()[0] > 1000


def test_a_worker_that_stands_still_does_not_stall_the_drain():
    """The samples would fill the ring ten times over."""
    steps = f"{TASKS} drip 2000 >/dev/null; touch done"
    with recorder(*STALLED, "-m", "2M", *DWARF, *KNOWN_FAULTS, "sh", "-c", steps) as process:
        wait_for_file("done")
        assert not Path("trace.dat").exists()
        process.communicate()
    assert addresses() == known_addresses(2000)


def test_what_a_full_backlog_has_no_room_for_is_counted_as_lost():
    """The samples take over 500 MB, and come slowly enough for the drain."""
    limit = int(re.search(r"backlog +up to (\d+) MiB", sf("record", "--dry-run", "true").stdout)[1])
    if limit > 512:
        pytest.skip("needs a machine with fewer CPUs")
    steps = f"for i in 1 2 3 4; do {TASKS} drip 2500 & done; wait; touch done; read -r line"
    with recorder(
        "--stream", "--call-graph", "dwarf,65528", *KNOWN_FAULTS, "sh", "-c", steps
    ) as process:
        wait_for_file("done")
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
        printed, summary = process.communicate("\n")
    kept, lost = map(int, re.search(r"(\d+) kept, \d+ filtered, (\d+) lost", summary).groups())
    assert kept + lost == 10000 and lost > 0 and "let its rings fill" in summary
    assert printed.count(" drip+") == kept and int(peak) < limit << 10


def test_a_kill_takes_less_than_a_second_even_of_a_worker_that_stands_still():
    """The program maps its code long before, and so many tasks make the checkpoints start over."""
    churn = f"{TASKS} drip 5000 >/dev/null & {CHURN} exec 3000; touch churned; wait"
    steps = f"{churn}; {SAVED}; touch done; read -r line"
    events = (
        "-d",
        "-g",
        "-e",
        "page-faults",
        "--filter",
        "comm == tasks && mapping == anon && addr < 0x210000000000",
    )
    with recorder(*STALLED, *events, "sh", "-c", steps) as process:
        # Half of the samples stay unread, so that the worker comes to stand still in any case.
        unread = 5000
        while not Path("churned").exists() and unread > 2500:
            unread -= "page-faults" in process.stdout.readline()
        wait_for_file("done")
        process.kill()
    assert list(Path().glob("*.spool-*/block.*")) and "cut off" in sf("recover").stderr
    records = script(kind="sample")
    assert addresses() == known_addresses(5000)
    assert {(record["comm"], functions(record)[0]) for record in records} == {("tasks", "drip")}


def test_a_second_signal_stops_the_finish_and_recover_has_it_all():
    steps = f"{FAULTS} 1000 20 >/dev/null; touch done; exec sleep 100"
    with recorder(*STALLED, *KNOWN_FAULTS, "sh", "-c", steps) as process:
        wait_for_file("done")
        process.terminate()
        time.sleep(0.5)
        assert process.poll() is None
        process.terminate()
        assert process.wait(60) == 1 and "recover" in process.stderr.read()
        with pytest.raises(ProcessLookupError):
            wait_until(lambda: os.killpg(process.pid, 0))
    assert "cut off" not in sf("recover").stderr and counts()[::2] == (20000, 0)


def test_a_signal_that_comes_twice_at_once_is_one():
    with recorder(*KNOWN_FAULTS, "sh", "-c", f"{FAULTS} 9; exec {TASKS} hang") as process:
        while process.stdout.readline() != "ready\n":
            pass
        for number in (signal.SIGSTOP, signal.SIGTERM, signal.SIGINT, signal.SIGCONT):
            process.send_signal(number)
        assert process.wait(60) == 0
    assert counts()[0] == 9


def test_stacks_are_the_same_when_threads_share_the_unwinding():
    """One drain has all the samples, which is what makes the worker take help."""
    steps = f"{NEXT_TICK}; kill -STOP $PPID; {workload('calls')} tree 1000; kill -CONT $PPID"
    sf("record", "-m", "128M", *DWARF, *KNOWN_FAULTS, "sh", "-c", steps)
    stacks = [functions(record) for record in script("--no-inline", kind="sample")]
    assert {stack[-1] for stack in stacks} == {"_start"}
    callers = Counter(">".join(stack[: stack.index("main")][::-1]) for stack in stacks)
    assert callers == {
        "parse>scan": 4000,
        "parse>store": 1000,
        "render": 2000,
        "render>scan": 2000,
        "nest>nest>nest>store": 1000,
    }
