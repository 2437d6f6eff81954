"""What recording adds to each page fault of `faults 256 1000 20`, and what a whole run costs.

The workload is pinned to one CPU and prints the time of a fault in its fastest round. Every
variant runs once in each of several turns, and the added time is its lowest figure minus the lowest
of the workload alone. The floor is a program that only returns 0. perf gets a 16 MiB ring, so that
it loses nothing either.
"""

import os
import re
import sys
from pathlib import Path

from bench import PERF, best_costs, show
from support import TRACE_CMD, run, stat, workload

TURNS = 7
FAULTS = (workload("faults"), 256, 1000, 20)
PINNED = ("taskset", "-c", max(os.sched_getaffinity(0)))
EVENT = ("-e", "page-faults", "-c", 1, "-d")
DROP, KEEP = ("--filter", "addr < 4096"), ("--filter", "addr >= 4096")
OURS = (TRACE_CMD, "sample-filter", "record", "-q")
THEIRS = (PERF, "record", "-q", "--no-bpf-event", "-o", "perf.data")


def fault_time(*recorder):
    return float(re.search(r"best (\S+)", run(*recorder, *PINNED, *FAULTS).stdout)[1])


def measure_faults():
    cases = {"dropped": DROP, "dropped, -g": (*DROP, "-g"), "kept": KEEP, "kept, -g": (*KEEP, "-g")}
    variants = {"alone": (), "floor": (workload("floor"),)}
    for name, options in cases.items():
        variants["ours", name] = (*OURS, *EVENT, *options, "--")
        variants["perf", name] = (*THEIRS, "-m", "16M", *EVENT, *options, "--")
    variants["unfiltered"] = (*OURS, "-o", "unfiltered.dat", *EVENT, "--")
    times = {name: [] for name in variants}
    for _ in range(TURNS):
        for name, recorder in variants.items():
            times[name].append(fault_time(*recorder))
            if name[0] == "ours" and stat()["page-faults"]["lost"]:
                sys.exit(f"error: samples were lost in {name}")
    added = {name: min(found) - min(times["alone"]) for name, found in times.items()}
    for name, goal in zip(cases, (1, 1, 0.85, 0.5)):
        if name.startswith("dropped"):
            show(
                f"fault {name}, against the floor", added["ours", name], added["floor"], "ns", 1.15
            )
        show(f"fault {name}", added["ours", name], added["perf", name], "ns", goal)
    show("fault kept, without a filter", added["unfiltered"], added["perf", "kept"], "ns", 0.85)
    sizes = (Path(name).stat().st_size / 2**20 for name in ("trace.dat", "perf.data"))
    show("file size, kept, -g", *sizes, "MB", 0.5)


def measure_start():
    for name, options in (("dropped", DROP), ("kept", KEEP)):
        commands = ((*recorder, *EVENT, *options, "true") for recorder in (OURS, THEIRS))
        ours, theirs = best_costs(*commands, rounds=TURNS)
        show(
            f"whole run on true, samples {name}",
            ours.seconds * 1e3,
            theirs.seconds * 1e3,
            "ms",
            0.2,
        )


def measure():
    measure_faults()
    measure_start()
