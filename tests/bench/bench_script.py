"""script against perf script, on one perf.data of a million page faults.

perf records "faults 256 3907 20" with -d -g, so each sample has an address, a data_src and a stack
of more than 20 frames. Both tools print the same fields to /dev/null. Each figure is the best of
three runs, taken in turn.
"""

import subprocess

from bench import PERF, best_costs, show
from support import TRACE_CMD, workload

CASES = {
    "with stacks": ["-F", "comm,tid,time,period,event,addr,ip,sym,symoff,dso"],
    "without stacks": ["-G", "-F", "comm,tid,time,period,event,addr,data_src,ip,sym,symoff,dso"],
    "-F data_src": ["-F", "data_src"],
}


def measure():
    record = [PERF, "record", "-q", "-N", "--no-bpf-event", "-m", "4096", "-o", "perf.data"]
    record += ["-e", "page-faults", "-c", "1", "-d", "-g", workload("faults"), "256", "3907", "20"]
    subprocess.run(record, stdout=subprocess.DEVNULL, check=True)
    for name, options in CASES.items():
        ours, peer = best_costs(
            [TRACE_CMD, "sample-filter", "script", "-i", "perf.data", *options],
            [PERF, "script", "-i", "perf.data", *options],
        )
        show(f"script {name}", ours.seconds, peer.seconds, "s", 1 / 5)
        show(f"script {name}, memory", ours.megabytes, peer.megabytes, "MB", 1)
