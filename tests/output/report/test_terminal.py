"""Colour and the pager, on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios
from pathlib import Path

import pytest
from output.report import forge
from support import TRACE_CMD, sf

RED = "\x1b[31m70.00%\x1b[m"


def on_terminal(*argv, lines=100, **variables):
    """What the report puts on a screen of so many lines."""
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", "PAGER": "cat >paged"} | variables
    screen, tty = pty.openpty()
    termios.tcsetwinsize(tty, (lines, 120))
    command = [TRACE_CMD, "sample-filter", "report", *argv]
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
