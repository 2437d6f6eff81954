"""What the tests of the recorder share."""

import re
import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from support import FAULT_RANGE, TRACE_CMD, script, stat, workload

CHURN, FAULTS, TASKS, WAITS = (workload(name) for name in ("churn", "faults", "tasks", "waits"))
KNOWN_FAULTS = ("-e", "page-faults", "--filter", FAULT_RANGE)
RECORD = f"{TRACE_CMD} sample-filter record"
# For the recorder's command: waits until the recorder has slept a few more times, and so has
# drained its rings, written the counts and looked for CPUs since the wait began.
NEXT_TICK = f"{TASKS} ticks $PPID"
# Likewise: waits until what has happened is in the spool, which is promised within a second.
SAVED = "sleep 1"


def quoted(words):
    return shlex.join(map(str, words))


def counts(event="page-faults", *argv):
    """Kept, filtered and lost."""
    found = stat(*argv)[event]
    return found["kept"], found["filtered"], found["lost"]


def files(directory="."):
    return sorted(path.name for path in Path(directory).iterdir())


def known_addresses(pages, rounds=1, threads=1):
    """What the workload "faults" touches, from the comment at its top."""
    regions = (0x200000000000 + thread * 0x100000000 for thread in range(threads))
    return sorted([region + page * 4096 for region in regions for page in range(pages)] * rounds)


def addresses(*argv):
    return [int(record["addr"], 16) for record in script(*argv, kind="sample")]


def switched(name="trace.dat"):
    """The files of --switch-output, oldest first."""
    return [file for file in files() if re.fullmatch(rf"{re.escape(name)}\.\d{{16}}", file)]


def spool_bytes():
    """What the spools here hold, of the files that are not removed meanwhile."""
    sizes = subprocess.run("du -bs *.spool-*", shell=True, capture_output=True, text=True).stdout
    return sum(int(line.split()[0]) for line in sizes.splitlines())


def functions(record):
    return [frame.get("sym") for frame in record.get("stack", ())]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_file(name):
    wait_until(Path(name).exists)


@contextmanager
def started(*argv, **options):
    """A process of this machine, in a group of its own, that does not outlive the test."""
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    words = list(map(str, argv))
    with subprocess.Popen(words, text=True, start_new_session=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def recorder(*argv, **options):
    return started(TRACE_CMD, "sample-filter", "record", *argv, **options)
