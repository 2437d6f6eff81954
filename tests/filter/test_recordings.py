"""Filters on real recordings."""

import pytest
from support import recording, rows, script, sf

PEBS = "pebs-skx-ldlat-wstruct"


def count(path, text):
    return len(script("-i", path, "--filter", text, kind="sample"))


def test_the_one_tlb_miss_among_pebs_samples():
    path = recording(PEBS)
    assert count(path, "mem_op == load, mem_dtlb > l1_hit") == 1
    assert count(path, "!(mem_dtlb > l1_hit)") == count(path, "mem_dtlb == any_hit") == 13


def test_each_row_of_the_memory_report_is_a_filter():
    path = recording(PEBS)
    levels = rows("--mem", "-i", path)
    assert [row["samples"] for row in levels if row["mem_lvl"] == "lfb"] == [5]
    for row in levels:
        text = f"event == '{row['event']}', mem_lvl == {row['mem_lvl']}"
        assert count(path, text) == row["samples"]


def test_keeping_nothing_is_explained():
    done = sf("script", "-i", recording(PEBS), "--filter", "mem_lvl == l3, mem_blk == by_data")
    assert not done.stdout
    assert "'mem_lvl == l3' rejected 10\n" in done.stderr
    assert "'mem_blk == by_data' rejected 4, all of which lacked a value" in done.stderr
    done = sf("script", "-i", recording(PEBS), "--filter", "mem_dtlb == l1_hit")
    assert "rejected 14; Intel does not tell" in done.stderr


@pytest.mark.parametrize(
    "text, said",
    [("duration > 1s", "--off-cpu"), ("event == nope", "it has: "), ("pdi == 1", "'pid'")],
)
def test_what_the_recording_lacks_is_refused(text, said):
    assert said in sf("script", "-i", recording(PEBS), "--filter", text, status=2).stderr
