"""Every build passes the file tests, and reads what every other wrote. SF_MATRIX selects builds."""

import functools
import json
import os
import re

import pytest
from matrix.targets import TARGETS
from support import FAULT_RANGE, need_root, peer_perf, run, workload

pytestmark = pytest.mark.slow

NAMES = os.environ.get("SF_MATRIX", "").split()
SELECTED = [target for target in TARGETS if target.name in NAMES or not NAMES]
FILE_TESTS = """
    tests/base
    tests/filter/test-meaning.c
    tests/formatter
    tests/files/perfdata/test-perfdata.c
    tests/files/perfdata/test_ibs.py
    tests/pt/test_event_trace.py
    tests/files/tracedat/test_foreign.py
    tests/files/tracedat/test_promise.py
    tests/files/tracedat/test_round_trip.py
    tests/files/tracedat/test_stock_tools.py
""".split()
# What "faults 32 3" touches, in order.
ADDRESSES = [0x200000000000 + 4096 * page for page in range(32)] * 3


def each(name):
    return pytest.mark.parametrize(name, SELECTED, ids=lambda target: target.name)


@functools.cache
def built(target):
    target.build()
    return target


@pytest.fixture(scope="module")
def written_by(tmp_path_factory):
    """Gives a directory with a build's trace.dat: recorded if it can record, or else imported."""

    @functools.cache
    def write(target):
        need_root()
        directory = tmp_path_factory.mktemp(target.name)
        record = ("record", "-e", "page-faults", "-c1", "-d", "-g")
        command = (workload("faults"), 32, 3)
        if target.can_record:
            argv = (*record, "--filter", FAULT_RANGE, *command)
        else:
            run(peer_perf(), *record, "-No", "perf.data", *command, cwd=directory)
            argv = ("import", "perf.data", "--filter", FAULT_RANGE)
        built(target).trace_cmd("sample-filter", *argv, directory=directory)
        return directory

    return write


@each("target")
def test_builds_without_a_warning(target, tmp_path):
    done = built(target).trace_cmd("sample-filter", "export", "--help", directory=tmp_path)
    assert "--format" in done.stdout


@each("target")
def test_passes_the_file_tests(target):
    done = built(target).pytest("--tb=short", *FILE_TESTS)
    assert done.returncode == 0, done.stdout[-20000:]
    print(target.name, done.stdout.splitlines()[-1])


@each("writer")
@each("reader")
def test_reads_the_others_files(reader, writer, written_by):
    trace_cmd = functools.partial(built(reader).trace_cmd, directory=written_by(writer))
    samples = map(json.loads, trace_cmd("sample-filter", "script", "--json").stdout.splitlines())
    assert [(int(s["addr"], 16), s["comm"], s["sym"], s["stack"][0]["sym"]) for s in samples] == [
        (address, "worker", "touch", "touch") for address in ADDRESSES
    ]
    printed = re.findall(r"worker.*touch.*addr=(\w+)", trace_cmd("report").stdout)
    assert [int(address, 16) for address in printed] == ADDRESSES
