"""Colour and the pager, on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios
from pathlib import Path

import pytest
from output.report import forge
from support import TRACE_CMD, need_root, rows, sf, stat, workload

RED = "\x1b[31m70.00%\x1b[m"


def on_terminal(*argv, lines=100, columns=120, verb="report", **variables):
    """What the report puts on a screen of so many lines."""
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "PAGER": "cat >paged"} | variables
    screen, tty = pty.openpty()
    termios.tcsetwinsize(tty, (lines, columns))
    command = [TRACE_CMD, "sample-filter", verb, *argv]
    shown = b""
    with subprocess.Popen(command, stdout=tty, env=environment) as process:
        os.close(tty)
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 65536):
                shown += chunk
    os.close(screen)
    assert process.returncode == 0
    return shown.decode().replace("\r\n", "\n")


@pytest.fixture(autouse=True)
def recording(own_directory):
    forge.service()


def test_colour_on_a_terminal_only():
    assert RED in on_terminal()
    assert RED in on_terminal(NO_COLOR="")
    assert RED in sf("report", "--color", "always").stdout
    plain = sf("report").stdout
    assert "\x1b" not in plain
    assert plain == on_terminal(NO_COLOR="1") == on_terminal(TERM="dumb")
    assert plain == on_terminal("--color", "never")


def test_only_a_report_longer_than_the_screen_is_paged():
    shown = on_terminal()
    assert on_terminal("--no-pager", lines=5) == on_terminal(lines=5, PAGER="") == shown
    assert on_terminal("--json", lines=5) == sf("report", "--json").stdout
    assert not Path("paged").exists()
    assert on_terminal(lines=5) == ""
    assert Path("paged").read_text() == shown


def test_a_missing_pager_loses_nothing():
    assert on_terminal(lines=5, PAGER="./no-such-pager") == on_terminal()


def test_quitting_the_pager_early_is_no_error():
    recording = forge.Recording()
    event = recording.samples("cycles")
    for number in range(5000):
        recording.add(event, f"function_{number}", period=1)
    assert on_terminal("-i", recording.write(), PAGER="head -n 1").count("\n") == 1


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        command = [TRACE_CMD, "sample-filter", "report"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "cannot write standard output" in done.stderr


def crowded():
    recording = forge.Recording()
    events = [recording.samples(name) for name in ("cycles", "instructions", "branches")]
    for event in events:
        for number in range(900):
            frame = (f"a_function_with_a_long_name_{number}", f"/lib/lib{'long' * 10}.so")
            recording.add(event, [frame], period=1 + number, comm="fifteen_letters")
    return recording.write()


def test_every_table_and_every_function_is_in_view():
    text = on_terminal("-i", crowded(), lines=40, columns=80, NO_COLOR="1")
    assert len(text.splitlines()) < 40 and max(map(len, text.splitlines())) <= 80
    assert text.count("a_function_with_a_long_name_899\n") == 3
    assert "more; -e branches shows all" in text
    assert on_terminal("-e", "branches", lines=40, PAGER="").count("a_function") == 900
    assert sf("report").stdout.count("long.so") == 2700


def test_one_event_and_the_first_rows():
    found = rows("-i", crowded(), "-e", "instructions", "--top", 2)
    assert [(row["event"], row["period"]) for row in found] == [
        ("instructions", 900),
        ("instructions", 899),
    ]
    text = sf("report", "-e", "cycles", "-e", "branches", "--top", 1).stdout
    assert text.count("and 899 more") == 2 and "instructions" not in text
    assert "no event 'cycle'" in sf("report", "-e", "cycle", status=2).stderr
    forge.service()
    assert list(stat("-e", "offcpu")) == ["offcpu"]
    assert len(rows("--off-cpu", "--top", 1)) == 1


def test_runs_of_one_program_differ_by_their_command_lines():
    need_root()
    tasks = workload("tasks")
    sf("record", "-e", "page-faults", "--", "sh", "-c", f"{tasks} drip 400; {tasks} drip 401; :")
    found = {row["cmdline"] for row in rows("--sort", "cmdline")}
    assert {f"{tasks} drip 400", f"{tasks} drip 401"} <= found
    assert rows("-i", forge.service(), "--sort", "cmdline")[0]["cmdline"] == "[app]"


def test_list_is_paged():
    assert on_terminal("fields", verb="list", lines=5) == ""
    assert Path("paged").read_text() == sf("list", "fields").stdout
