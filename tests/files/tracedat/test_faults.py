"""Damaged and newer files, and writes that fail."""

import json
import random
import resource
from pathlib import Path

import pytest
from support import script, sf
from files.tracedat.recordings import convert, tour, write_random


def plain_tour():
    """Without compression, whose checksums would catch every change."""
    return Path(convert(tour(), "--compression", "none")).read_bytes()


def read(data, *options, status=None):
    Path("bad.dat").write_bytes(data)
    return sf("script", "--json", "-i", "bad.dat", *options, status=status)


def test_a_file_cut_anywhere_gives_an_error_and_only_true_records():
    data = tour().read_bytes()
    whole = sf("script", "--json").stdout.splitlines()
    for length in [*range(10, len(data), 173), len(data) - 1]:
        done = read(data[:length], status=1)
        assert f"cut short at offset {length}" in done.stderr and "bad.dat" in done.stderr
        assert set(done.stdout.splitlines()) < set(whole)


def test_damage_on_one_cpu_leaves_the_others_whole():
    write_random("trace.dat", count=6000)
    whole = script()
    data = bytearray(Path("trace.dat").read_bytes())
    data[-1000] ^= 1
    done = read(data, status=1)
    found = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    assert "compressed data at offset" in done.stderr and "is damaged" in done.stderr
    assert [r for r in found if r.get("cpu") != 8] == [r for r in whole if r.get("cpu") != 8]
    last = [r for r in found if r.get("cpu") == 8]
    assert last and last == [r for r in whole if r.get("cpu") == 8][: len(last)]


def test_changed_bytes_never_crash():
    data = plain_tour()
    places = [at for at, byte in enumerate(data) if byte and data.rfind(b"print fmt") < at]
    chance = random.Random(1)
    statuses = set()
    for _ in range(60):
        changed = bytearray(data)
        for at in chance.sample(places, 4):
            changed[at] = chance.choice([0, 1, 127, 128, 255])
        done = read(changed)
        assert done.returncode == 0 or (done.returncode == 1 and "bad.dat" in done.stderr)
        statuses.add(done.returncode)
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    "old, new, message",
    [
        (b"format=1", b"format=2", "has format 2, and this version reads up to 1; upgrade"),
        (b"tracing7", b"tracing8", "file version '8'"),
        (b"none\0", b"lz42\0", "compressed with 'lz42'"),
    ],
)
def test_a_newer_file_is_refused_with_the_reason(old, new, message):
    done = read(plain_tour().replace(old, new, 1), status=1)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize("argument", [b"1+REC->delta/0", b"REC->tag[1<<30]", b"__print_hex(tag,9)"])
def test_a_print_format_that_could_crash_gives_way_to_the_plain_fields(argument):
    old = b"(void *)REC->where"
    Path("bad.dat").write_bytes(plain_tour().replace(old, argument.ljust(len(old))))
    text = sf("script", "-i", "bad.dat").stdout
    assert " delta=-5 path=/a/path tag=fullname ports=[80,443] mask=[255,255,255,0]\n" in text


@pytest.mark.parametrize("limit", [1000, 1 << 20, -100])
def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(limit):
    write_random("in.dat", count=8000)
    sf("import", "in.dat")
    old = Path("trace.dat").read_bytes()
    limit %= len(old)
    done = sf(
        "import",
        "in.dat",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "trace.dat: File too large; make room" in done.stderr
    assert Path("trace.dat").read_bytes() == old
    assert sorted(path.name for path in Path().iterdir()) == ["in.dat", "trace.dat"]


def test_a_full_device_is_named():
    done = sf("import", tour(), "-o", "/dev/full", status=1)
    assert "cannot write /dev/full: No space left on device" in done.stderr
