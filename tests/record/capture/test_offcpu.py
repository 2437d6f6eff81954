"""Known answers for waits, on this machine and in the guests."""

import json
import re
import resource

import pytest
from recordings import TASKS, WAITS, counts, functions, started
from support import need_root, script, sf, stat, workload

MS = 1000000


def waits_in(function, records):
    """A thread can also be preempted there, which is a wait of another kind."""
    return [r for r in records if function in functions(r) and r["state"] == "S"]


def measured(done):
    return {name: int(ns) for name, ns in re.findall(r"(\w+) \d+ ns (\d+)", done.stdout)}


def test_each_sleep_is_one_wait_of_its_length(box):
    done = box.sf("record", "--off-cpu", "--", WAITS, "sleep", 5, 40)
    records = script(kind="offcpu")
    for name, number, least in (("long_wait", 5, 40 * MS), ("short_wait", 50, MS)):
        waits = waits_in(name, records)
        total = sum(wait["duration"] for wait in waits)
        assert total <= measured(done)[name]
        # An emulated or starved CPU can take longer to get to sleep than the sleep lasts.
        if not box.is_guest:
            assert len(waits) == number and total > 0.98 * number * least
            assert {wait["sym"] for wait in waits} == {name}
    assert len(waits_in("long_wait", records)) == 5
    for wait in records:
        assert "cut" not in wait and wait["runnable"] <= wait["duration"]
        assert not any(name and name.startswith("bpf_") for name in functions(wait))
    assert {wait["waker"]["comm"] for wait in waits_in("long_wait", records)} == {"<interrupt>"}


def test_a_wait_begins_at_the_switch_that_ftrace_reports(box):
    """The two hooks are on one tracepoint, though an emulated CPU can pause between them."""
    switches = ("--trace", "sched:sched_switch", "--trace-filter", "prev_state == 1")
    box.sf("record", "--off-cpu", *switches, "--", WAITS, "sleep", 3, 100)
    waits = waits_in("long_wait", script(kind="offcpu"))
    asleep = [r["time"] for r in script(kind="trace") if r["fields"]["prev_pid"] == waits[0]["tid"]]
    assert len(waits) == 3
    for wait in waits:
        assert min(abs(wait["start"] - time) for time in asleep) < wait["duration"] / 4


def test_dropped_waits_are_counted_and_their_time_summed(box):
    done = box.sf(
        "record",
        "-e",
        "offcpu",
        "--filter",
        "duration > 60ms && state == S",
        "--",
        WAITS,
        "sleep",
        3,
        100,
    )
    kept = script(kind="offcpu")
    assert len(waits_in("long_wait", kept)) == 3
    assert all(wait["duration"] > 60 * MS for wait in kept)
    thread = json.loads(sf("report", "--off-cpu", "--json").stdout)["threads"][0]
    off_cpu = sum(wait["duration"] for wait in kept) + stat()["offcpu"]["filtered_duration"]
    assert thread["runnable"] + thread["blocked"] == off_cpu
    assert sum(counts("offcpu")) >= (33 if not box.is_guest else 10) and counts("offcpu")[2] == 0
    assert thread["running"] + off_cpu > sum(measured(done).values())


def test_running_runnable_and_blocked_make_up_a_life(box):
    """ftrace tells, on its own, when the thread began and ended."""
    edges = ("--trace", "sched:sched_process_exec,sched:sched_process_exit")
    box.sf("record", "--off-cpu-thresh", 10, *edges, "--", WAITS, "sleep", 3, 500)
    born, died = (record["time"] for record in script(kind="trace"))
    thread = json.loads(sf("report", "--off-cpu", "--json").stdout)["threads"][0]
    life = thread["running"] + thread["runnable"] + thread["blocked"]
    assert life == pytest.approx(died - born, rel=0.02 if not box.is_guest else 0.2)
    assert thread["blocked"] >= 0.98 * 1500 * MS


def test_the_count_is_the_kernels_own_number_of_switches():
    need_root()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    pingpong = ("taskset", "-c", 0, WAITS, "pingpong", 20000)
    sf(
        "record",
        "-e",
        "offcpu",
        "--filter",
        "duration > 1s",
        "-e",
        "cs",
        "--filter",
        "tid == 1",
        "--",
        *pingpong,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    switches = after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw
    # A round trip on one CPU takes two switches, but the last of each thread's is its exit.
    assert 39990 <= sum(counts("offcpu")) <= switches
    assert sum(counts("offcpu")) == pytest.approx(sum(counts("cs")), abs=10)


def test_a_thread_that_never_wakes_appears_with_its_stack(box):
    box.sh(
        f"""d=$(mktemp -d); mkfifo $d/out; {TASKS} hang >$d/out & read -r ready <$d/out; rm -r $d
        until grep -q nanosleep /proc/$!/wchan /proc/$!/stack; do :; done
        trace-cmd sample-filter record --off-cpu -p $! -- sleep 0.3; kill $!"""
    )
    (wait,) = script(kind="offcpu")
    assert (wait["cut"], wait["state"], wait["sym"]) == ("both", "S", "hang_here")
    assert wait["duration"] >= 300 * MS and wait["runnable"] == 0 and "waker" not in wait
    assert any("nanosleep" in name for name in functions(wait) if name)
    assert "main" in functions(wait) or "__libc_start_call_main" in functions(wait)


def test_a_wait_that_began_earlier_is_cut_at_the_start():
    need_root()
    with started(TASKS, "crowd", 2) as crowd:
        crowd.stdout.readline()
        wake = f"echo >/proc/{crowd.pid}/fd/0; cat /proc/self/fd/{crowd.stdout.fileno()}"
        sf(
            "record",
            "--off-cpu",
            "-p",
            crowd.pid,
            "--",
            "sh",
            "-c",
            wake,
            pass_fds=[crowd.stdout.fileno()],
        )
    cut = [wait for wait in script(kind="offcpu") if wait.get("cut") == "start"]
    assert len({wait["tid"] for wait in cut}) == len(cut) >= 1
    assert len({wait["start"] // MS for wait in cut}) <= 2


def test_the_victim_names_the_main_thread_as_its_waker(box):
    victim = ("--filter", "comm == victim && state == S")
    box.sf("record", "-e", "offcpu", *victim, "--waker-stack", "--", workload("lock"))
    wait = max(script(kind="offcpu"), key=lambda each: each["duration"])
    waker = wait["waker"]
    assert (waker["pid"], waker["tid"], waker["comm"]) == (wait["pid"], wait["pid"], "lock")
    assert "futex_wake" in functions(waker)


def test_a_vfork_parent_is_in_state_d(box):
    box.sf(
        "record", "-e", "offcpu", "--filter", "state == D && duration > 90ms", "--", TASKS, "vfork"
    )
    waits = [wait for wait in script(kind="offcpu") if "kernel_clone" in functions(wait)]
    assert [wait["state"] for wait in waits] == ["D"]


def test_twenty_thousand_distinct_stacks_are_all_there():
    need_root()
    sf("record", "--off-cpu", "--", TASKS, "stacks", 20000)
    paths = {
        tuple(name for name in functions(wait) if name in ("left", "right"))
        for wait in script(kind="offcpu")
        if "leaf" in functions(wait)
    }
    assert len(paths) == 20000 and counts("offcpu")[2] == 0


def test_all_cpus_never_show_the_idle_task(guest):
    guest.sf("record", "-a", "--off-cpu", "--", WAITS, "sleep", 3, 50)
    records = script(kind="offcpu")
    assert len(waits_in("long_wait", records)) == 3
    about = json.loads(sf("report", "--stat", "--json").stdout)
    assert all(about["start"] <= wait["start"] and wait["time"] <= about["end"] for wait in records)
    assert all(wait["tid"] and not wait["comm"].startswith("swapper") for wait in records)
    assert ("kthreadd", "both") in {(wait["comm"], wait.get("cut")) for wait in records}


def test_some_cpus_and_a_cgroup(guest):
    group = "/sys/fs/cgroup/waiting"
    inside = (
        f"echo 0 >{group}/cgroup.procs; "
        f"taskset -c 0 {WAITS} sleep 1 50; taskset -c 1 {WAITS} sleep 2 50"
    )
    guest.run("mkdir", group)
    command = ("sh", "-c", f"taskset -c 1 {WAITS} sleep 4 50; ({inside})")
    guest.sf("record", "--off-cpu", "-G", "waiting", "-C", 1, "--", *command)
    guest.run("rmdir", group)
    records = script(kind="offcpu")
    assert len(waits_in("long_wait", records)) == 2
    assert {wait["cpu"] for wait in records} == {1}


def test_ids_in_a_pid_namespace_are_the_users(box):
    """The recorder is 1 and the command 2. Eight idle threads follow, and then the victim.

    The recorder's own threads take up to three ids at any time.
    """
    events = (
        "-e",
        "offcpu",
        "--filter",
        "tid in {11, 12, 13, 14} && comm == victim && state == S",
        "--trace",
        "sched:sched_process_fork",
    )
    record = ("trace-cmd", "sample-filter", "record", *events, "--", workload("lock"))
    box.run("unshare", "-pf", "--mount-proc", *record)
    wait = max(script(kind="offcpu"), key=lambda each: each["duration"])
    forks = [(fork["tid"], fork["fields"]["child_pid"]) for fork in script(kind="trace")]
    assert len(forks) == 9 and set(forks) <= {(2, child) for child in range(3, 15)}
    assert (wait["pid"], wait["tid"], wait["waker"]["tid"]) == (2, forks[-1][1], 2)


def test_a_timer_is_no_task_though_it_interrupts_one(box):
    busy = "taskset -c 0 sh -c 'while :; do :; done' & taskset -c 0 $0 sleep 5 40; kill $!"
    box.sf("record", "-e", "offcpu", "--", "sh", "-c", busy, WAITS)
    waits = waits_in("long_wait", script(kind="offcpu"))
    assert {wait["waker"]["comm"] for wait in waits} == {"<interrupt>"}
