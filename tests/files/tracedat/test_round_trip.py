"""What is written is what is read, also after stock tools have had the file."""

import re
import subprocess
from pathlib import Path

import pytest
from support import TRACE_CMD, need_program, run, sf
from files.tracedat.recordings import TOOLS, convert, describe, report, stock, write_random

MACHINES = [("little", 8), ("little", 4), ("big", 8), ("big", 4)]
CONVERSIONS = [("--file-version", "6"), ("--compression", "none")]


def only(word, lines):
    return [line for line in lines if line.startswith(word)]


def assert_same(found, expected):
    assert sorted(only("record", found)) == sorted(only("record", expected))
    assert only("event", found) == only("event", expected)
    assert only("origin", found) == only("origin", expected)


@pytest.mark.parametrize("seed, machine", enumerate(MACHINES))
def test_every_member_of_every_kind_comes_back(seed, machine):
    written = write_random("trace.dat", seed, 4000, *machine)
    assert {line.split()[1] for line in only("record", written)} == {f"kind={n}" for n in range(13)}
    assert_same(describe("trace.dat"), written)


def test_the_records_of_a_cpu_keep_their_order():
    def on_cpu(lines):
        return [line for line in lines if " cpu=4 " in line]

    written = on_cpu(write_random("trace.dat"))
    assert len(written) > 100 and on_cpu(describe("trace.dat")) == written


@pytest.mark.parametrize("options", CONVERSIONS, ids=lambda options: options[1])
def test_convert_keeps_everything(options):
    written = write_random("trace.dat")
    assert_same(describe(convert("trace.dat", *options)), written)
    assert report("-i", "converted.dat") == report("-i", "trace.dat")


def test_a_file_without_records_is_whole_too():
    written = write_random("trace.dat", count=0)
    assert describe("trace.dat") == written
    assert report("-i", "trace.dat") == []
    assert describe(convert("trace.dat", "--file-version", "6")) == written


@pytest.mark.parametrize("version", ["6", "7"])
def test_each_piece_from_split_stands_alone(version):
    written = write_random("trace.dat")
    whole = convert("trace.dat", "--file-version", version)
    stock("split", "-r", "-e", "700", "-i", whole, "-o", "piece")
    pieces = [describe(path) for path in sorted(Path().glob("piece.*"))]
    assert [len(only("record", piece)) for piece in pieces] == [700, 700, 600]
    assert sorted(only("record", sum(pieces, []))) == sorted(only("record", written))
    assert all(only("event", piece) == only("event", written) for piece in pieces)
    # Else a database would take the second piece for one that it already has.
    assert len({lines[-1].split(" id=")[1] for lines in [written, *pieces]}) == 4


def test_importing_a_trace_dat_copies_it():
    def records(path):
        return sorted(sf("script", "--json", "-i", path).stdout.split("\n"))

    write_random("trace.dat")
    sf("import", "trace.dat", "-o", "copy.dat")
    assert records("copy.dat") == records("trace.dat")


@pytest.mark.parametrize("machine", MACHINES)
def test_stock_report_sees_every_record_and_time_never_steps_back(machine):
    write_random("trace.dat", 9, 2000, *machine)
    lines = report("-t", "-i", "trace.dat")
    found = [re.search(r"\[(\d+)\] +(\d+\.\d{9}): ", line) for line in lines]
    assert len(found) == 2000 and all(found)
    assert not any("FAILED" in line for line in lines)
    for cpu in {match[1] for match in found}:
        times = [int(match[2].replace(".", "")) for match in found if match[1] == cpu]
        assert times == sorted(times)


@pytest.mark.parametrize(
    "argv", [["report", "-N"], ["report"], ["dump", "--all"], ["sample-filter", "script"]]
)
def test_hostile_names_stay_text(argv):
    write_random("trace.dat")
    text = run(TRACE_CMD, *argv, "-i", "trace.dat").stdout
    assert "new\\x0aline" in text and "\\x1b[31m" in text and "\\xff\\xfe" in text
    assert not re.search(r"[\x01-\x08\x0b-\x1f\x7f-\x9f]", text)


def peak_kilobytes(*argv):
    """A child of Python would start with Python's own peak, so a small program measures it."""
    command = [need_program("time"), "-f", "%M", *map(str, argv)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr)


@pytest.mark.unsanitized
def test_memory_stays_flat():
    def peaks(count):
        write = peak_kilobytes(TOOLS / "tool-random", "trace.dat", 1, count, "little", 8, "-q")
        return write, peak_kilobytes(TRACE_CMD, "sample-filter", "script", "--json")

    short, long = peaks(10000), peaks(60000)
    assert Path("trace.dat").stat().st_size > 10 << 20
    assert long[0] < short[0] + 2048 and long[1] < short[1] + 2048
