"""Made-up recordings, and the stock trace-cmd without our plugin."""

from pathlib import Path

from support import BUILD, TRACE_CMD, run

TOOLS = BUILD / "tests/files/tracedat"


def tour(path="trace.dat"):
    """Writes the recording of tool-tour.c, which has one record of every kind."""
    run(TOOLS / "tool-tour", path)
    return Path(path)


def write_random(path, seed=1, count=2000, order="little", long_size=8):
    """Writes random records, and returns their description."""
    return run(TOOLS / "tool-random", path, seed, count, order, long_size).stdout.splitlines()


def describe(path):
    return run(TOOLS / "tool-random", path).stdout.splitlines()


def stock(*argv):
    return run(TRACE_CMD, *argv, errors="surrogateescape")


def report(*argv, plugins=False):
    """The lines of trace-cmd report after its count of CPUs. It must have nothing to warn of."""
    done = stock("report", *([] if plugins else ["-N"]), *argv)
    assert done.stderr == ""
    # trace-cmd 3.3 has a column of latency flags.
    return done.stdout.replace("] .....", "]").split("\n")[1:-1]


def convert(source, *options):
    stock("convert", "-i", source, "-o", "converted.dat", *options)
    return "converted.dat"
