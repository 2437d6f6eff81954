"""What the kernel's PMU drivers need of an event, on copies of sysfs."""

import os
import re

import pytest
from event.machines import machine
from event.test_events import TOOL, parse, refusal, summary
from support import run, sf

x86_only = pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs libpfm4 for x86")


@x86_only
@pytest.mark.parametrize(
    "pmu, name, config, config1",
    [
        ("spr", "cpu_clk_unhalted.thread", 0x3C, 0),
        ("spr", "INST_RETIRED:ANY", 0xC0, 0),
        ("spr", "mem_trans_retired.store_sample", 0x2CD, 0),
        ("spr", "topdown.bad_spec_slots", 0x4A4, 0),
        ("spr", "cpu/topdown.backend_bound_slots/", 0x2A4, 0),
        ("spr", "topdown.slots", 0x400, 0),
        ("spr", "uops_retired.ms", 0x4C2, 8),
        ("spr", "arith.idiv_active", 0x10008B0, 0),
        ("icx", "topdown.backend_bound_slots", 0x2A4, 0),
        ("icl", "mem_load_misc_retired.uc", 0x4D4, 0),
        ("skx", "uops_retired.total_cycles", 0x108002C2, 0),
        ("bdw_ep", "l2_rqsts.rfo_hit", 0xC224, 0),
    ],
)
def test_vendor_names_have_the_codes_of_perfs_tables(pmu, name, config, config1):
    (event,) = parse(name, "sapphire", LIBPFM_FORCE_PMU=pmu)
    assert (event["attr"]["config"], event["attr"]["config1"]) == (config, config1)


@x86_only
def test_no_vendor_name_gives_an_event_that_does_not_exist():
    """Of event 0, Intel's manual defines the masks 1 to 4, and the metrics from 0x80."""
    env = {**machine("sapphire"), "LIBPFM_FORCE_PMU": "spr"}
    names = re.findall(r"\bTOPDOWN\w*\.\w+", sf("list", "events", env=env).stdout)
    assert len(names) > 4
    for name in names:
        done = run(TOOL, name, env=env, status=None)
        config = re.search(r'"config": (\d+)', done.stdout)
        mask, event = divmod(int(config[1]) & 0xFFFF, 256) if config else (0, 0)
        assert event or mask in range(1, 5) or mask >= 0x80 or "is no event" in done.stderr


@pytest.mark.parametrize(
    "on, text, status, expected",
    [
        ("zen5", "ls_dispatch.no_such_op", 2, "libpfm4's, which has its own for AMD"),
        ("big-little", "arm_spe//", 2, "record it with perf"),
        ("big-little", "cs_etm//u", 2, "record it with perf"),
        ("broadwell", "intel_bts//", 2, "record it with perf"),
        ("no-e-cores", "cpu_atom/cycles/", 1, "no online CPU belongs to cpu_atom"),
        ("zen2", "instructions:p", 2, "only cycles, r76 and rc1"),
        ("amd-guest", "cycles:pp", 1, "needs IBS"),
        ("zen2", "{cycles:p,instructions}", 2, "drop the braces"),
    ],
)
def test_what_a_driver_cannot_do_is_refused(on, text, status, expected):
    assert expected in refusal(text, on, status)


def test_a_kind_of_core_without_cpus_is_left_out():
    events = parse("cycles,mem-stores", "no-e-cores")
    assert [event["name"] for event in events] == ["cycles", "mem-stores"]
    assert summary(events) == [(0, 4 << 32, 0, 0), (4, 0x2CD, 0, 0)]


def test_arm_gets_no_extended_type():
    events = parse("cycles,r11,armv8_cortex_a72/instructions/", "big-little")
    assert [(*each[:2], event["cpus"]) for each, event in zip(summary(events), events)] == [
        *((0, 0, "0"), (0, 0, "1")),
        *((8, 0x11, "0"), (9, 0x11, "1")),
        (0, 1, "1"),
    ]


def test_only_the_load_latency_event_gets_the_auxiliary_leader():
    assert summary(parse("cpu/event=0x2a,umask=1,offcore_rsp=0x10001/p", "sapphire")) == [
        (4, 0x12A, 0x10001, 0)
    ]


@pytest.mark.parametrize(
    "options, is_ibs",
    [
        ("", False),
        ("-c 1000", False),
        ("-g --filter user", False),
        ("-d", True),
        ("--filter mem_op==load", True),
        ("--overwrite --trigger weight>500", True),
        ("-e cycles:P", True),
        ("-e cycles:P -c 1000", False),
        ("-e cycles:uP --call-graph dwarf", False),
        ("-e {cycles,instructions}:P", False),
    ],
)
def test_cycles_on_amd_use_ibs_only_where_it_serves(options, is_ibs):
    plan = sf("record", "--dry-run", *options.split(), "true", env=machine("zen5")).stdout
    assert ("precise_ip=2" in plan) == is_ibs and "cycles" in plan.splitlines()[0]
    assert is_ibs or "config2" not in plan


def test_a_period_that_ibs_cannot_have_is_refused_if_memory_is_wanted():
    done = sf("record", "--dry-run", "-d", "-c", 1000, "true", env=machine("zen2"), status=2)
    assert "try -c 1008" in done.stderr


def test_a_filter_from_a_pipe_serves_every_event():
    argv = ("record", "--dry-run", "-e", "cycles,faults", "--filter", "@/dev/stdin", "true")
    assert sf(*argv, env=machine("hybrid"), input="cpu == 1").stdout.count("cpu == 1") == 3
