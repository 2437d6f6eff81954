"""report --mem against perf mem report --stdio, on one perf.data of a million samples.

No machine without a PMU can record memory samples, so the file is made up from a fixed seed: eight
threads on four CPUs, written in rounds as perf would, with 13 data_src words of AMD IBS and Intel
PEBS, 1,000 places in the C library's code, and 65,536 cache lines of which a few are hot.

Each program prints its default report, and then one by level alone, where perf does the least work.
Times are the best of three runs, and memory is the peak resident size of that run.
"""

import random
import struct
from pathlib import Path

from bench import PERF, best_costs, show
from files.perfdata.writer import FINISHED_ROUND, MEMORY, RAW, SAMPLE, USER, Event, Recording
from support import TRACE_CMD

SAMPLES, CPUS, PER_RING = 1_000_000, 4, 2500
PID, CODE, HEAP, LINES = 1000, 0x7F0000000000, 0x200000000000, 65536

# A data_src word, how often it occurs, and its usual latency.
SOURCES = [
    (0x229080142, 40, 5),
    (0x229080144, 15, 0),
    (0x1E05080021, 10, 0),
    (0x10268100142, 8, 7),
    (0x1026A100142, 1, 25),
    (0x11868100242, 6, 60),
    (0x51080242, 2, 90),
    (0x49080142, 3, 12),
    (0x10468100442, 6, 16),
    (0x10668100842, 4, 70),
    (0x629800842, 1, 120),
    (0x1A49081042, 2, 350),
    (0x1A29081042, 2, 300),
]


def c_library_code():
    """The path, file offset and size of the C library's code in this process."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, mode, offset, *_, path = line.split()
        if "x" in mode and "/libc." in path:
            start, end = (int(address, 16) for address in span.split("-"))
            return path, int(offset, 16), end - start
    raise SystemExit("error: Python does not use a shared C library")


def write_samples(recording, code_size):
    rng = random.Random(1)
    ips = [CODE + rng.randrange(code_size) for _ in range(1000)]
    layout, shares = struct.Struct("<IHHQQIIQQQQQQ"), [source[1] for source in SOURCES]
    head = (SAMPLE, USER, layout.size, recording.events[0].id)
    for ring in range(SAMPLES // PER_RING):
        cpu, start = ring % CPUS, 10**9 + ring // CPUS * PER_RING * 1000
        for i, (word, _, latency) in enumerate(rng.choices(SOURCES, shares, k=PER_RING)):
            ip, tid = ips[int(rng.random() ** 3 * len(ips))], PID + cpu + CPUS * (i // 500 % 2)
            addr = HEAP + int(rng.random() ** 4 * LINES * 8) * 8
            weight = int(latency * (0.7 + rng.expovariate(3)))
            recording.records.append(
                layout.pack(*head, ip, PID, tid, start + i * 1000, addr, cpu, 10007, weight, word)
            )
        if cpu == CPUS - 1:
            recording.add(FINISHED_ROUND)


def write_recording():
    recording = Recording(Event("cpu/mem-loads/P", MEMORY, RAW, 0x1CD, precise=2))
    path, offset, size = c_library_code()
    for thread in range(2 * CPUS):
        recording.comm(PID, PID + thread, f"worker{thread}")
    recording.mmap(PID, CODE, size, path, offset)
    recording.mmap(PID, HEAP, LINES * 64, "//anon", data=True)
    write_samples(recording, size)
    return recording.save()


def measure():
    path = write_recording()
    report = [TRACE_CMD, "sample-filter", "report", "--mem", "-i", path]
    peer = [PERF, "mem", "report", "--stdio", "-i", path]
    for name, ours, theirs in [
        ("report --mem", [], []),
        ("report --mem, by level alone", ["--sort", "mem_lvl"], ["--sort", "mem"]),
    ]:
        our_cost, peer_cost = best_costs(report + ours, peer + theirs)
        show(f"{name}: time", our_cost.seconds, peer_cost.seconds, "s", 1 / 3)
        show(f"{name}: memory", our_cost.megabytes, peer_cost.megabytes, "MB", 1)
