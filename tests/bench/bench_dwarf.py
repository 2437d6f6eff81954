"""Recordings with --call-graph dwarf, beside perf's.

Both tools sample every page fault of `faults 64 100 20`, whose stacks are 20 calls deep, and copy
8 KiB of stack each time. Either may lose samples at that rate, so each file's size is divided by
the samples in it. The second line is the time to unwind perf's file and print every stack.
"""

import os
import re

from bench import PERF, best_costs, show
from support import TRACE_CMD, run, sf, stat, workload

OPTIONS = ["-e", "page-faults", "-c", "1", "-m", "4096", "--call-graph", "dwarf,8192"]


def measure():
    command = ["--", workload("faults"), "64", "100", "20"]
    sf("record", *OPTIONS, *command)
    run(
        PERF,
        "record",
        "--no-bpf-event",
        "--no-buildid-cache",
        "-o",
        "perf.data",
        *OPTIONS,
        *command
    )
    ours = os.path.getsize("trace.dat") / stat()["page-faults"]["kept"]
    samples = re.search(
        r"SAMPLE events: +(\d+)", run(PERF, "report", "-i", "perf.data", "--stats").stdout
    )[1]
    theirs = os.path.getsize("perf.data") / int(samples)
    show("dwarf: file size for each sample", ours, theirs, "B", 1 / 20)

    ours, theirs = best_costs(
        [TRACE_CMD, "sample-filter", "script", "-i", "perf.data", "--no-inline"],
        [PERF, "script", "-i", "perf.data", "--no-inline"],
    )
    show("dwarf: script of a perf.data", ours.seconds, theirs.seconds, "s", 1 / 5)
