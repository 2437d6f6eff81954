"""Paths, ways to run the product, and reasons to skip, for every test."""

import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SF_BUILD", ROOT / "build"))
SHARED = Path(os.environ.get("SF_SHARED", ROOT.parent / "shared"))
TRACE_CMD = BUILD / "bin" / "trace-cmd"

# The faults of the workload "faults" that have a known answer.
FAULT_RANGE = "addr in 0x200000000000..0x210000000000"


def run(*argv, status=0, **options):
    """Runs a program and checks its exit status, unless that is None."""
    options.setdefault("timeout", 300)
    options.setdefault("encoding", "utf-8")
    done = subprocess.run([str(word) for word in argv], capture_output=True, **options)
    assert status is None or done.returncode == status, (done.returncode, done.stderr)
    return done


def sf(*argv, **options):
    return run(TRACE_CMD, "sample-filter", *argv, **options)


def script(*argv, kind=None):
    """The records that script --json prints, or those of one kind."""
    records = map(json.loads, sf("script", "--json", *argv).stdout.split("\n")[:-1])
    return [record for record in records if kind in (None, record["kind"])]


def stat(*argv):
    """The events of report --stat --json, by name."""
    events = json.loads(sf("report", "--stat", "--json", *argv).stdout)["events"]
    return {event["name"]: event for event in events}


def rows(*argv):
    return json.loads(sf("report", "--json", *argv).stdout)["rows"]


def workload(name):
    return BUILD / "tests" / "workloads" / name


def need_root():
    if os.geteuid():
        pytest.skip("needs root")


def need_program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def shared(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}")
    return path


def recording(name):
    """Unpacks one of the real recordings into the test's directory."""
    path = Path(f"{name}.data").resolve()
    path.write_bytes(lzma.decompress(shared(f"recordings/{name}.data.xz").read_bytes()))
    return path


def peer_perf():
    """A perf that has BPF filters and --off-cpu."""
    return os.environ.get("PERF") or pytest.skip("needs PERF, a perf with BPF filters")
