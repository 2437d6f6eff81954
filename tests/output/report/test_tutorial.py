"""Runs the tutorial's commands, and looks for the output that it shows."""

import json
import os
import re
from pathlib import Path

from output.export.databases import postgresql_server
from support import ROOT, TRACE_CMD, need_root, recording, run, sf, workload

TUTORIAL = (ROOT / "Documentation/trace-cmd-sample-filter-tutorial.7.txt").read_text()


def steps(title):
    """Each command of a section, with the lines shown under it."""
    section = re.search(rf"^{title}\n-+\n(.*?)\n\n[A-Z -]+\n-{{5,}}\n", TUTORIAL, re.M | re.S)[1]
    for block in re.findall(r"^----\n(.*?)^----$", section.replace("\\\n", ""), re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def without_figures(line):
    line = re.sub(r"0x[0-9a-f]+|(?<![a-z_])[\d.]+( [num]?s\b)?", "N", line)
    return " ".join(line.split())


def follow(title, **variables):
    """Returns what each command printed, with single spaces."""
    environment = os.environ | {"PATH": f"{TRACE_CMD.parent}:{os.environ['PATH']}"} | variables
    outputs = []
    for command, shown in steps(title):
        lines = run("sh", "-c", command, env=environment).stdout.splitlines()
        assert set(map(without_figures, shown)) <= set(map(without_figures, lines)), (
            command,
            lines,
        )
        outputs.append("\n".join(" ".join(line.split()) for line in lines))
    return outputs


def test_a_page_fault_storm():
    need_root()
    Path("calls").symlink_to(workload("calls"))
    _, callers, line, pages = follow("A PAGE-FAULT STORM")
    assert "60.00% 60.00% 6000 6000 scan\n40.00% |- parse" in callers
    assert re.search(r"4000 4000 (calls.c:\d+)", line)[1] in TUTORIAL
    assert pages.count("anon") == 256


def test_a_lock_wait():
    need_root()
    Path("lock").symlink_to(workload("lock"))
    _, everyone, busy, _ = follow("A LOCK WAIT")
    assert "idle" in everyone and "idle_loop+" not in busy
    assert re.search(r"victim lock (\d+)/\1\n(.+\n)+take_lock", busy)
    assert "take_lock" in Path("lock.html").read_text()


def test_the_slowest_transactions():
    need_root()
    with postgresql_server() as (_, address):
        home = re.match(r"host=(\S+)", address)[1]
        server = {"PGDATA": f"{home}/data", "PGHOST": home, "PGUSER": "tester"}
        *_, waker, sleeper = follow("THE SLOWEST TRANSACTIONS", **server, PGDATABASE="postgres")
    assert re.search(r"postgres \d+/\d+", waker)[0] == re.search(r"postgres \d+/\d+", sleeper)[0]
    # A session that has waited for the row before waits in heap_lock_tuple, not in heap_update.
    first = json.loads(sf("report", "--span", "--json").stdout)["causes"][0]
    assert "ProcSleep" in {frame.get("sym") for frame in first["stack"]}


def test_cache_misses_from_an_imported_file():
    recording("pebs-skx-ldlat-wstruct").rename("perf.data")
    title = "CACHE MISSES FROM AN IMPORTED FILE"
    for output, (_, shown) in zip(follow(title), steps(title)):
        assert all(" ".join(line.split()) in output for line in shown)
