"""Small traces, each for one rule of binding, time or damage."""

import random
import re

import pytest
from pt import traces as t
from pt.peer import packets_in, perf_script
from support import script, sf

A, B, C = t.KERNEL + 0x10, t.KERNEL + 0x20, t.KERNEL + 0x30
INTERRUPT = t.cfe(t.INTR, 32) + t.fup(A) + t.tip(B)
MWAIT, PWRE = t.extended(0xC2, 1 << 32 | 0x21, 8), t.extended(0x22, 0x3280, 2)
EXSTOP_IP, PWRX = t.extended(0xE2), t.extended(0xA2, 0x154, 5)


def decode(*packets, itrace="Ie", **options):
    return script("-i", t.write(*packets, **options), f"--itrace={itrace}")


def outline(records):
    return [each.get("reason") or each["event"] for each in records]


def times(records):
    return [each["time"] - t.START for each in records]


def test_every_packet_and_any_bytes_print_as_in_perf():
    rng = random.Random(1)
    data = [t.PSB, t.extended(0xC3, 0x88 | 77 << 8, 9), t.extended(0x63, 0x81, 1), b"\x0c1234"]
    for second in list(range(256)) * 4:
        data += [bytes([2, second]), rng.randbytes(12), bytes(rng.randrange(12))]
    t.write(*data, rng.randbytes(50000), bytes(16))
    expected = packets_in(perf_script("perf.data", "-D"))
    assert len({line[62:].split()[0] for line in expected}) == 31
    assert packets_in(sf("script", "-D", "-i", "perf.data").stdout) == expected


def test_a_timing_packet_before_a_fup_loses_no_event():
    late = t.cfe(t.IRET, ip=True), t.mtc(25), t.fup(A), t.mode(0), t.mtc(50), t.fup(B)
    records = decode(t.psb(0, C), *late, terms="tsc,mtc,branch,event,notnt")
    assert [(each["event"], int(each["ip"], 16)) for each in records] == [("evt", A), ("iflag", B)]
    assert times(records) == [25, 50]


def test_an_unchanged_flag_gives_no_iflag():
    assert decode(t.psb(0, C), t.mode(1, bits=32), t.fup(A), t.mode(1), t.tip(B)) == []


def test_the_first_value_of_the_flag_is_no_change():
    assert decode(t.PSB, t.tsc(0), t.PSBEND, t.mode(1), t.pge(A)) == []


def test_an_event_without_an_address_has_none():
    records = decode(t.psb(0, C), t.fup(A), t.pgd(), t.cfe(t.SMI), t.mode(0), t.pge(B))
    assert outline(records) == ["evt", "iflag"]
    assert not any("ip" in each or "sym" in each for each in records)


@pytest.mark.parametrize(
    "damage",
    [b"\x05", t.evd(0, 1) * 65, t.PSB + t.tip(A), t.extended(0x82) + t.tsc(1), b"\x99\x03"],
    ids=["no packet", "65 EVDs", "TIP in PSB+", "half a PSB", "no mode"],
)
def test_damage_gives_one_gap_and_decoding_resumes_at_a_psb(damage):
    records = decode(t.psb(0, C), INTERRUPT, damage, INTERRUPT, t.psb(9, C), INTERRUPT)
    assert outline(records) == ["evt", "decode-error", "evt"]
    assert times(records)[-1] == 9 and records[-1]["evd"] == []


def test_a_fup_without_its_tip_costs_that_event_alone():
    records = decode(t.psb(0, C), t.cfe(t.INTR, 1), t.fup(A), INTERRUPT)
    assert outline(records) == ["decode-error", "evt"] and records[1]["vector"] == 32


def test_gaps_that_are_not_shown_are_counted():
    t.write(t.psb(0, C), t.OVF, t.fup(A), b"\x05")
    done = sf("script", "-i", "perf.data", "--itrace=I")
    assert not done.stdout and "gaps (2); add e" in done.stderr
    assert outline(script("-i", "perf.data", "--itrace=Ie-o")) == ["decode-error"]
    sf("import", "perf.data", "--itrace=I")
    assert outline(script()) == ["overflow", "decode-error"]


def test_a_packet_may_straddle_two_padded_buffers():
    whole = t.psb(0, C) + INTERRUPT
    with t.PerfData("perf.data") as out:
        for at in range(0, len(whole), 5):
            out.trace(whole[at : at + 5])
    (event,) = script("-i", "perf.data")
    assert (int(event["ip"], 16), event["vector"]) == (A, 32)


def test_a_full_ring_gives_a_gap_and_no_false_event():
    with t.PerfData("perf.data") as out:
        out.trace(t.psb(0, C), INTERRUPT, INTERRUPT[:-4])
        out.side(t.AUX, bytes(16) + t.little(1, 8), time=50)
        out.trace(t.psb(100, C), INTERRUPT)
    records = script("-i", "perf.data")
    assert (outline(records), times(records)) == (["evt", "lost", "lost", "evt"], [0, 0, 50, 100])


@pytest.mark.parametrize("flags, cause", [(1, "ring was full"), (4, "virtual machines")])
def test_a_gap_has_the_cause_that_the_kernel_gave(flags, cause):
    with t.PerfData("perf.data") as out:
        out.trace(t.psb(0, C), INTERRUPT)
        out.side(t.AUX, bytes(16) + t.little(flags, 8), time=50)
    assert cause in script("-i", "perf.data", kind="gap")[-1]["detail"]


def test_overlapping_snapshots_give_each_event_once():
    pieces = [t.psb(time, C) + INTERRUPT for time in (10, 20, 30, 40)]
    with t.PerfData("perf.data", snapshot=1) as out:
        out.trace(b"\x05", *pieces[:3])
        out.trace(*pieces[1:])
    assert times(script("-i", "perf.data", kind="evt")) == [10, 20, 30, 40]


@pytest.mark.parametrize("options", [{"terms": "branch,event,notnt"}, {"itrace": "IZ"}])
def test_a_trace_without_time_has_its_events_in_order(options):
    records = decode(t.psb(0, C), INTERRUPT, t.mode(0), t.fup(A), **options)
    assert outline(records) == ["evt", "iflag"] and not any("time" in each for each in records)


def test_the_task_of_a_cpu_follows_its_switches():
    with t.PerfData("perf.data", cpus=2) as out:
        out.side(t.ITRACE_START, t.little(7 << 32 | 7, 8), 15, tid=7, cpu=1)
        out.side(t.SWITCH, time=25, tid=8, cpu=1)
        out.trace(*(t.psb(time, C) + INTERRUPT for time in (10, 20, 30)), cpu=1)
    assert [each.get("tid") for each in script("-i", "perf.data")] == [None, 7, 8]


@pytest.mark.parametrize("period", [0, 3, 9])
def test_time_from_cycles_is_perfs(period):
    """The core runs at up to a fifth off the speed that its CBR gives."""
    rng, tick = random.Random(period), t.CRYSTAL << period
    packets, now = [t.psb(0, C)], -t.START % tick
    for _ in range(300):
        now += tick * rng.randint(1, 3)
        packets += [t.cyc(rng.randint(tick, 2 * tick)), t.mtc(now, period)]
        packets += [t.cyc(rng.randrange(tick // 2)), INTERRUPT] * rng.randrange(3)
    ours = decode(*packets, terms="tsc,mtc,cyc,branch,event,notnt", mtc_period=period)
    theirs = re.findall(r"(\d+)\.(\d+):", perf_script("perf.data", "--itrace=I", "-F", "time"))
    assert len(ours) > 200 and [each["time"] for each in ours] == [int(s + n) for s, n in theirs]


def test_power_events():
    sleep = MWAIT, PWRE, EXSTOP_IP, t.fup(A), t.tsc(70), PWRX, t.cbr(20)
    records = decode(t.psb(0, C), *sleep, itrace="pe", terms="tsc,pwr_evt,branch,notnt")
    assert [(each["event"], each.get("ip"), each["fields"]) for each in records[2:]] == [
        ("mwait", hex(A), {"hints": 0x21, "extensions": 1}),
        ("pwre", hex(A), {"hw": 1, "cstate": 3, "sub_cstate": 2}),
        ("exstop", hex(A), {"has_ip": 1}),
        ("pwrx", None, {"deepest_cstate": 4, "last_cstate": 5, "wake_reason": 1}),
        ("cbr", None, {"cbr": 20, "max_nonturbo": t.RATIO, "freq_mhz": 2000}),
    ]
    theirs = perf_script("perf.data", "--itrace=p", "-F", "event").replace(":", "").split()
    assert outline(records) == theirs


def test_transactions():
    commit = t.tsx(1), t.fup(A), t.tsx(0), t.fup(B)
    abort = t.tsx(1), t.fup(A), t.tsx(abort=1), t.fup(B), t.tip(C)
    records = decode(t.psb(0, C), *commit, *abort, itrace="xe")
    found = [(int(each["ip"], 16), each["flags"]) for each in records]
    assert found == [(A, "x"), (B, ""), (A, "x"), (B, "bA")]


def test_pebs_blocks_are_stepped_over():
    block = t.extended(0x63, 4, 1), b"\x0c" + t.fup(A)[:8], t.extended(0xB3), t.fup(B)
    assert outline(decode(t.psb(0, C), *block, INTERRUPT)) == ["evt"]


@pytest.mark.parametrize("letters, expected", [("iq", [C, A, B, C]), ("iqq", [C, C])])
def test_quick_modes_sample_the_addresses_in_packets(letters, expected):
    records = decode(t.psb(0, C), INTERRUPT, t.psb(9, C), itrace=letters, terms="tsc,branch,event")
    assert [int(each["ip"], 16) for each in records] == expected


def test_the_capability_word_follows_the_address_filter():
    for text in ("", "filter 0x10/0x2", "filter 0x100/0x2"):
        packets = t.psb(0, C, iflag=0), t.fup(A), t.tip(B)
        (branch,) = decode(*packets, itrace="b", terms="tsc,branch,notnt", filter=text, iflag=1)
        assert branch["flags"] == "bcyiD"


def test_asking_for_what_was_not_recorded_says_how_to_record_it():
    t.write(t.psb(0, C), terms="tsc,branch")
    assert "intel_pt/event/" in sf("script", "-i", "perf.data", "--itrace=I").stderr


@pytest.mark.parametrize(
    "letters, message",
    [
        ("bk", "has no letter 'k'"),
        ("g", "does not support perf's letter 'g'"),
        ("i10x", "needs a unit"),
        ("i99999999999999999999i", "too large"),
        ("i99999999999999999ms", "too large"),
        ("s", "needs a number"),
        ("e-", "takes -o"),
    ],
)
def test_bad_letters_are_refused(letters, message):
    done = sf("script", "-i", t.write(t.psb(0)), f"--itrace={letters}", status=2)
    assert message in done.stderr
