"""-p and -u take the tasks that users mean, or say which they leave out."""

import os
import signal
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, RECORD, TASKS, counts, quoted, recorder, started
from support import need_root, script, sf

KNOWN = quoted(KNOWN_FAULTS)
USER = 4321
AS_USER = f"setpriv --reuid {USER} --regid {USER} --clear-groups"


@pytest.fixture
def family():
    """A shell with a child and a grandchild, whose 2 and 3 threads fault once each when told."""
    need_root()
    for name in "ab":
        os.mkfifo(name)
    steps = f"{TASKS} crowd 2 <>a & sh -c '{TASKS} crowd 3 <>b; :' & wait"
    with started("sh", "-c", steps) as shell:
        assert shell.stdout.readline() and shell.stdout.readline()
        yield shell
        os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.parametrize("options, kept", [((), 0), (("--descendants",), 5)])
def test_children_that_exist_already_are_counted_or_recorded(family, options, kept):
    with recorder(*KNOWN_FAULTS, "-p", family.pid, *options) as process:
        told = ""
        while "Ctrl-C" not in told:
            told += process.stderr.readline() or pytest.fail(told)
        for name in "ab":
            Path(name).write_text("\n")
        assert process.wait(60) == 0
    assert counts()[0] == kept
    assert ("leaves out 3 child processes" in told and "--descendants" in told) == (not options)


def test_the_recorder_is_no_child_of_its_target():
    need_root()
    with started("sh", "-c", f"{RECORD} {KNOWN} -p $$ -- true; :") as shell:
        assert "wrote" in (told := shell.stderr.read()) and "leaves out" not in told


@pytest.fixture
def programs(guest):
    """Copies that another user may run."""
    guest.sh(f"cp {FAULTS} {TASKS} /tmp")
    yield
    guest.sh("rm /tmp/faults /tmp/tasks")


def test_a_users_later_processes_are_followed_and_no_others(guest, programs):
    steps = f"/tmp/faults 7; {AS_USER} /tmp/faults 20 1 0 2; {AS_USER} sleep 0.2"
    guest.sf("record", "-u", USER, *KNOWN_FAULTS, "-e", "offcpu", "sh", "-c", steps)
    assert counts()[::2] == (40, 0)
    assert {record["sym"] for record in script(kind="sample")} == {"touch"}
    waits = script(kind="offcpu")
    assert {wait["uid"] for wait in waits} == {USER}
    assert any(wait["comm"] == "sleep" and wait["duration"] > 10**8 for wait in waits)


def test_an_event_that_cannot_follow_a_user_says_so(guest, programs):
    record = f"{RECORD} -u {USER} -e sched:sched_switch -- true"
    assert "cannot follow later ones" in guest.sh(record, status=1).stderr
    done = guest.sh(
        f"cd $(mktemp -d); mkfifo up; {AS_USER} /tmp/tasks hang >up & read l <up; {record}; kill $!"
    )
    assert f"sched:sched_switch follows only the processes that {USER} has now" in done.stderr


def test_five_thousand_threads_need_few_descriptors(guest):
    """Another process faults in the same range meanwhile."""
    done = guest.sh(
        f"""d=$(mktemp -d); mkfifo $d/go $d/up
        {TASKS} crowd 5000 <>$d/go >$d/up & exec 3<$d/up; read l <&3
        prlimit --nofile=200:200 --memlock=unlimited setpriv --bounding-set -sys_resource \
                {RECORD} {KNOWN} -p $! -- \\
            sh -c "{FAULTS} 9; echo >$d/go; cat <&3"; rm -r $d""",
        timeout=900,
    )
    assert counts()[::2] == (5000, 0) and "warning" not in done.stderr
    samples = script(kind="sample")
    assert len({sample["tid"] for sample in samples}) == 5000
    assert {sample["comm"] for sample in samples} == {"tasks"} and all("sym" in s for s in samples)


def test_thousands_of_threads_under_a_low_soft_limit():
    need_root()
    with started(TASKS, "crowd", 1000) as crowd:
        crowd.stdout.readline()
        options = (*KNOWN_FAULTS, "--off-cpu", "-p", crowd.pid)
        if "each task and CPU" not in sf("record", "--dry-run", *options).stdout:
            pytest.skip("needs a machine with fewer CPUs")
        with started("prlimit", "--nofile=200:", *RECORD.split(), *options) as process:
            assert "Ctrl-C" in process.stderr.readline()
            crowd.communicate("\n")
            assert process.wait(120) == 0
    assert counts()[::2] == (1000, 0)
    assert len({wait["tid"] for wait in script(kind="offcpu")}) == 1001


def test_events_for_each_thread_that_do_not_fit_are_refused(guest):
    done = guest.sh(
        f"""cd $(mktemp -d); mkfifo go up; {TASKS} crowd 200 <>go >up & read l <up
        prlimit --nofile=200:200 setpriv --bounding-set -sys_resource \\
            {RECORD} -e sched:sched_switch -p $! -- true; echo status $?
        prlimit --nofile=200:200 {RECORD} -e sched:sched_switch -p $! -- true; kill $!"""
    )
    assert "ulimit -n" in done.stderr and "status 1" in done.stdout and "wrote" in done.stderr
