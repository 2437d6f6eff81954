"""What a dropped span adds to a call of `serve`, and what a sample outside any span costs.

The workload is pinned to one CPU and prints the time of a call in its fastest round; the added time
is found as in bench_record.py. The peer is a bpftrace script that makes a histogram of the same
function's latency, with a return probe. Ours is measured with each kind of probe for a call's end.
"""

import re
import sys
from pathlib import Path

from bench import show
from bench_record import EVENT, OURS, PINNED, TURNS, fault_time
from support import need_program, rows, run, workload

SERVE = workload("serve")
CALLS = (SERVE, 5000, 20)
SPAN = ("--span", f"{SERVE}:answer", "--filter", "duration > 1s")
HISTOGRAM = f"""
    uprobe:{SERVE}:answer {{ @start[tid] = nsecs; }}
    uretprobe:{SERVE}:answer /@start[tid]/ {{
        @ns = hist(nsecs - @start[tid]);
        delete(@start[tid]);
    }}
"""


def call_time(*command):
    return float(re.search(r"best (\S+)", run(*PINNED, *command).stdout)[1])


def measure_calls():
    variants = {
        "alone": CALLS,
        "bpftrace": (need_program("bpftrace"), "-e", HISTOGRAM, "-c", " ".join(map(str, CALLS))),
        "a return probe": (*OURS, *SPAN, "--", *CALLS),
        "probes on its returns": (*OURS, *SPAN, "--", "env", *CALLS),
    }
    turns = [
        {name: call_time(*command) for name, command in variants.items()} for _ in range(TURNS)
    ]
    best = {name: min(turn[name] for turn in turns) for name in variants}
    for name in list(variants)[2:]:
        added = (best[which] - best["alone"] for which in (name, "bpftrace"))
        show(f"span dropped, with {name}", *added, "ns", 1)


def measure_outside():
    recorders = ((), (workload("floor"),), (*OURS, "-g", *EVENT, *SPAN, "--"))
    turns = [[fault_time(*recorder) for recorder in recorders] for _ in range(TURNS)]
    alone, floor, outside = map(min, zip(*turns))
    show("fault outside any span, -g, against the floor", outside - alone, floor - alone, "ns", 1.5)


def measure_size():
    sizes = []
    for calls in (1000000, 1000):
        run(*OURS, "-e", f"span:{SERVE}:answer", *SPAN[2:], SERVE, calls, 1)
        if rows("--span")[0]["samples"] != calls:
            sys.exit("error: the histogram lacks spans")
        sizes.append(Path("trace.dat").stat().st_size / 1024)
    show("file with a million dropped spans, against a thousand", *sizes, "KB", 2)


def measure():
    measure_calls()
    measure_outside()
    measure_size()
