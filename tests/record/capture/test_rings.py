"""How much memory the rings take, and that sharing one mixes nothing up."""

import re
from collections import Counter
from pathlib import Path

import pytest
from recordings import FAULTS, NEXT_TICK, RECORD, TASKS, counts, files
from support import need_program, need_root, run, script, sf, stat

MIB = 1 << 20
MAPPED = "grep perf_event /proc/$PPID/maps"


def planned(done):
    return int(re.search(r"^all rings +(\d+) MiB", done.stdout, re.M)[1])


def mapped(done):
    spans = re.findall(r"^(\w+)-(\w+) ", done.stdout, re.M)
    return sum(int(end, 16) - int(start, 16) for start, end in spans)


@pytest.mark.parametrize("options", ["-e sched:* -g", "-e sched:* -c 2 --call-graph dwarf"])
def test_the_dry_runs_total_is_what_gets_mapped(box, options):
    total = planned(box.sf("record", "--dry-run", *options.split(), "true"))
    really = mapped(box.sf("record", *options.split(), "sh", "-c", MAPPED))
    cpus = int(box.run("nproc", "--all").stdout)
    assert total - 1 < really / MIB <= total <= 64 * cpus


def test_every_system_call_fits_a_small_machine(guest):
    available = int(guest.sh("grep MemAvailable /proc/meminfo").stdout.split()[1]) * 1024
    for options in ("-g", "-c 2", "--overwrite --trace block"):
        done = guest.sf("record", "--dry-run", "-e", "syscalls:*", *options.split(), "true")
        assert planned(done) * MIB < available / 7
    done = guest.sf("record", "-e", "syscalls:sys_enter_m*", "sh", "-c", f"{MAPPED}; {FAULTS} 1 7")
    assert mapped(done) < 20 * MIB and counts("syscalls:sys_enter_madvise")[0] >= 8


def test_the_default_stays_within_a_cgroups_limit(guest):
    group = "/sys/fs/cgroup/small"
    done = guest.sh(
        f"""echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir -p {group}/inner
        echo 64M >{group}/memory.max
        (echo 0 >{group}/inner/cgroup.procs; exec {RECORD} --dry-run --overwrite -g true)
        rmdir {group}/inner {group}; echo -memory >/sys/fs/cgroup/cgroup.subtree_control"""
    )
    assert 0 < planned(done) <= 64 / 8


def test_an_m_that_cannot_fit_is_refused(guest):
    for options in ("", "--dry-run"):
        done = guest.sh(f"{RECORD} {options} -m 1G -- touch ran", status=1)
        assert "available memory; use a smaller -m" in done.stderr and not files()


def test_a_ring_that_cannot_hold_one_sample_is_refused():
    done = sf("record", "--dry-run", "-m", 1, "--call-graph", "dwarf,65528", "true", status=2)
    assert "cannot hold one sample" in done.stderr


@pytest.mark.parametrize("options", [(), ("-g",), ("--overwrite",)])
def test_tracepoints_that_share_a_ring_have_the_counts_that_strace_has(options):
    need_root()
    calls = ("madvise", "mprotect", "prctl", "openat")
    command = (FAULTS, 10, 25, 0, 3)
    run(need_program("strace"), "-f", "-o", "calls", *command)
    expected = Counter(re.findall(r"^\d+ +(\w+)\(", Path("calls").read_text(), re.M))
    events = ",".join(f"syscalls:sys_enter_{call}" for call in calls)
    assert sf("record", "--dry-run", *options, "-e", events).stdout.count("shares ring") == 3
    sf("record", *options, "-e", events, *command)
    for call in calls:
        assert counts(f"syscalls:sys_enter_{call}") == (expected[call], 0, 0)
    named = script("--filter", "event == syscalls:sys_enter_prctl", kind="sample")
    assert [sample["fields"]["option"] for sample in named] == [15] * 3  # PR_SET_NAME


def test_what_a_shared_ring_loses_is_counted_for_each_event(box):
    """The workload stops the recorder while it runs, so the one-page ring must overflow."""
    events = ("-e", "sched:sched_process_fork", "-e", "syscalls:sys_enter_madvise")
    events += ("--filter", "behavior == 4 && len_in == 4K", "-e", "syscalls:sys_enter_mlockall")
    stall = f"kill -STOP $PPID; {TASKS} storm 300; {FAULTS} 1 700; kill -CONT $PPID"
    box.sf("record", "-m", 1, *events, "sh", "-c", stall)
    forks, madvises, never = stat().values()
    assert forks["kept"] + forks["lost"] == 303 and forks["lost"] > 100
    assert madvises["kept"] + madvises["lost"] == 700 and madvises["filtered"] >= 1
    assert never["kept"] + never["lost"] == 0


def test_a_shared_ring_is_opened_again_with_its_cpu(guest):
    online = "/sys/devices/system/cpu/cpu1/online"
    on_it = f"taskset -c 1 {FAULTS} 1 50"
    steps = f"{on_it}; echo 0 >{online}; echo 1 >{online}; sleep 0.5; {NEXT_TICK}; {on_it}"
    events = "-e syscalls:sys_enter_mlockall -e syscalls:sys_enter_madvise"
    guest.sh(f"{RECORD} -a {events} --filter 'behavior == 4 && len_in == 4K' -- sh -c '{steps}'")
    assert counts("syscalls:sys_enter_madvise")[::2] == (100, 0)
