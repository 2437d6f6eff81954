"""recover: what it makes of a spool, and what it leaves alone."""

import gzip
import json
import os
import sqlite3
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, SAVED, addresses, counts, files, known_addresses
from support import TRACE_CMD, need_root, run, script, sf
from files.tracedat.recordings import convert


def kill_a_recorder(pages, *options):
    """Leaves a spool with that many faults, all from CPU 0, and returns it."""
    need_root()
    before = set(Path().glob("*.spool-*"))
    steps = f"taskset -c 0 {FAULTS} {pages}; {SAVED}; kill -9 $PPID"
    sf("record", *options, *KNOWN_FAULTS, "sh", "-c", steps, status=-9)
    (spool,) = set(Path().glob("*.spool-*")) - before
    return spool


def test_a_later_recording_leaves_an_unfinished_one_alone():
    kill_a_recorder(40)
    assert "recover" in sf("record", *KNOWN_FAULTS, "--", FAULTS, 5).stderr
    sf("recover", "-o", "recovered.dat")
    assert (counts()[0], counts("page-faults", "-i", "recovered.dat")[0]) == (5, 40)


def test_every_reader_says_that_a_recovered_file_was_cut_off():
    kill_a_recorder(40, "-d", "--off-cpu")
    sf("recover")
    for mode in ((), ("--stat",), ("--off-cpu",), ("--mem",)):
        assert "cut off" in sf("report", *mode).stdout
        assert json.loads(sf("report", "--json", *mode).stdout)["cut"] is True
    for name in ("folded", "flamegraph", "perfetto", "pprof", "sqlite"):
        assert "cut off" in sf("export", "--format", name, "-o", name).stderr
    assert "cut off" in Path("flamegraph").read_text() and "cut off" in Path("perfetto").read_text()
    assert b"cut off" in gzip.decompress(Path("pprof").read_bytes())
    details = sqlite3.connect("sqlite").execute("SELECT detail FROM gaps").fetchall()
    assert details == [("the recording was cut off",)] * 2
    assert "cut off" in run(TRACE_CMD, "report").stdout
    sf("import", "trace.dat", "-o", "copy.dat")
    assert script("-i", "copy.dat") == script()


def test_a_file_recovered_before_the_header_had_the_key_is_known_by_its_missing_end():
    kill_a_recorder(40)
    sf("recover")
    plain = Path(convert("trace.dat", "--compression", "none")).read_bytes()
    assert plain.count(b" cut=1") == 1
    Path("older.dat").write_bytes(plain.replace(b" cut=1", b" new=1"))
    assert json.loads(sf("report", "--stat", "--json", "-i", "older.dat").stdout)["cut"] is True


def test_a_damaged_spool_gives_what_came_before():
    segment = kill_a_recorder(20000) / "segment.0"
    whole = segment.read_bytes()
    segment.write_bytes(whole[: len(whole) // 2] + bytes(len(whole)))
    done = sf("recover", status=1)
    assert "segment.0 is damaged at offset" in done.stderr and "cut off" in done.stderr
    kept = addresses()
    assert 5000 < len(kept) < 15000 and kept == known_addresses(len(kept)) and segment.exists()


@pytest.mark.parametrize("version", [1, 5])
def test_another_releases_spool_is_left_as_it_is(version):
    """Every manifest starts with a byte and this text. The first release had a file a stream."""
    spool = Path("trace.dat.spool-abcdef")
    spool.mkdir()
    contents = {"manifest": f"\1sample-filter spool {version}\0rest", "0.0": "samples"}
    for name, text in contents.items():
        (spool / name).write_text(text)
    message = sf("recover", status=1).stderr
    assert "another release" in message and f"sample-filter recover {spool}" in message
    assert {path.name: path.read_text() for path in spool.iterdir()} == contents
    assert files() == [spool.name]


def test_only_the_spools_own_files_are_removed():
    spool = kill_a_recorder(40)
    for name in ("notes.txt", "segment.", "segment.0.bak"):
        (spool / name).write_text("mine")
    assert "own files" in sf("recover", "-o", "segment.0", ".", cwd=spool, status=2).stderr
    assert "wrote trace.dat" in sf("recover", ".", cwd=spool).stderr
    assert files(spool) == ["notes.txt", "segment.", "segment.0.bak", "trace.dat"]
    assert counts("page-faults", "-i", spool / "trace.dat")[0] == 40


def test_a_spool_is_recovered_to_the_file_that_was_being_recorded():
    spool = kill_a_recorder(40, "-o", "a.spool-b.dat")
    sf("recover", f"{spool}/")
    assert files() == ["a.spool-b.dat"]


@pytest.mark.parametrize("name", ["photos", "trace.dat.spool-abcdef", "trace.dat"])
def test_what_is_no_spool_changes_nothing(name):
    for directory in ("photos", "trace.dat.spool-abcdef"):
        Path(directory).mkdir()
    contents = {"trace.dat": "new", "trace.dat.old": "old", "photos/segment.0": "mine"}
    for path, text in contents.items():
        Path(path).write_text(text)
    message = sf("recover", name, status=1).stderr
    assert "not a spool" in message and "remove" not in message and "delete" not in message
    assert "there is no" in sf("recover", status=1).stderr
    assert {path: Path(path).read_text() for path in contents} == contents


def test_a_spool_that_cannot_be_read_leaves_both_files():
    (kill_a_recorder(40) / "manifest").write_text("garbage")
    Path("trace.dat").write_text("new")
    Path("trace.dat.old").write_text("old")
    assert "damaged" in sf("recover", status=1).stderr
    assert (Path("trace.dat").read_text(), Path("trace.dat.old").read_text()) == ("new", "old")


def test_a_recorder_that_had_no_samples_has_nothing_to_put_over_a_good_file():
    need_root()
    sf("record", *KNOWN_FAULTS, FAULTS, 10)
    sf("record", "-D", 100000, *KNOWN_FAULTS, "sh", "-c", f"{SAVED}; kill -9 $PPID", status=-9)
    for _ in range(2):
        assert "holds no samples" in sf("recover", status=1).stderr
    assert counts()[0] == 10 and not Path("trace.dat.old").exists()


def test_a_killed_flight_recorder_gives_its_window():
    kill_a_recorder(10000, "--overwrite", "-m", "64K")
    assert "cut off" in sf("recover").stderr
    kept = addresses()
    assert 500 < len(kept) < 65536 / 32 and kept == known_addresses(10000)[-len(kept) :]
    assert json.loads(sf("report", "--stat", "--json").stdout)["window"] <= script()[0]["time"]


def test_root_takes_a_strangers_spool_only_by_name_and_follows_no_link_in_it():
    spool = kill_a_recorder(40)
    os.chown(spool, 4321, 4321)
    assert "there is no" in sf("recover", status=1).stderr
    (spool / "segment.0").rename("secret")
    (spool / "segment.0").symlink_to("../secret")
    assert "segment.0: Too many levels" in sf("recover", spool, status=1).stderr
    assert not Path("trace.dat").exists()
