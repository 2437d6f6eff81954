"""report --mem, on made-up samples whose sums are known."""

import json
import math
import random
import re
from collections import Counter

import pytest
from files.perfdata.peer import perf
from files.perfdata.writer import MEMORY, PAGE_FAULTS, SOFTWARE, Event, Recording
from support import rows, script, sf

LOAD, STORE, HITM, LOCKED = 0x229080142, 0x229080144, 0x629800842, 0x1026A100142
NOTHING = 0x1E05080021
# Words of both encodings and both vendors, and the level that the kernel's source gives each.
LEVELS = {
    LOAD: "l1",
    0x49080142: "l1",
    0x68100442: "l2",
    0x51080242: "lfb",
    0x11868100242: "lfb",
    HITM: "l3",
    0x51088842: "l3",
    0x1A49081042: "ram",
    NOTHING: "na",
}
BASE = 0x200000000000


def record(accesses, fields=MEMORY, *more_events):
    recording = Recording(Event("mem", fields, 11), *more_events)
    recording.mmap(1, BASE, 1 << 20, "//anon", data=True)
    for time, access in enumerate(accesses, 1):
        recording.sample(**{"pid": 1, "tid": 1, "time": time, "data_src": LOAD, **access})
    return recording.save()


def report(path, *argv):
    return json.loads(sf("report", "--mem", "--json", "-i", path, *argv).stdout)


def sections(path, *argv):
    """The words of each row of the text report, by the title above it."""
    parts = re.split(
        r"\n\n(By [a-zA-Z ]*[a-z]|Contended cache lines).*\n\n.*\n",
        sf("report", "--mem", "-i", path, *argv).stdout,
    )
    tables = ([line.split() for line in part.splitlines()] for part in parts[2::2])
    return dict(zip(parts[1::2], tables))


def varied(count):
    rng = random.Random(1)
    return [
        dict(data_src=word, weight=rng.randrange(400), period=rng.randrange(1, 9999), time=time)
        for time, word in enumerate(rng.choices(list(LEVELS), k=count), 1)
    ]


@pytest.mark.parametrize("imported", [False, True])
def test_a_levels_row_has_the_samples_that_its_filter_keeps(imported):
    accesses = varied(500)
    path = record(accesses)
    if imported:
        sf("import", path, "-o", path := "trace.dat")
    found = rows("--mem", "-i", path)
    assert {row["mem_lvl"] for row in found} == set(LEVELS.values())
    assert [row["period"] for row in found] == sorted(row["period"] for row in found)[::-1]
    for row in found:
        own = [access for access in accesses if LEVELS[access["data_src"]] == row["mem_lvl"]]
        kept = script("-i", path, "--filter", f"mem_lvl == {row['mem_lvl']}", kind="sample")
        assert [sample["time"] for sample in kept] == [access["time"] for access in own]
        assert row["samples"] == len(own)
        for key in "period", "weight":
            assert row[key] == sum(access[key] for access in own)
        all_periods = sum(access["period"] for access in accesses)
        assert row["percent"] == pytest.approx(100 * row["period"] / all_periods)


def test_shares_of_weight_are_perfs():
    accesses = [access for access in varied(500) if access["data_src"] >> 33 & 15]
    path = record(accesses)
    text = perf("mem", "report", "--stdio", "--sort", "mem", "-i", path).stdout
    theirs = sorted((int(n), share) for share, n in re.findall(r"(?m)^ +([\d.]+)% +(\d+) ", text))
    total = sum(access["weight"] for access in accesses)
    found = rows("--mem", "-i", path)
    ours = sorted((row["samples"], f"{100 * row['weight'] / total:.2f}") for row in found)
    assert len(theirs) == 5 and ours == theirs


@pytest.mark.parametrize("count, error", [(1, 0), (1024, 0), (1025, 0.004), (20000, 0.004)])
def test_percentiles_leave_out_what_was_not_timed(count, error):
    rng = random.Random(count)
    weights = [1 + int(rng.lognormvariate(6, 2)) for _ in range(count - 1)] + [2**50]
    found = report(record(dict(weight=weight) for weight in weights + [0] * 50))
    for row in found["rows"] + found["latency"]:
        assert (row["timed"], row["max"]) == (count, 2**50)
        assert row["mean"] == pytest.approx(sum(weights) / count)
        for percent in 50, 90, 99:
            exact = sorted(weights)[math.ceil(count * percent / 100) - 1]
            assert row[f"p{percent}"] == pytest.approx(exact, rel=error)


@pytest.mark.parametrize(
    "keys, expected",
    [
        ("page", {(hex(BASE),): 3, (hex(BASE + 4096),): 1, (None,): 1}),
        ("mapping,tid", {("anon", 1): 3, ("anon", 2): 1, (None, 1): 1}),
        ("mem_op,mem_snoop", {("load", "na"): 3, ("load", "hitm"): 1, ("store", "na"): 1}),
    ],
)
def test_sort_by_any_keys(keys, expected):
    accesses = [dict(addr=BASE), dict(addr=BASE + 8, tid=2), dict(addr=BASE + 64, data_src=HITM)]
    path = record(accesses + [dict(addr=BASE + 4096, data_src=STORE), dict(addr=0)])
    found = rows("--mem", "-i", path, "--sort", keys)
    assert {tuple(map(row.get, keys.split(","))): row["samples"] for row in found} == expected


def test_events_are_not_summed():
    faults, other = Event("faults", MEMORY, SOFTWARE, PAGE_FAULTS), Event("cycles")
    path = record(
        [{}, {}, dict(event=faults, data_src=NOTHING), dict(event=other)], MEMORY, faults, other
    )
    found = [(row["event"], row["samples"], row["percent"]) for row in rows("--mem", "-i", path)]
    assert found == [("mem", 2, 100), ("faults", 1, 100)]


def test_the_overview_agrees_with_sorting():
    rng = random.Random(2)
    places = [dict(addr=BASE + int(rng.random() ** 3 * 80000), period=9) for _ in range(3000)]
    path = record({**access, **place} for access, place in zip(varied(3000), places))
    tables = sections(path)
    for title, key, column in [
        ("By level", "mem_lvl", -1),
        ("By operation", "mem_op", -1),
        ("By TLB result", "mem_dtlb", -1),
        ("By snoop result", "mem_snoop", -1),
        ("By mapping", "mapping", -1),
        ("By page", "page", 4),
        ("By cache line", "cacheline", 4),
    ]:
        expected = rows("--mem", "-i", path, "--sort", key)[:10]
        assert [(words[column], int(words[1]), int(words[2])) for words in tables[title]] == [
            (row[key], row["samples"], row["weight"]) for row in expected
        ]
    pages = Counter(place["addr"] >> 12 for place in places)
    assert len(sections(path, "--percent-limit", "0")["By page"]) == len(pages) > 10


def test_lines_that_threads_fight_over():
    def access(line, offset, tid, data_src=LOAD, pid=1):
        return dict(addr=BASE + 64 * line + offset, tid=tid, pid=pid, data_src=data_src)

    path = record(
        [access(0, 0, 1, STORE), access(0, 8, 2, STORE), access(0, 8, 2, HITM)] * 2
        + [access(1, 16, 1, STORE), access(1, 16, 2), access(1, 16, 3)]
        + [access(2, 0, 1, LOCKED), access(2, 0, 2, LOCKED)]
        + [access(3, 0, 1, HITM)]
        # These are read by all, written by one thread alone, and different memory.
        + [access(4, 0, tid) for tid in range(1, 9)]
        + [access(5, 0, 1, STORE), access(5, 8, 1)] * 9
        + [access(6, 0, 1, STORE), access(6, 0, 50, STORE, pid=50)]
    )
    found = report(path)["contended"]
    assert [
        (int(row["cacheline"], 16) - BASE, row["hitm"], row["threads"], row.get("sharing"))
        for row in found
    ] == [(0, 2, 2, "false"), (192, 1, 1, None), (64, 0, 3, "true"), (128, 0, 2, "true")]
    assert found[0]["users"] == [
        {"pid": 1, "tid": 2, "loads": 2, "stores": 2, "offsets": [8]},
        {"pid": 1, "tid": 1, "loads": 0, "stores": 2, "offsets": [0]},
    ]
    assert hex(BASE) in sections(path)["Contended cache lines"][0]


def test_physical_addresses_show_sharing_between_processes():
    accesses = [
        dict(pid=pid, tid=pid, addr=BASE + 4096 * pid, phys_addr=0x7000, data_src=STORE)
        for pid in (1, 2)
    ]
    [line] = report(record(accesses, MEMORY + " phys_addr"))["contended"]
    assert [user["pid"] for user in line["users"]] == [1, 2]


def test_a_recording_without_memory_data_is_refused():
    recording = Recording()
    recording.sample(time=1)
    assert "record with -d" in sf("report", "--mem", "-i", recording.save(), status=1).stderr
