"""--stream, --live and the status line."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, RECORD, TASKS, WAITS, counts, files, quoted, recorder
from recordings import wait_for_file, wait_until
from support import need_program, need_root, rows, run, sf

KNOWN = quoted(KNOWN_FAULTS)


@pytest.fixture(autouse=True)
def root():
    need_root()


@pytest.mark.parametrize("style", [(), ("--json",)])
def test_a_stream_is_what_script_prints_of_the_file(box, style):
    events = ("-g", *KNOWN_FAULTS, "-e", "offcpu", "--trace", "syscalls:sys_enter_madvise")
    done = box.sf("record", "--stream", *style, "-o", "trace.dat", *events, FAULTS, 30, 3, 2)
    assert sorted(done.stdout.splitlines()) == sorted(sf("script", *style).stdout.splitlines())
    assert counts()[0] == 90 and "faults 90" in done.stderr


def test_a_stream_prints_while_the_command_runs_and_writes_no_file():
    with recorder(
        "--stream", "--json", *KNOWN_FAULTS, "sh", "-c", f"{FAULTS} 3; read -r line"
    ) as process:
        assert [json.loads(process.stdout.readline())["sym"] for _ in range(3)] == ["touch"] * 3
        assert not files()
        rest, summary = process.communicate("\n")
    assert not rest and "3 kept" in summary and "wrote" not in summary and not files()


def test_a_stream_keeps_its_names_when_the_frames_of_dead_processes_are_forgotten():
    """Every program has its code at other addresses, which makes over 8,192 frames."""
    steps = (
        f"for i in 1 2 3; do {FAULTS.with_name('churn')} exec 1500; sleep 0.6; {FAULTS} 1 1 2; done"
    )
    events = ("-g", "-e", "page-faults", "--filter", "stack == touch")
    done = sf("record", "--stream", "--json", "-o", "trace.dat", *events, "sh", "-c", steps)
    assert sorted(done.stdout.splitlines()) == sorted(sf("script", "--json").stdout.splitlines())
    assert counts("page-faults", "--filter", "sym == touch")[0] >= 4503


def test_a_reader_that_has_enough_ends_the_recording_and_the_file_is_written():
    command = f"sh -c 'until [ -e trace.dat ]; do {FAULTS} 100; done'"
    done = run(
        "sh", "-c", f"({RECORD} --stream -o trace.dat {KNOWN} {command}; echo $? >status) | head -1"
    )
    assert "touch" in done.stdout and Path("status").read_text() == "0\n" and counts()[0] > 0


def test_an_output_that_fails_is_an_error_and_spares_the_file():
    done = run(
        "sh", "-c", f"{RECORD} --stream -o trace.dat {KNOWN} {FAULTS} 5 >/dev/full", status=1
    )
    assert "standard output: No space" in done.stderr and counts()[0] == 5


@pytest.mark.parametrize(
    "live, report, command",
    [
        (("--live", *KNOWN_FAULTS), (), (TASKS, "drip", 1200)),
        (("--live", "--off-cpu"), ("--off-cpu",), (WAITS, "sleep", 6, 200)),
    ],
)
def test_off_a_terminal_tables_follow_each_other_and_the_last_is_the_reports(live, report, command):
    tables = sf("record", *live, "--json", "--sort", "comm,sym", "-o", "trace.dat", *command).stdout
    first, *_, last = (json.loads(table)["rows"] for table in re.findall(r"(?ms)^{.*?^]}$", tables))
    assert last == rows(*report, "--sort", "comm,sym") and first and first != last


def test_the_table_of_memory_is_the_reports():
    done = sf(
        "record",
        "--live=mem",
        "--sort",
        "mapping",
        "-d",
        "-o",
        "trace.dat",
        *KNOWN_FAULTS,
        FAULTS,
        9,
    )
    assert sf("report", "--mem", "--sort", "mapping").stdout in done.stdout


@pytest.mark.parametrize(
    "options, words",
    [
        ("--live --sort smy", "did you mean sym"),
        ("--live=off-cpu -e faults", "no waits"),
        ("--live=top", "samples, off-cpu or mem"),
        ("--live --stream", "one of them"),
        ("--stream -o -", "standard output cannot take both"),
        ("--stream --overwrite", "name it with -o"),
        ("--stream --sort sym", "needs --live"),
        ("--json", "needs --stream or --live"),
        ("--switch-output 10", "30s or 1h"),
        ("--switch-output=1X", "size such as"),
        ("--switch-output -o /dev/null", "several files"),
        ("--switch-output --overwrite", "one of them"),
        ("--switch-max-files 2", "needs --switch-output"),
        ("--overwrite --trigger-after 1s", "need --trigger"),
        ("--overwrite --trigger pid==1 --trigger-after 5", "a time such as"),
        ("--descendants", "needs -p"),
    ],
)
def test_what_cannot_work_is_refused_before_the_command_runs(options, words):
    done = sf("record", *options.split(), "--", "touch", "ran", status=None)
    assert done.returncode and words in done.stderr and not files()


class Terminal:
    """An interactive shell in a tmux server of the test's own."""

    def __init__(self):
        self.tmux = (need_program("tmux"), "-S", Path("tmux").absolute(), "-f", "/dev/null")
        self.ask("new-session", "-d", "-x", 100, "-y", 20, "env PS1=ready: bash --norc")
        self.wait_for("ready:")

    def ask(self, *argv):
        return run(*self.tmux, *argv).stdout

    def type(self, *keys):
        self.ask("send-keys", *keys)

    def text(self):
        return self.ask("capture-pane", "-p")

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, self.text(), re.M))

    def modes(self):
        """Whether it shows the alternate screen, shows the cursor, and wraps lines."""
        return self.ask("display", "-p", "#{alternate_on}#{cursor_flag}#{wrap_flag}").strip()

    def record(self, options):
        """Returns the recorder's pid. Its command ends with it."""
        steps = (
            f"echo $PPID >pid.new; mv pid.new pid; exec setpriv --pdeathsig KILL {TASKS} drip 60000"
        )
        Path("command").write_text(steps)
        Path("record").write_text(f"exec {RECORD} {options} {KNOWN} sh command")
        self.type("clear; echo earlier; sh record", "Enter")
        wait_for_file("pid")
        return int(Path("pid").read_text())


@pytest.fixture
def terminal():
    shell = Terminal()
    yield shell
    subprocess.run(list(map(str, (*shell.tmux, "kill-server"))), check=False)


def kept_on(text):
    return int(re.search(r"(\d+) kept", text)[1])


def test_on_a_terminal_the_table_is_redrawn_in_place_and_follows_a_resize(terminal):
    terminal.record("--live --sort addr,comm,sym,dso")
    terminal.wait_for(r"0x200000000000.* drip +tasks$")
    first = kept_on(terminal.text())
    wait_until(lambda: kept_on(terminal.text()) > first)
    assert terminal.text().count("percent") == 1 and "earlier" not in terminal.text()
    for width, height in ((30, 10), (120, 40)):
        terminal.ask("resize-window", "-x", width, "-y", height)
        wait_until(lambda: terminal.text().count("0x2") > height - 10)
        terminal.wait_for(r"\A0:00:\d\d ")
        assert ("drip" in terminal.text()) == (width > 30)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV])
def test_the_screen_comes_back_on_any_exit(terminal, number):
    pid = terminal.record("--live")
    terminal.wait_for(r"tasks +drip$")
    assert terminal.modes() == "100"
    os.kill(pid, number)
    wait_until(lambda: terminal.modes() == "011")
    terminal.wait_for("^earlier")
    if number in (signal.SIGINT, signal.SIGTERM):
        terminal.wait_for(r"tasks +drip\n+page-faults: \d+ kept")


def test_the_screen_is_given_back_while_the_recorder_is_suspended(terminal):
    terminal.record("--live")
    terminal.wait_for(r"tasks +drip$")
    terminal.type("C-z")
    terminal.wait_for("Stopped")
    assert terminal.modes() == "011"
    terminal.type("fg", "Enter")
    wait_until(lambda: terminal.modes() == "100")
    terminal.wait_for(r"tasks +drip$")


def test_the_status_line_counts_and_then_goes(terminal):
    terminal.record("")
    terminal.wait_for(r"recording 0:00:0\d  [1-9]\d* kept, \d+ filtered, 0 lost, [\d.]+ MB$")
    first = kept_on(terminal.text())
    wait_until(lambda: kept_on(terminal.text()) > first)
    terminal.type("C-c")
    terminal.wait_for("^wrote trace.dat$")
    assert "recording" not in terminal.text() and kept_on(terminal.text()) == counts()[0]
