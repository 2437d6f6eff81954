"""Values from real hardware, against what perf prints for them; and the same tests in guests."""

import csv
import re

from support import BUILD, need_root, run, shared

HERE = BUILD / "tests" / "filter"
PARTS = ("op", "lvl", "remote", "snoop", "dtlb", "lock", "blk", "hops")
# perf's heading for each part, and our word for each of its words but "N/A".
PERF_WORDS = {
    "op": ("OP", {"LOAD": "load", "STORE": "store", "No": "na"}),
    "lvl": (
        "LVL",
        {
            "L1 hit": "l1",
            "LFB/MAB hit": "lfb",
            "L2 hit": "l2",
            "L3 hit": "l3",
            "L3 or Remote Cache (1 hop) hit": "l3",
            "RAM hit": "ram",
        },
    ),
    "snoop": ("SNP", {"None": "none", "HitM": "hitm"}),
    "dtlb": (
        "TLB",
        {"L1 hit": "l1_hit", "L2 hit": "l2_hit", "L2 miss": "l2_miss", "L1 or L2 hit": "any_hit"},
    ),
    "lock": ("LCK", {"No": "unlocked", "Yes": "locked"}),
    "blk": ("BLK", {}),
}


def table(name):
    with shared(f"facts/{name}-values.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def meanings():
    texts = {row["data_src"]: row["perf_6.12"] for row in table("data-src")}
    texts |= {row["value"]: row["meaning"] for row in table("ibs") if row["kind"] == "data_src"}
    found = {}
    for value, text in texts.items():
        said = dict(re.findall(r"\|(\w+) +([^|]*)", text))
        found[value] = {
            part: {"N/A": "na", **words}[said[heading]]
            for part, (heading, words) in PERF_WORDS.items()
        }
    # perf reads "not locked" even into the word that says nothing.
    found["0x0"]["lock"] = "na"
    return found


def verdicts(text, values):
    need_root()
    lines = run(HERE / "tool-verdict", text, *values).stdout.splitlines()
    return dict(zip(values, map(str.split, lines), strict=True))


def kept(text, values):
    found = verdicts(text, values)
    assert all(in_c == in_kernel for in_c, in_kernel, *_ in found.values()), text
    return {value for value, (in_c, *_) in found.items() if in_c == "0"}


def test_each_value_decodes_as_perf_prints_it():
    expected = meanings()
    assert len(expected) > 20
    for value, (_, _, *words) in verdicts("mem_op == load", expected).items():
        assert expected[value].items() <= dict(zip(PARTS, words)).items(), value


def test_both_evaluators_keep_the_values_that_have_a_word():
    known = meanings()
    for part, (_, words) in PERF_WORDS.items():
        for word in {"na", *words.values()} - {"any_hit"}:
            equal = {value for value in known if known[value][part] == word}
            absent = {value for value in known if known[value][part] == "na"}
            assert kept(f"mem_{part} == {word}", known) == equal
            assert kept(f"mem_{part} != {word}", known) == set(known) - equal - absent


def test_beyond_l1_hit_is_a_known_miss_on_every_vendor():
    known = meanings()
    missed = {value for value in known if known[value]["dtlb"] in ("l2_hit", "l2_miss")}
    assert kept("mem_dtlb > l1_hit", known) == missed
    assert kept("mem_dtlb == l1_miss", known) == missed


def test_the_kernel_agrees_in_each_guest(guest):
    for command in (
        f"SF_FILTERS=12 {HERE}/test-property 'bpf_*'",
        f"SF_FILTERS=150 {HERE}/test-property 'ftrace_*'",
        f"{HERE}/test-meaning the_largest_filters_load",
    ):
        done = guest.sh(command)
        assert "[       OK ]" in done.stdout and "SKIPPED" not in done.stdout + done.stderr
