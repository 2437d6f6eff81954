"""Decoding Intel PT Event Trace: script --itrace=I beside perf script --itrace=I.

The recording is synthetic: four CPUs traced without TNT, with MTC timing, page faults, timer
interrupts and sections with interrupts off, at 20,000 different addresses. Both programs print
their default text to /dev/null. Memory is compared with our own on a tenth of the trace.
"""

import random

from bench import PERF, best_costs, cost_of, show
from pt import traces as t
from support import TRACE_CMD

CPUS, MEGABYTES, MTC_PERIOD, PIECES = 4, 100, 3, 200
TICK = t.CRYSTAL << MTC_PERIOD
# The packets of a piece fit any start that is a multiple of this.
SPAN = 256 * TICK


def piece(rng):
    """About 2 KB of trace, to follow a PSB+."""

    def place(opcode):
        return bytes([0x40 | opcode]) + t.little(0x81000000 + 16 * rng.randrange(20000), 4)

    fup, tip, packets = 0x1D, 0x0D, []
    for now in range(TICK, 140 * TICK, 2 * TICK):
        begin, end = t.mtc(now, MTC_PERIOD), t.mtc(now + TICK, MTC_PERIOD)
        vector = rng.choice((None, 14, 236))
        if not vector:
            packets += [begin, t.mode(0), place(fup), end, t.mode(1), place(fup)]
            continue
        packets += [begin, t.evd(0, rng.getrandbits(47)) * (vector == 14), t.cfe(t.INTR, vector)]
        packets += [place(fup), t.mode(0), place(tip), end, t.cfe(t.IRET, ip=True), place(fup)]
        packets += [t.mode(1), place(tip)]
    return b"".join(packets)


def generate(path, megabytes):
    rng = random.Random(1)
    pieces, now = [piece(rng) for _ in range(PIECES)], 0
    with t.PerfData(path, "tsc,mtc,branch,event,notnt", CPUS, MTC_PERIOD) as out:
        for cpu in range(CPUS):
            out.side(t.SWITCH, time=-1, cpu=cpu)
        while out.file.tell() < megabytes << 20:
            starts = range(now, now := now + 64 * SPAN, SPAN)
            for cpu in range(CPUS):
                out.trace(*(t.psb(at, t.KERNEL) + rng.choice(pieces) for at in starts), cpu=cpu)
                out.side(t.AUX, bytes(24), time=now, cpu=cpu)
            out.record(68)


def measure():
    generate("large.data", MEGABYTES)
    generate("small.data", MEGABYTES // 10)
    script = ["script", "--itrace=I", "-i"]
    ours, peer = best_costs(
        [TRACE_CMD, "sample-filter", *script, "large.data"], [PERF, *script, "large.data"], rounds=2
    )
    small = cost_of(TRACE_CMD, "sample-filter", *script, "small.data")
    show(f"script --itrace=I, {MEGABYTES} MB of Event Trace", ours.seconds, peer.seconds, "s", 0.2)
    show("  its memory, beside ours on a tenth of it", ours.megabytes, small.megabytes, "MB", 1.2)
