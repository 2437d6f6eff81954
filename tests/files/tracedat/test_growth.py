"""Files from other versions of format 1. The offsets are those of the format's man page."""

import json
import re
import sqlite3
import struct
from pathlib import Path

import pytest
from support import ROOT, script, sf
from files.tracedat.recordings import convert, tour

SAMPLE, OFFCPU, IFLAG, PTWRITE, POWER, GAP = 1, 2, 5, 7, 8, 9
HAS, TAIL, FIXED = 16, 68, 72
PROCESS_ITEM = b"\x03\x03app"


class Tour:
    """The bytes of a recording with every kind, and its records before any change."""

    def __init__(self):
        self.data = bytearray(Path(convert(tour(), "--compression", "none")).read_bytes())
        self.before = script()

    def first(self, kind):
        """Where the earliest record of a kind starts: its id, then a name in the dictionary."""
        head = re.escape(struct.pack("<HH", kind, 0)) + b".{6}\0\xff{5}"
        return re.search(head, self.data, re.DOTALL).start()

    def get(self, layout, at):
        return struct.unpack_from("<" + layout, self.data, at)[0]

    def put(self, layout, at, value):
        struct.pack_into("<" + layout, self.data, at, value)

    def read(self):
        Path("trace.dat").write_bytes(self.data)
        done = sf("script", "--json")
        self.warnings = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def changes(self):
        """The keys that have other values now, for each record that has any."""
        after = self.read()
        assert len(after) == len(self.before) and self.warnings == ""
        return [
            {key: new.get(key) for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
            for old, new in zip(self.before, after)
            if old != new
        ]

    def missing_kinds(self):
        after = self.read()
        assert "does not know; skipped 1\n" in self.warnings
        assert all(record in self.before for record in after)
        return [record["kind"] for record in self.before if record not in after]


@pytest.fixture
def file():
    return Tour()


def test_an_event_of_an_unknown_kind_is_skipped_and_counted(file):
    file.data = file.data.replace(b"kind=ptwrite", b"kind=unheard")
    assert file.missing_kinds() == ["ptwrite"]


def test_a_record_of_an_unknown_kind_is_skipped_and_counted(file):
    file.put("H", file.first(PTWRITE), 40)
    assert file.missing_kinds() == ["ptwrite"]


def test_an_unknown_power_event_is_skipped_and_counted(file):
    file.put("I", file.first(POWER) + FIXED + 8, 99)
    assert file.missing_kinds() == ["power"]


def test_fields_behind_the_last_known_one_are_skipped(file):
    at = file.first(SAMPLE)
    tail = file.get("H", at + TAIL)
    assert file.data[at + tail :].startswith(PROCESS_ITEM)
    file.put("H", at + TAIL, tail + len(PROCESS_ITEM))
    assert file.changes() == [{"process": ""}]


def test_a_record_from_before_its_last_field_was_added_is_whole(file):
    """What a later reader makes of today's files."""
    at = file.first(IFLAG)
    end = at + 4 * (file.get("I", at - 4) & 31)
    assert file.data[at + FIXED + 1 : end].startswith(b"\0" + PROCESS_ITEM)
    file.data[at + FIXED + 1 : end] = file.data[at + FIXED + 2 : end] + b"\0"
    file.put("H", at + TAIL, FIXED + 1)
    assert file.changes() == []


def test_a_tail_that_starts_inside_a_field_is_damage(file):
    file.put("H", file.first(SAMPLE) + TAIL, FIXED + 3)
    Path("trace.dat").write_bytes(file.data)
    assert "is damaged" in sf("script", status=1).stderr


@pytest.mark.parametrize("item", [b"\xfd\x03app", b"\xfe\x80\x80\x80\x01", b"\x0d\x03app"])
def test_an_item_that_is_unknown_or_of_another_kind_is_skipped(file, item):
    at = file.data.index(PROCESS_ITEM, file.first(SAMPLE))
    file.data[at : at + len(item)] = item
    assert file.changes() == [{"process": ""}]


def test_unknown_bits_are_ignored(file):
    at, cut = file.first(SAMPLE) + HAS, file.first(OFFCPU) + FIXED + 26
    file.put("Q", at, file.get("Q", at) | 1 << 27 | 1 << 63)
    file.put("B", cut, file.get("B", cut) | 0x80)
    assert file.changes() == []


def test_a_gap_of_an_unknown_reason_is_still_a_gap_in_every_output(file):
    file.put("I", file.first(GAP) + FIXED + 8, 77)
    assert file.changes() == [{"reason": "unknown"}]
    assert "reason=unknown" in sf("script").stdout
    assert '"name":"unknown"' in sf("export", "--format", "perfetto", "-o", "-").stdout
    sf("export", "--format", "sqlite", "-o", "a.db")
    query = "SELECT count(*) FROM gaps WHERE reason = 'unknown'"
    assert sqlite3.connect("a.db").execute(query).fetchone() == (1,)


def test_the_manual_has_each_kinds_id_and_fields_in_the_files_order(file):
    page = (ROOT / "Documentation/trace-cmd-sample-filter.dat.5.txt").read_text()
    manual = {
        name: (int(number), " ".join(re.findall(r"\*([\w\s]+)\*", text)).split())
        for name, number, text in re.findall(r"^\*(\w+)\* \(id (\d+)\)::\n((?:.+\n)+)", page, re.M)
    }
    formats = re.findall(
        r"name: (\w+)\nID: (\d+)\n(?:(?!ID:).)*?u8 mode;(.*?)print fmt",
        file.data.decode(errors="replace"),
        re.DOTALL,
    )
    assert len(formats) == 13
    assert manual == {
        name: (int(number), re.findall(r"field:\w+ (\w+);", text)) for name, number, text in formats
    }
