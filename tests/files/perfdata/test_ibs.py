"""Raw IBS registers, as script and the formatter show them."""

import re
import struct

import pytest
from files.perfdata.writer import BASIC, HARDWARE, RAW, Event, Recording
from support import TRACE_CMD, run, script, sf, shared

ZEN2, ZEN3, ZEN4 = "AuthenticAMD,23,49,0", "AuthenticAMD,25,1,1", "AuthenticAMD,25,17,1"
OLD_CAPS, ZEN4_CAPS, ZEN5_CAPS = 0x3FF, 0xBFF, 0x81BFF
PMUS = {"ibs_fetch": 10, "ibs_op": 11}
OP = "ctl rip data data2 data3 lin phys brtarget".split()
FETCH = "ctl lin phys extd".split()
LOAD, DC_MISS, NO_MAB, LIN_VALID, PHYS_VALID, L2_MISS = (1 << n for n in (0, 7, 16, 17, 18, 20))


def write(names=OP, caps=ZEN4_CAPS, cpuid=ZEN4, event=None, **regs):
    pmu = "ibs_op" if names is OP else "ibs_fetch"
    recording = Recording(event or Event("e", BASIC + " raw", PMUS[pmu]), cpuid=cpuid, pmus=PMUS)
    raw = struct.pack(f"<I{len(names)}Q", caps, *(regs.get(name, 0) for name in names))
    recording.sample(tid=7, time=1000, raw=raw)
    return recording.save()


def decode(*args, **regs):
    """The key ibs of one sample, which importing must not change."""
    path = write(*args, **regs)
    sf("import", path)
    [direct], [imported] = script("-i", path), script()
    assert direct.get("ibs") == imported.get("ibs")
    return direct.get("ibs")


def pick(decoded, expected):
    return {key: decoded.get(key) for key in expected}


# What each line of registers in ibs-values.tsv is said to mean, by its ctl. None is absent.
PUBLISHED = {
    0x000005410007F424: dict(
        **dict(load=1, store=0, width=4, dc_miss=1, l2_miss=1, source="dram", remote_node=0),
        **dict(miss_latency=476, tag_to_retire=1271, l1_tlb_miss=0, page_size="1G"),
        **dict(max_count=1000000, l3missonly=1, lin_addr="0xffff899f7c3b5784", branch_target=None),
    ),
    0x0000004500070008: dict(
        **dict(load=1, width=8, dc_miss=1, l2_miss=1, source="near_ccx", cache_state="modified"),
        **dict(miss_latency=104, tag_to_retire=113, max_count=128, l3missonly=1),
    ),
    0x000002C30006186A: dict(
        **dict(store=1, width=32, dc_miss=1, l2_miss=1, source=None, miss_latency=None),
        **dict(tag_to_retire=597, microcode=1, max_count=100000, phys_addr="0x8a5398920"),
    ),
    0x0000009E009E8968: dict(
        **dict(store=1, width=4, dc_miss=0, l1_tlb_miss=0, l2_tlb_miss=0, tag_to_retire=11),
        **dict(max_count=10000000, counting="ops", l3missonly=None, rip="0x56016b2ea73d"),
    ),
    0x02170007FFFFFFFF: dict(
        **dict(completed=1, latency=7, ic_miss=0, l1_tlb_miss=0, l2_tlb_miss=0, page_size="4K"),
        **dict(rand_en=1, l3_miss=None, phys_addr="0x115cedfd40"),
    ),
}


def test_published_registers():
    lines = [line.split("\t") for line in shared("facts/ibs-values.tsv").read_text().splitlines()]
    seen = set()
    for kind, text, _, context, _ in (line for line in lines if line[0].endswith("_regs")):
        regs = {name: int(value, 16) for name, value in re.findall(r"(\w+)=(\w+)", text)}
        regs.update(dict(caps=OLD_CAPS, cpuid=ZEN2) if "pre-Zen 4" in context else {})
        expected = PUBLISHED[regs["ctl"]]
        assert pick(decode(OP if kind == "op_regs" else FETCH, **regs), expected) == expected
        seen.add(regs["ctl"])
    assert seen == set(PUBLISHED)


@pytest.mark.parametrize(
    "regs, expected",
    [
        # Stale addresses
        (
            dict(data=1 << 38, data3=LOAD, rip=1, lin=2, phys=3, brtarget=4),
            dict(rip=None, lin_addr=None, phys_addr=None, branch_target=None, load=1),
        ),
        (dict(data3=LOAD | PHYS_VALID, phys=0), dict(phys_addr=None)),
        (
            dict(data=0b1110 << 34, brtarget=0x40),
            dict(branch=1, taken=1, mispredicted=1, branch_target="0x40", dc_miss=None),
        ),
        # Source 2 changed its meaning, and the field grew.
        (
            dict(data3=LOAD | DC_MISS, data2=2, caps=OLD_CAPS, cpuid=ZEN2),
            dict(source="local_cache"),
        ),
        (dict(data3=LOAD | DC_MISS, data2=0x50), dict(source="cxl", remote_node=1)),
        (dict(data3=LOAD | DC_MISS, data2=0xC7), dict(source="reserved")),
        # Erratum 1293
        (
            dict(data3=LOAD | DC_MISS | NO_MAB | L2_MISS, data2=3, caps=OLD_CAPS, cpuid=ZEN3),
            dict(dc_miss=1, l2_miss=None, source=None),
        ),
        (dict(data3=LOAD | DC_MISS | NO_MAB | L2_MISS, data2=3), dict(l2_miss=1, source="dram")),
        # A hit in the second TLB on a 2M page, before Zen 5 and with it
        (dict(data3=LOAD | LIN_VALID | PHYS_VALID | 0x44), dict(page_size="2M", l1_tlb_miss=1)),
        (dict(data3=LOAD | LIN_VALID | PHYS_VALID | 0x14, caps=ZEN5_CAPS), dict(page_size="2M")),
        (dict(ctl=1 << 63 | 3 << 59, caps=ZEN5_CAPS), dict(ldlat=512)),
        (dict(ctl=1 << 63 | 3 << 59), dict(ldlat=None)),
        # What each generation needs a valid translation for
        (dict(data3=LOAD | LIN_VALID | 4, caps=ZEN5_CAPS), dict(l1_tlb_miss=None)),
        (dict(data3=LOAD | PHYS_VALID, phys=3), dict(phys_addr=None, page_size=None)),
        (dict(data3=LOAD | PHYS_VALID, phys=3, caps=OLD_CAPS), dict(phys_addr="0x3")),
        (dict(data3=LOAD | LIN_VALID | 4 | 9 << 48, caps=OLD_CAPS), dict(tlb_refill_latency=9)),
        (dict(names=FETCH, ctl=7 << 32, cpuid="AuthenticAMD,26,80,0"), dict(latency=None)),
        (dict(names=FETCH, ctl=7 << 32, cpuid="AuthenticAMD,26,2,1"), dict(latency=7)),
        # Two later bits of data2
        (
            dict(data3=LOAD | DC_MISS, data2=0x303, caps=ZEN5_CAPS | 1 << 16),
            dict(streaming_store=1, remote_socket=1),
        ),
        (dict(data3=LOAD | DC_MISS, data2=0x303), dict(streaming_store=None, remote_socket=None)),
        # Errata 1238 and 1347
        (dict(names=FETCH, ctl=0b0111 << 51), dict(page_size="2M", ic_miss=1, l2_miss=None)),
        (
            dict(names=FETCH, ctl=0b0111 << 51, caps=OLD_CAPS, cpuid=ZEN3),
            dict(page_size="16K", ic_miss=None),
        ),
    ],
)
def test_only_valid_fields_are_given(regs, expected):
    assert pick(decode(**regs), expected) == expected


@pytest.mark.parametrize(
    "kind, config, precise, cpuid, is_ibs",
    [
        (HARDWARE, 0, 2, ZEN4, True),
        (RAW, 0xC1, 1, ZEN4, True),
        (HARDWARE, 0, 0, ZEN4, False),
        (HARDWARE, 1, 2, ZEN4, False),
        (HARDWARE, 0, 2, "GenuineIntel,6,85,4", False),
    ],
)
def test_precise_cycles_on_amd_are_ibs(kind, config, precise, cpuid, is_ibs):
    event = Event("e", BASIC + " raw", kind, config, precise=precise)
    assert bool(decode(event=event, cpuid=cpuid, data3=LOAD)) == is_ibs


def test_a_short_payload_gives_nothing():
    assert not decode(FETCH, event=Event("e", BASIC + " raw", PMUS["ibs_op"]))


@pytest.mark.parametrize("cpuid, l2_miss", [(ZEN2, True), (ZEN3, False)])
def test_trace_cmd_report_prints_them(cpuid, l2_miss):
    data3 = LOAD | DC_MISS | NO_MAB | L2_MISS | LIN_VALID | 476 << 32
    sf("import", write(caps=OLD_CAPS, cpuid=cpuid, data3=data3, lin=0xABC0, phys=0xDEAD))
    words = run(TRACE_CMD, "report").stdout.split()
    assert {"load", "lin_addr=0xabc0", "dc_miss", "miss_latency=476"} <= set(words)
    assert ("l2_miss" in words) == l2_miss and "phys_addr=0xdead" not in words
