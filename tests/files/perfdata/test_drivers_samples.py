"""Samples as the PMU drivers write them: with less than they mean, or with noise."""

import re
import struct

import pytest
from files.perfdata.writer import BASIC, MEMORY, RELEASE, Event, Recording
from support import TRACE_CMD, rows, run, script, sf, shared, stat

ZEN2, ZEN3, ZEN4 = "AuthenticAMD,23,49,0", "AuthenticAMD,25,1,1", "AuthenticAMD,25,17,1"
INTEL = "GenuineIntel,6,106,6"
REGISTERS = "ctl rip data data2 data3 lin phys".split()
LOAD, STORE, L1_TLB, L2_TLB, MISS, UNCACHED, LOCKED, NO_MAB, LIN, L2_MISS = (
    1 << n for n in (0, 1, 2, 3, 7, 14, 15, 16, 17, 20)
)
FAR = LOAD | LIN | MISS | L2_MISS


def only_registers(cpuid=ZEN4, fields=BASIC, **regs):
    """One sample, as perf record -R gets it from IBS before Linux 6.1."""
    recording = Recording(Event("e", f"{fields} raw", 11), cpuid=cpuid, pmus={"ibs_op": 11})
    caps = 0xBFF if cpuid == ZEN4 else 0x3FF
    raw = struct.pack("<I7Q", caps, *(regs.get(name, 0) for name in REGISTERS))
    recording.sample(tid=7, time=1000, raw=raw, data_src=0x5080021)
    (sample,) = script("-i", recording.save())
    return sample


@pytest.mark.parametrize(
    "regs, published",
    [
        (dict(data3=0), 0x1E05080021),
        (dict(data3=LOAD | LIN), 0x229080142),
        (dict(data3=STORE | LIN), 0x229080144),
        (dict(data3=FAR, data2=1), 0x629800842),
        (dict(data3=FAR | L1_TLB, data2=3), 0x1A49081042),
        (dict(data3=FAR, data2=3), 0x1A29081042),
        (dict(data3=STORE | LIN | MISS | L2_MISS, data2=3), 0x1E29080024),
    ],
)
def test_the_registers_give_the_words_that_newer_drivers_gave(regs, published):
    assert int(only_registers(**regs)["data_src"], 16) == published


@pytest.mark.parametrize(
    "regs, words",
    [
        (dict(data3=LOAD | LIN | MISS | L1_TLB | L2_TLB | LOCKED), "l2 local na l2_miss locked"),
        (dict(data3=FAR | NO_MAB), "lfb local na l1_hit na"),
        (dict(data3=FAR, data2=0x13), "ram remote na l1_hit na"),
        (dict(data3=FAR, data2=0x25), "any_cache remote na l1_hit na"),
        (dict(data3=FAR, data2=0x40), "cxl local na l1_hit na"),
        (dict(data3=FAR | UNCACHED, data2=3), "uncached local na l1_hit na"),
        (dict(data3=FAR | UNCACHED, data2=7), "io local na l1_hit na"),
        (dict(data3=FAR, data2=2, cpuid=ZEN2), "l3 local hitm l1_hit na"),
        (dict(data3=FAR, data2=4, cpuid=ZEN2), "any_cache remote na l1_hit na"),
        # Zen 3 does not tell a line's state, and has erratum 1293.
        (dict(data3=FAR, data2=2, cpuid=ZEN3), "l3 local na l1_hit na"),
        (dict(data3=LOAD | MISS | NO_MAB, data2=3, cpuid=ZEN3), "lfb local na na na"),
    ],
)
def test_what_the_registers_mean(regs, words):
    mem = only_registers(fields=MEMORY, **regs)["mem"]
    parts = ("lvl", "remote", "snoop", "dtlb", "lock")
    assert [mem.get(part, "na") for part in parts] == words.split()


def test_published_registers_are_filtered_by_what_they_are_said_to_mean():
    meanings = {
        0x000005410007F424: "load, mem_lvl == ram, weight == 476, addr == 0xffff899f7c3b5784",
        0x0000004500070008: "load, mem_snoop == hitm, weight == 104, weight2 == 113",
        0x000002C30006186A: "store, mem_lvl == na, weight == 0, addr == 0xff110008a5398920",
        0x0000009E009E8968: "store, mem_lvl == l1, mem_dtlb == l1_hit, addr == 0x7f133c319ce0",
    }
    for line in re.findall(r"^op_regs\t.*", shared("facts/ibs-values.tsv").read_text(), re.M):
        regs = {name: int(value, 16) for name, value in re.findall(r"(\w+)=(0x\w+)", line)}
        only_registers(ZEN2 if "pre-Zen 4" in line else ZEN4, **regs)
        assert script("-i", "perf.data", "--filter", f"mem_op == {meanings.pop(regs['ctl'])}")
    assert not meanings


@pytest.mark.parametrize(
    "cpuid, release, pmu, weight3",
    [
        (ZEN4, "6.12.0", "ibs_op", 0),
        (INTEL, "6.1.0-18-amd64", "cpu", 0),
        (INTEL, "6.12.0", "cpu", 33),
    ],
)
def test_a_weight_that_the_driver_never_set_is_dropped(cpuid, release, pmu, weight3):
    recording = Recording(Event("e", f"{BASIC} weights", 11), cpuid=cpuid, pmus={pmu: 11})
    recording.features[RELEASE] = recording.text(release)
    recording.sample(tid=7, time=1000, weights=(11, 22, 33))
    (sample,) = script("-i", recording.save())
    assert (sample["weight2"], sample.get("weight3", 0)) == (22, weight3)


@pytest.mark.parametrize(
    "condition, levels",
    [
        ("mem_lvl == l0", "l0"),
        ("mem_lvl == 7", "l0"),
        ("mem_lvl < l1", "l0"),
        ("mem_lvl <= l1", "l0 l1"),
        ("mem_lvl > l0", "l1 ram io"),
        ("mem_lvl > l3", "ram io"),
        ("mem_lvl in l0..ram", "l0 l1"),
    ],
)
def test_the_nearest_level_and_a_devices_memory(condition, levels):
    """The words are those of Panther Cove's tables: a level's number, and a region at bit 46."""
    recording = Recording(Event("e", MEMORY))
    for time, (number, region) in enumerate([(7, 0), (1, 0), (13, 8), (13, 7)], 1):
        recording.sample(tid=7, time=time, data_src=0x42 | number << 33 | region << 46)
    sf("import", recording.save(), "--filter", condition)
    assert [each["mem"]["lvl"] for each in script()] == levels.split()
    assert re.findall(r"lvl=(\w+)", run(TRACE_CMD, "report").stdout) == levels.split()


@pytest.fixture
def hybrid():
    names = ("cpu_core/cycles/P", "cpu_atom/cycles/P", "cpu_core/instructions/")
    recording = Recording(*map(Event, names))
    for time, index in enumerate((0, 1, 0, 1, 1, 2), 1):
        recording.sample(recording.events[index], tid=7, time=time, period=10)
    return "-i", recording.save()


@pytest.mark.parametrize("name", ["cycles", '"cycles:P"'])
def test_one_name_gives_one_table_for_both_kinds_of_core(hybrid, name):
    chosen = (*hybrid, "--filter", f"event == {name}")
    (row,) = rows(*chosen, "--sort", "tid")
    assert (row["event"], row["samples"], row["period"]) == ("cycles:P", 5, 50)
    assert "cycles:P: kept 5 of 5" in sf("report", *chosen).stdout
    assert [each["kept"] for each in stat(*chosen).values()] == [2, 3, 0]
    assert {each["event"] for each in script(*chosen)} == {"cpu_core/cycles/P", "cpu_atom/cycles/P"}


@pytest.mark.parametrize(
    "condition, samples",
    [
        ("tid == 7", [2, 3, 1]),
        ('event == "cpu_atom/cycles/P"', [3]),
        ("event != cycles", [1]),
        ('event == cycles && event ~ "cpu_core*"', [2]),
    ],
)
def test_each_kind_of_core_keeps_its_own_name(hybrid, condition, samples):
    found = rows(*hybrid, "--sort", "tid", "--filter", condition)
    assert [row["samples"] for row in found] == samples
