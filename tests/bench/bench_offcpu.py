"""What recording waits adds to each context switch of `waits pingpong`, pinned to one CPU.

Ours keeps waits over 1 ms, with stacks and wakers; perf has no such filter. `perf record --off-cpu`
also samples its default event, so it runs a second time with only a dummy. The added time is the
lowest figure of several turns minus the lowest of the workload alone.
"""

import os
import re

from bench import PERF, show
from support import TRACE_CMD, run, workload

TURNS = 9
PINGPONG = ("taskset", "-c", max(os.sched_getaffinity(0)), workload("waits"), "pingpong", 100000)
OURS = (
    TRACE_CMD,
    "sample-filter",
    "record",
    "-g",
    "-e",
    "offcpu",
    "--filter",
    "duration > 1ms",
    "--",
)
THEIRS = (PERF, "record", "--no-bpf-event", "-o", "perf.data", "-g", "--off-cpu")


def switch_time(*recorder):
    passes, ns = re.search(r"passes (\d+) ns (\d+)", run(*recorder, *PINGPONG).stdout).groups()
    return int(ns) / int(passes)


def measure():
    recorders = ((), OURS, (*THEIRS, "--"), (*THEIRS, "-e", "dummy", "--"))
    turns = [[switch_time(*recorder) for recorder in recorders] for _ in range(TURNS)]
    alone, ours, theirs, least = map(min, zip(*turns))
    show("context switch, off-CPU", ours - alone, theirs - alone, "ns", 0.75)
    show("  against perf without its default event", ours - alone, least - alone, "ns", 0.6)
