"""A file of each format version reads the same for ever. These files never change."""

import json
from pathlib import Path

import pytest
from support import script, stat
from files.tracedat.recordings import report, stock, tour

FILES = sorted(Path(__file__).with_name("formats").glob("*.dat"))


def within(promised, found):
    """Whether found has all that was promised. Keys may be added."""
    if isinstance(promised, dict):
        return all(key in found and within(promised[key], found[key]) for key in promised)
    if isinstance(promised, list):
        return len(promised) == len(found) and all(map(within, promised, found))
    return promised == found


def promised_records(path):
    return [json.loads(line) for line in path.with_suffix(".jsonl").read_text().splitlines()]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_an_old_file_gives_its_records_and_counts(path):
    assert within(promised_records(path), script("-i", path))
    assert within(json.loads(path.with_suffix(".stat.json").read_text()), stat("-i", path))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_the_plugin_prints_an_old_file(path):
    lines = report("-i", path, plugins=True)
    assert "=> main+0x20 (app)" in lines and any("vector=14 (#PF)" in line for line in lines)


def test_a_new_file_has_the_fields_of_format_1_in_their_places():
    def fields(path):
        found, event = set(), None
        for line in stock("dump", "--events", "-i", path).stdout.splitlines():
            event = line if line.startswith("name:") else event
            found |= {(event, line)} if "field:" in line else set()
        return found

    assert len(fields(FILES[0])) > 150 and fields(FILES[0]) <= fields(tour())
