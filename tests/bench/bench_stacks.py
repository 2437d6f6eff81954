"""What whole stacks and filters on code add to each page fault of `deep`, which has 25 frames.

Ours runs on the build without frame pointers, and perf on the one with them. The workload is pinned
to one CPU and prints the time of a fault in its fastest round. Every variant runs once in each of
several turns, and the added time is its lowest figure minus the lowest of the workload alone. The
floor is a program that only returns 0. The recorder's CPU time is that of all its threads, less
that of a run a tenth as long, so that reading the debug files does not count.
"""

import os
import re
import sys

from bench import PERF, show
from bench_long import watch
from support import TRACE_CMD, run, stat, workload

TURNS = 7
ROUNDS = 2000
PINNED = ("taskset", "-c", max(os.sched_getaffinity(0)))
EVENT = ("-e", "page-faults", "-c", 1, "-g")
OURS = (TRACE_CMD, "sample-filter", "record", "-q", *EVENT)
THEIRS = (PERF, "record", "-q", "--no-bpf-event", "-o", "perf.data", "-m", "16M", *EVENT, "--")
DROPS = {
    "stack": "stack == never_called",
    "sym": "sym == never_called",
    "dso": "dso == libm.so.6",
    "mapping": "mapping == stack",
    "mapping == heap": "mapping == heap",
}


def fault_time(recorder, program="deep"):
    done = run(*recorder, *PINNED, workload(program), ROUNDS)
    if TRACE_CMD in recorder and stat()["page-faults"]["lost"]:
        sys.exit(f"error: samples were lost by {recorder}")
    return float(re.search(r"best (\S+)", done.stdout)[1])


def measure_faults():
    variants = {"alone": ((),), "floor": ((workload("floor"),),), "perf": (THEIRS, "deep-fp")}
    variants["kept"] = ((*OURS, "--"),)
    variants.update({name: ((*OURS, "--filter", text, "--"),) for name, text in DROPS.items()})
    turns = [[fault_time(*variant) for variant in variants.values()] for _ in range(TURNS)]
    best = dict(zip(variants, map(min, zip(*turns))))
    added = {name: time - best["alone"] for name, time in best.items()}
    show("fault kept, with a whole stack", added["kept"], added["perf"], "ns", 0.5)
    show("fault dropped by stack", added["stack"], added["perf"], "ns", 0.3)
    for name in list(DROPS)[1:]:
        show(f"fault dropped by {name}, against the floor", added[name], added["floor"], "ns", 1.5)


def measure_recorder():
    command = " ".join(map(str, (*PINNED, workload("deep"))))
    short, long = (
        min(watch(OURS, f"{command} {rounds}").cpu for _ in range(3)) for rounds in (800, 8000)
    )
    each = (long - short) * 1e9 / (7200 * 256)
    show("recorder's CPU for a kept stack, against 1,500 ns", each, 1500, "ns", 1)


def measure():
    measure_faults()
    measure_recorder()
