"""report --diff, --annotate and --timeline, and the size of a flame graph.

The inputs are perf.data files of a million page faults each, from `calls maze`, with stacks.
Both tools read the same files and print to /dev/null, and each figure is the best of three runs.
The function that is annotated is the one with the most samples. That line uses the perf on the
PATH, since `perf annotate` of 6.12 crashes on this workload. The timeline is compared with our own
report on the file, and on its import.
"""

from pathlib import Path

from bench import PERF, best_costs, show
from bench_report import MILLION, record
from support import TRACE_CMD, rows, sf, workload

REPORT = [TRACE_CMD, "sample-filter", "report", "-i"]
MAZE = (workload("calls"), "maze", MILLION)


def compare(name, ours, peer, goal):
    show(name, *(cost.seconds for cost in best_costs(ours, peer)), "s", goal)


def annotate(ring):
    path = record("c.data", MILLION * 0.99, *MAZE, perf="perf", ring=ring)
    hot = rows("-i", path, "--top", 1)[0]["sym"]
    peer = ["perf", "annotate", "--stdio", "-i", path, hot]
    compare(f"report --annotate, rings of {ring}", [*REPORT, path, "--annotate", hot], peer, 1 / 3)


def measure():
    old, new = (record(path, MILLION, *MAZE) for path in ("a.data", "b.data"))
    compare("report --diff", [*REPORT, new, "--diff", old], [PERF, "diff", old, new], 1 / 3)
    annotate("2M")
    annotate("64M")
    sf("import", new)
    for path in (new, "trace.dat"):
        name = f"report --timeline of {path}, against report"
        compare(name, [*REPORT, path, "--timeline"], [*REPORT, path], 1)
    sf("export", "-o", "page.html")
    show("the flame graph, against its limit", Path("page.html").stat().st_size / 1e6, 10, "MB", 1)
