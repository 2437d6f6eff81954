"""report and folded stacks against perf, and how their time grows.

The input is a perf.data of a million page faults with stacks, from `calls maze`: up to 20,000
different stacks of 8 to 23 frames. Both tools read that same file and resolve its symbols, and all
output is thrown away. Ours runs three times and its best run counts; perf, which takes far longer,
runs once. `perf report --stdio` prints call trees, so ours is asked for them too. `faults`, whose
million samples share one stack, is the case that suits perf best.

For the growth, a tenth of the samples is recorded in the same way.
"""

from bench import PERF, best_costs, cost_of, show
from support import TRACE_CMD, run, stat, workload

MILLION = 1_000_000
REPORT = [TRACE_CMD, "sample-filter", "report", "--children", "--callers", "-i"]
FOLDED = [TRACE_CMD, "sample-filter", "export", "--format", "folded", "-i"]


def record(path, samples, *command, perf=PERF, ring="64M"):
    options = f"-N --no-bpf-event -m {ring} -e page-faults -c 1 -g".split()
    run(perf, "record", *options, "-o", path, *command)
    kept = sum(event["kept"] for event in stat("-i", path).values())
    assert samples <= kept < samples * 1.03, kept
    return path


def against_perf(name, data):
    report, folded = best_costs([*REPORT, data], [*FOLDED, data])
    peer = cost_of(PERF, "report", "--stdio", "-i", data)
    show(f"report, {name}: time", report.seconds, peer.seconds, "s", 1 / 3)
    show(f"report, {name}: memory", report.megabytes, peer.megabytes, "MB", 1 / 2)
    peer = cost_of(PERF, "script", "-i", data)
    show(f"folded, {name}, against perf script", folded.seconds, peer.seconds, "s", 1 / 10)


def measure():
    against_perf(
        "one stack", record("one.data", MILLION, workload("faults"), 250, MILLION // 250, 20)
    )
    large = record("large.data", MILLION, workload("calls"), "maze", MILLION)
    against_perf("many stacks", large)
    small = record("small.data", MILLION // 10, workload("calls"), "maze", MILLION // 10)
    for name, command in [("report", REPORT), ("folded", FOLDED)]:
        more, fewer = best_costs([*command, large], [*command, small])
        show(f"{name}: a million samples, against a tenth", more.seconds, fewer.seconds, "s", 11)
