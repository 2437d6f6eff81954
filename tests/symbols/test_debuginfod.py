"""Files come from a debuginfod on loopback, and a recording does not suffer from a slow one."""

import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from recordings import wait_until
from support import FAULT_RANGE, need_program, need_root, run, stat
from symbols.programs import RECORDERS, build, functions, line_of, record, touches


def build_id(path):
    return run("readelf", "-n", path).stdout.split("Build ID: ")[1].split()[0]


def point_at(monkeypatch, port):
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("cache").resolve()))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def app():
    """A stripped program, which is linked with a library that it never calls."""
    need_root()
    build("named.c", "served/libidle.so", "-shared", "-fPIC", "-nostartfiles")
    run("strip", "served/libidle.so", "-o", "libidle.so")
    flags = ("-Wl,--no-as-needed", "-L.", "-lidle", f"-Wl,-rpath,{Path.cwd()}")
    run("strip", build("named.c", "served/app", *flags), "-o", "app")
    return "./app"


@pytest.fixture
def server(app, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [need_program("debuginfod"), "-F", "-d", ":memory:", "-p", str(port), "served"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has_indexed():
        try:
            return direct.open(f"http://127.0.0.1:{port}/buildid/{build_id(app)}/debuginfo").read()
        except OSError:
            return False

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(has_indexed)
            point_at(monkeypatch, port)
            yield
        finally:
            process.kill()


@pytest.fixture
def silent_server(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        point_at(monkeypatch, listener.getsockname()[1])
        yield listener


@pytest.mark.parametrize("recorder", RECORDERS)
def test_names_and_lines_come_from_the_server(app, server, recorder):
    record(recorder, app, options=("--call-graph", "dwarf"))
    found = {(s["sym"], s["line"], s["stack"][-1]["sym"]) for s in touches()}
    assert found == {("hidden", line_of("touch.h", "store"), "_start")}


def test_a_file_without_samples_is_not_asked_for(app, server):
    text = f"{FAULT_RANGE} && (stack == hidden || sym == nowhere)"
    record("record", app, options=("-g", "--filter", text))
    assert functions() == {"hidden": 5}
    assert build_id(app) in os.listdir("cache") and build_id("libidle.so") not in os.listdir(
        "cache"
    )


def test_a_binary_that_is_gone_is_fetched(app, server):
    record("perf", app, options=("--no-buildid-cache", "--buildid-mmap"))
    os.unlink(app)
    assert functions() == {"hidden": 5}


def test_nothing_is_asked_without_the_variable(app, silent_server, monkeypatch):
    monkeypatch.delenv("DEBUGINFOD_URLS")
    record("record", app)
    silent_server.setblocking(False)
    with pytest.raises(BlockingIOError):
        silent_server.accept()
    assert functions() == {None: 5}


def test_a_silent_server_is_given_up_and_nothing_is_lost(app, silent_server):
    done = record("record", app)
    assert "debuginfod: fetching for" in done.stderr and "too slow" in done.stderr
    assert functions() == {None: 5} and not stat("-i", "recording")["page-faults"]["lost"]


def test_a_server_that_is_down_gets_one_warning(app, silent_server):
    silent_server.close()
    assert record("record", app).stderr.count("debuginfod failed") == 1
