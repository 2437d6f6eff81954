"""How record starts, ends and refuses. Most of it needs no privilege."""

import os
import signal
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, NEXT_TICK, TASKS, counts, recorder, started
from recordings import wait_for_file
from support import FAULT_RANGE, TRACE_CMD, need_root, run, script, sf

REFUSED = [
    (("-e", "page-fualts"), 2, "page-faults"),
    (("-e", "page-faults", "--filter", "mem_op == load"), 2, "mem_op"),
    (("-e", "page-faults", "--filter", "addr =="), 2, "^"),
    (("--filter", "addr == 1", "-e", "page-faults", "-e", "cpu-clock"), 2, "cpu-clock"),
    (("-e", "page-faults", "-c", "0"), 2, "-c needs"),
    (("-c", "1", "-F", "1"), 2, "-c and -F"),
    (("-b",), 2, "--branch-any"),
    (("--switch-output-event=x",), 2, "--overwrite"),
    (("--overwite",), 2, "did you mean --overwrite"),
    (("--call-graph", "lbr"), 2, "fp, dwarf"),
    (("-m", "12Q"), 2, "512K"),
    (("--trigger", "pid == 1"), 2, "--overwrite"),
    (("--overwrite", "-e", "cs", "--trigger", "duration > 1s"), 2, "duration"),
    (("--trace-filter", "x"), 2, "must follow"),
    (("-a", "-p", "1"), 2, "-p"),
    (("-u", "0", "-u", "1"), 2, "-u is given twice"),
    (("--overwrite", "--trigger", "pid == 1", "--trigger", "pid == 2"), 2, "given twice"),
    (("-G", "no-such-cgroup"), None, "cgroup"),
]
REFUSED_WHEN_OPENING = [
    (("-o", "missing/trace.dat"), 1, "missing/trace.dat: No such file or directory; choose"),
    (("-o", "."), 1, "Is a directory"),
    (("-p", "2147483646"), 1, "no task 2147483646"),
    (("-p", "one"), 2, "commas"),
    (("-C", "8000"), 2, "no CPU 8000"),
    (("-u", "no-such-user"), 2, "no-such-user"),
    (("-e", "sched:sched_switch", "--filter", "uid == 0"), 2, "-u USER"),
]


def assert_refused(options, status, words):
    Path("trace.dat").write_text("earlier")
    done = sf("record", *options, "--", "touch", "ran", status=status)
    assert done.returncode and words in done.stderr and not done.stdout
    assert [path.name for path in Path().iterdir()] == ["trace.dat"]
    assert Path("trace.dat").read_text() == "earlier"


@pytest.mark.parametrize("options, status, words", REFUSED)
def test_bad_usage_changes_nothing(options, status, words):
    assert_refused(options, status, words)


@pytest.mark.parametrize("options, status, words", REFUSED_WHEN_OPENING)
def test_a_bad_target_or_output_changes_nothing(options, status, words):
    need_root()
    assert_refused(options, status, words)


@pytest.mark.parametrize("program", ["no-such-program", "./trace.dat", "./bad-interpreter"])
def test_a_command_that_cannot_run_leaves_the_old_file(program):
    need_root()
    Path("trace.dat").write_text("earlier")
    Path("bad-interpreter").write_text("#!/no/such/shell\n")
    Path("bad-interpreter").chmod(0o755)
    assert program in sf("record", "--", program, status=1).stderr
    assert Path("trace.dat").read_text() == "earlier" and len(list(Path().iterdir())) == 2


def test_a_dry_run_says_where_each_term_runs():
    terms = "addr >= 4096 && sym == touch"
    plan = sf("record", "--dry-run", "-ag", "-e", "page-faults", "--filter", terms).stdout
    lines = [" ".join(line.split()) for line in plan.splitlines()]
    assert "attr type=1 config=0x2 period=1" in lines and "sample_type ADDR" in lines
    assert "in the kernel addr >= 0x1000" in lines and "opened for each CPU" in lines
    assert any(line.startswith("in user space sym ==") for line in lines)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command, status", [("exit 0", 0), ("exit 42", 42), ("kill -9 $$", 137)])
def test_the_exit_status_is_the_commands(command, status):
    need_root()
    sf(*KNOWN_FAULTS, "-PTzN", "--sample-cpu", "sh", "-c", f"{FAULTS} 3; {command}", status=status)
    assert counts()[0] == 3


def test_the_command_gets_our_environment_signals_limits_and_descriptors():
    need_root()
    show = (
        "env | grep -v ^_=; grep -E 'Sig(Blk|Ign)' /proc/self/status; "
        "ulimit -n; nice; ls /proc/self/fd"
    )
    record = (TRACE_CMD, "sample-filter", "record", "-q", *KNOWN_FAULTS, "--off-cpu", "--")
    limited = ("prlimit", "--nofile=300:")
    assert run(*limited, *record, "sh", "-c", show).stdout == run(*limited, "sh", "-c", show).stdout


@pytest.mark.parametrize("whole_group, status", [(True, 130), (False, 0)])
def test_ctrl_c_ends_the_recording_well(whole_group, status):
    need_root()
    command = f"{FAULTS} 9; touch running; exec {TASKS} hang"
    default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with recorder(*KNOWN_FAULTS, "--", "sh", "-c", command, **default) as process:
        while process.stdout.readline() != "ready\n":
            pass
        (os.killpg if whole_group else os.kill)(process.pid, signal.SIGINT)
        assert process.wait(60) == status
    assert counts()[0] == 9


def test_a_recording_of_a_process_ends_with_it():
    need_root()
    with started(TASKS, "crowd", 5) as crowd:
        crowd.stdout.readline()
        with recorder(*KNOWN_FAULTS, "-p", crowd.pid) as process:
            assert "Ctrl-C" in process.stderr.readline()
            crowd.communicate("\n")
            assert process.wait(60) == 0
    assert counts()[0] == 5


def test_the_processes_of_a_repeated_p_add_up():
    need_root()
    with started(TASKS, "crowd", 2) as first, started(TASKS, "crowd", 3) as second:
        assert first.stdout.readline() and second.stdout.readline()
        with recorder(*KNOWN_FAULTS, "-p", first.pid, "-p", second.pid) as process:
            assert "Ctrl-C" in process.stderr.readline()
            first.communicate("\n")
            second.communicate("\n")
            assert process.wait(60) == 0
    assert counts()[0] == 5


def test_a_delay_leaves_out_the_beginning():
    need_root()
    steps = f"{FAULTS} 3; sleep 1.5; {NEXT_TICK}; {FAULTS} 4"
    sf("record", "-D", 1500, *KNOWN_FAULTS, "--", "sh", "-c", steps)
    assert [record["sym"] for record in script(kind="sample")] == ["touch"] * 4


def test_max_size_ends_the_recording_and_not_the_command():
    need_root()
    command = f"while [ ! -e trace.dat ]; do {FAULTS} 1000 5; done; touch done"
    done = sf("record", "--max-size", "1M", *KNOWN_FAULTS, "--", "sh", "-c", command)
    wait_for_file("done")
    assert "--max-size" in done.stderr and 10000 < counts()[0] < 200000


def test_elapsed_counts_from_the_start():
    need_root()
    late = ("-e", "page-faults", "--filter", f"{FAULT_RANGE} && elapsed > 1500ms")
    sf("record", *late, "--", "sh", "-c", f"{FAULTS} 3; sleep 1.5; {FAULTS} 4")
    assert counts()[0] == 4


def test_memory_stays_flat():
    need_root()
    peak = ("/usr/bin/time", "-o", "peak", "-f", "%M", TRACE_CMD, "sample-filter", "record")
    sizes = []
    for rounds in (300, 2300):
        # Each CPU that is used costs some memory.
        command = f"taskset -c 0 {FAULTS} 1000 {rounds} 5"
        run(*peak, "-m", "1M", "-g", *KNOWN_FAULTS, "--", "sh", "-c", command)
        sizes.append(int(Path("peak").read_text()))
    # The backlog grows by up to 16 MiB while the worker is behind. A sample has over 100 bytes.
    assert sizes[1] < sizes[0] + 24 * 1024
