"""What the benchmarks share. Each bench_NAME.py beside this file has a function measure()."""

import importlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

PERF = os.environ.get("PERF", "")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(*argv):
    """The time and the peak memory of one run, whose output is thrown away."""
    with tempfile.NamedTemporaryFile("r") as peak:
        command = ["/usr/bin/time", "-o", peak.name, "-f", "%M", *map(str, argv)]
        start = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{argv} failed:\n{done.stderr.decode(errors='replace')}")
        return Cost(seconds, int(peak.read()) / 1024)


def best_costs(*commands, rounds=3):
    """Runs the commands in turn, so that noise hits all alike, and gives each one's best run."""
    runs = [[cost_of(*command) for command in commands] for _ in range(rounds)]
    return [min(costs) for costs in zip(*runs)]


def show(name, ours, peer, unit, at_most):
    """One line of results. at_most is the goal for ours / peer."""
    ratio = ours / peer
    verdict = "met" if ratio <= at_most else "MISSED"
    print(
        f"{name:58} {ours:9.2f} {peer:9.2f} {unit:3} {ratio:6.3f} {at_most:6.3f} {verdict}",
        flush=True,
    )


def main(names):
    if not os.access(PERF, os.X_OK):
        sys.exit("error: set PERF to the path of a perf built with BUILD_BPF_SKEL=1")
    known = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
    if not set(names) <= set(known):
        sys.exit(f"error: BENCH takes {', '.join(known)}")
    print(f"{'':58} {'ours':>9} {'peer':>9} {'':3} {'ratio':>6} {'goal':>6}")
    for name in names or known:
        module = importlib.import_module(f"bench_{name}")
        with tempfile.TemporaryDirectory() as directory:
            os.chdir(directory)
            module.measure()
            os.chdir("/")


if __name__ == "__main__":
    main(sys.argv[1:])
