"""What a long recording needs: disk, memory and time that do not grow, and samples a second.

Disk is the most that the output's directory held, read every 10 ms, while `faults` ran for 10 s
under cpu-clock at 4 kHz with --call-graph dwarf. The finish is the time from the command's last act
to the recorder's exit. Memory is the recorder's peak resident size. CPU time is that of all the
recorder's threads, without the command's. Where a row has no peer, it names what it is compared
with. Samples a second are those kept of `faults`, 20 calls deep, over the recorder's CPU time.
The delay of --stream runs from a sample's time until its line has been read.
"""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from bench import PERF, show
from support import FAULT_RANGE, TRACE_CMD, stat, workload

OURS = (TRACE_CMD, "sample-filter", "record", "-q")
THEIRS = (PERF, "record", "-q", "--no-bpf-event", "-N", "-o", "perf.data")
KNOWN = ("-e", "page-faults", "--filter", FAULT_RANGE)
DWARF = ("--call-graph", "dwarf")
CHURN, FAULTS, TASKS = map(workload, ("churn", "faults", "tasks"))


class Run(NamedTuple):
    disk: float
    memory: float
    cpu: float
    finish: float


def megabytes_here():
    sizes = subprocess.run(("du", "-bs", "."), capture_output=True, text=True).stdout
    return int(sizes.split()[0]) / 1e6


def watch(recorder, command, disk=False):
    """Runs a recorder in an empty directory. A process's figures can be read until it is reaped."""
    for path in Path().iterdir():
        path.unlink()
    steps = f"{command} >/dev/null; exec date +%s.%N"
    argv = list(map(str, (*recorder, "--", "sh", "-c", steps)))
    most = memory = 0
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        proc = Path(f"/proc/{process.pid}")
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            peak = re.search(r"VmHWM:\s+(\d+)", (proc / "status").read_text())
            memory = int(peak[1]) / 1024 if peak else memory
            most = max(most, megabytes_here()) if disk else 0
            time.sleep(0.01)
        finish = time.time() - float(process.stdout.read())
        ticks = sum(map(int, (proc / "stat").read_text().rsplit(")", 1)[1].split()[11:13]))
    if process.returncode:
        raise SystemExit(f"error: {argv} failed")
    return Run(most, memory, ticks / os.sysconf("SC_CLK_TCK"), finish)


def measure_disk():
    event = ("-e", "cpu-clock", "-F", 4000, *DWARF)
    command = f"timeout 10 {FAULTS} 1000 1000000 20"
    theirs = watch((*THEIRS, *event), command, disk=True)
    ours = watch((*OURS, *event), command, disk=True)
    final = Path("trace.dat").stat().st_size / 1e6
    show("disk in use, dwarf", ours.disk, theirs.disk, "MB", 0.1)
    show("disk in use, dwarf, against 3 files and 16 MB", ours.disk, 3 * final + 16, "MB", 1)
    show("finish, dwarf, against 1 s", ours.finish, 1, "s", 1)


def measure_rates():
    cases = {"no stacks": ((), 5000), "-g": (("-g",), 2000), "dwarf": (DWARF, 200)}
    for name, (options, rounds) in cases.items():
        ours = watch((*OURS, *KNOWN, *options), f"taskset -c 0 {FAULTS} 1000 {rounds} 20")
        rate = stat()["page-faults"]["kept"] / ours.cpu
        print(
            f"samples a second on one core, {name}: {rate:,.0f}, or {rate / 4000:.0f} CPUs at 4 kHz"
        )
        show(f"finish of {rounds * 1000:,} samples, {name}, against 1 s", ours.finish, 1, "s", 1)


def measure_churn():
    for mode in (("--switch-output=1s",), ("--overwrite",)):
        few, many = (
            watch((*OURS, "-g", "-d", "-e", "page-faults", "-c", 1, *mode), f"{CHURN} exec {count}")
            for count in (2000, 20000)
        )
        show(f"memory, exec 20000 against 2000, {mode[0]}", many.memory, few.memory, "MB", 1.25)
    data = (*OURS, "-d", *KNOWN)
    # One short run takes too few ticks of the clock to be measured.
    tenths = sum(watch(data, f"{CHURN} slide 20000").cpu for _ in range(10))
    whole = min(watch(data, f"{CHURN} slide 200000").cpu for _ in range(3))
    show("CPU, slide 200000 against 20000", whole, tenths / 10, "s", 11)
    show(
        "memory, forks 1200, against 100 MB",
        watch(data, f"{CHURN} forks 1200").memory,
        100,
        "MB",
        1,
    )


def measure_stream():
    argv = list(map(str, (*OURS, "--stream", "--json", "-g", *KNOWN, TASKS, "drip", 3000)))
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        delays = [time.monotonic() - json.loads(line)["time"] / 1e9 for line in process.stdout]
    show("longest delay of --stream, against 0.5 s", max(delays), 0.5, "s", 1)


def measure():
    measure_disk()
    measure_rates()
    measure_churn()
    measure_stream()
