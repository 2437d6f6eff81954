"""--trace: ftrace events beside the samples."""

import re
from pathlib import Path

from recordings import FAULTS, KNOWN_FAULTS, TASKS, counts, known_addresses
from recordings import recorder, started, wait_for_file
from support import TRACE_CMD, need_root, run, script, sf, stat

FAULT_EVENT = "exceptions:page_fault_user"
KNOWN = "address >= 0x200000000000 && address < 0x210000000000"
TRACED_FAULTS = ("--trace", FAULT_EVENT, "--trace-filter", KNOWN)


def printed_faults(*argv):
    """The event and the address of each fault that the stock trace-cmd prints."""
    text = run(TRACE_CMD, "report", *argv).stdout
    found = re.findall(r": +(sample|page_fault_user): .*?addr(?:ess)?=0x(2000\w{8})", text)
    return [(event, int(address, 16)) for event, address in found]


def instances_of(pid):
    return list(Path("/sys/kernel/tracing/instances").glob(f"sample-filter-{pid}-*"))


def test_a_sample_and_its_ftrace_event_lie_together(box):
    box.sf("record", *KNOWN_FAULTS, *TRACED_FAULTS, "--", FAULTS, 50)
    pairs = [(event, a) for a in known_addresses(50) for event in ("page_fault_user", "sample")]
    assert printed_faults() == pairs
    only = "0x200000007000"
    filters = ("-F", f"sample: addr == {only}", "-F", f"page_fault_user: address == {only}")
    assert printed_faults(*filters) == pairs[14:16]
    run(TRACE_CMD, "split", "-o", "piece.dat")
    assert printed_faults("-i", next(Path().glob("piece.dat*"))) == pairs


def test_only_the_target_is_traced():
    need_root()
    with started(FAULTS, 100, 1000000):
        sf("record", *KNOWN_FAULTS, *TRACED_FAULTS, "--", "sh", "-c", f"{FAULTS} 7; {FAULTS} 8")
    records = script(kind="trace")
    assert len(records) == 15 and counts(FAULT_EVENT) == (15, 0, 0)
    assert {record["comm"] for record in records} == {"worker"}
    assert all(record["pid"] != record["tid"] for record in records)


def test_all_cpus_and_no_other_tracer_is_disturbed(guest):
    tracing = "/sys/kernel/tracing"
    state = (
        f"cd {tracing}; cat tracing_on trace_clock set_event set_event_pid buffer_size_kb; "
        "ls instances"
    )
    guest.sh(f"mountpoint -q {tracing} || mount -t tracefs tracefs {tracing}")
    before = guest.sh(state).stdout
    guest.sf("record", "-a", *KNOWN_FAULTS, *TRACED_FAULTS, "--", FAULTS, 20)
    assert counts(FAULT_EVENT) == (20, 0, 0)
    assert guest.sh(state).stdout == before


def test_what_ftrace_drops_is_lost():
    need_root()
    stall = f"kill -STOP $PPID; {FAULTS} 1000 5; kill -CONT $PPID"
    sf("record", "-m", "16K", "-e", "dummy", *TRACED_FAULTS, "--", "sh", "-c", stall)
    kept, filtered, lost = counts(FAULT_EVENT)
    assert kept + lost == 5000 and lost > 0 == filtered


def test_a_bad_trace_filter_is_refused_before_the_command():
    need_root()
    options = ("--trace", FAULT_EVENT, "--trace-filter", "adress == 1")
    with recorder("-e", "dummy", *options, "--", "touch", "ran") as process:
        assert process.wait() == 2
        assert "Field not found" in process.stderr.read()
    assert not list(Path().iterdir()) and not instances_of(process.pid)


def test_a_glob_gives_each_event_its_counts():
    need_root()
    traced = ("--trace", "sched:sched_process_[fe]*", "--trace", "sched:sched_kthread_stop")
    done = sf("record", "-e", "dummy", *traced, "--", TASKS, "storm", 6)
    assert "sched_process_fork: 6 kept" in done.stderr and "kthread_stop" not in done.stderr
    assert counts("sched:sched_kthread_stop") == (0, 0, 0)
    kept = {name: event["kept"] for name, event in stat().items()}
    assert (kept["sched:sched_process_fork"], kept["sched:sched_process_exit"]) == (6, 7)


def test_an_instance_outlives_a_kill_only_until_the_next_start():
    need_root()
    command = ("--", "sh", "-c", "touch running; read -r line")
    with recorder(*KNOWN_FAULTS, *TRACED_FAULTS, *command) as process:
        wait_for_file("running")
        sf("record", *KNOWN_FAULTS, "-o", "other.dat", "--", "true")
        assert len(instances_of(process.pid)) == 1
        process.kill()
    sf("record", *KNOWN_FAULTS, "--", "true")
    assert not instances_of(process.pid)
