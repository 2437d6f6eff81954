"""Recordings whose every record is known, for the tests of reports and exports."""

import os
import zlib

from support import BUILD, need_root, peer_perf, run

MS = 1_000_000
KERNEL = "[kernel.kallsyms]"
SAMPLE_FIELDS = "time cpu tid comm process ip sym stack period"
WAIT_FIELDS = "time cpu tid comm process ip sym stack duration runnable state waker"

# As bytes, and as terminals and one-line formats must show them.
HOSTILE = b"a\"'</script><img src=x onerror=alert(1)>;\n\x1b[31m\xc2\x9b\xff\xe2\x80\xae 12"
HOSTILE_SHOWN = (
    "a\"'</script><img src=x onerror=alert(1)>;\\x0a\\x1b[31m\\xc2\\x9b\\xff\\xe2\\x80\\xae 12"
)
HOSTILE_COMM = b'<b>;\n\x1b[2J\xff"'
HOSTILE_COMM_SHOWN = '<b>;\\x0a\\x1b[2J\\xff"'


class Recording:
    """Declare the events first. A stack is "outer;inner", or a list of names or (name, dso)."""

    def __init__(self):
        self.words, self.events, self.time = [], 0, 1000 * MS

    def say(self, **values):
        for key, value in values.items():
            self.words += [key, int(value) if isinstance(value, bool) else value]

    def declare(self, fields, **values):
        self.say(**values)
        for name in fields.split():
            self.say(has=name)
        self.events += 1
        return self.events - 1

    def samples(self, name, unit="events", fields=SAMPLE_FIELDS, **more):
        return self.declare(fields, samples=name, unit=unit, **more)

    def waits(self, name="offcpu", **more):
        return self.declare(WAIT_FIELDS, waits=name, **more)

    def add(self, event, stack=(), *, after=MS, **values):
        self.time += after
        self.say(event=event, time=self.time, cpu=0)
        self.say(**{"pid": 10, "tid": 10, "comm": "app", "process": "app"} | values)
        for frame in reversed(stack.split(";") if isinstance(stack, str) else stack):
            name, dso = frame if isinstance(frame, tuple) else (frame, "/bin/app")
            address = zlib.crc32(os.fsencode(name) + os.fsencode(dso))
            self.say(frame_dso=dso, frame_ip=address, frame=name)
        self.say(put="")

    def write(self, path="trace.dat"):
        words = (word if isinstance(word, bytes) else str(word).encode() for word in self.words)
        text = b"".join(word + b"\0" for word in words)
        run(BUILD / "tests/output/report/tool-forge", path, input=text, encoding=None)
        return path


def service(path="trace.dat"):
    """10 ms on a CPU, 1000 cycles of 100 more that were filtered, and 40 ms of waits."""
    recording = Recording()
    clock = recording.samples("cpu-clock", "ns")
    cycles = recording.samples("cycles", "cycles", filter="pid == 10")
    waits = recording.waits(filter="duration > 1ms")
    for stack in ["main;parse;scan"] * 6 + ["main;render;scan"] + ["main;render"] * 3:
        recording.add(clock, stack, period=MS)
    for stack, period in [("main;parse;scan", 100)] * 3 + [("main;render", 700)]:
        recording.add(cycles, stack, period=period)
    recording.add(cycles, filtered=12)
    recording.add(cycles, lost=4)
    futex = ["main", "take_lock", ("futex_wait", KERNEL), ("schedule", KERNEL)]
    disk = ["main", "save", ("io_schedule", KERNEL)]
    for stack, duration, more in [
        (futex, 30 * MS, {"state": "S", "runnable": MS, "waker": "boss", "waker_tid": 7}),
        (disk, 2 * MS, {"state": "D", "waker": "swapper/0", "interrupt": True}),
        (disk, 3 * MS, {"state": "D", "waker": "other", "waker_tid": 8, "interrupt": True}),
        (disk, 5 * MS, {"state": "D", "cut": 2}),
    ]:
        recording.add(waits, stack, after=duration + MS, duration=duration, **more)
    recording.add(waits, filtered=20, filtered_duration=7 * MS)
    recording.add(
        waits,
        thread_start=recording.time + MS - 60 * MS,
        thread_running=13 * MS,
        thread_runnable=2 * MS,
        thread_blocked=45 * MS,
        thread_waits=24,
    )
    return recording.write(path)


def hostile():
    """One sample of each kind and one wait, in which every name is hostile."""
    recording = Recording()
    clock = recording.samples("cpu-clock", "ns", filter=HOSTILE)
    other = recording.samples(HOSTILE, HOSTILE)
    waits = recording.waits()
    stack = [("", b"/lib/" + HOSTILE.replace(b"/", b"")), HOSTILE]
    names = {"comm": HOSTILE_COMM, "process": HOSTILE_COMM}
    recording.add(clock, stack, period=MS, **names)
    recording.add(other, stack, period=5, **names)
    recording.add(waits, stack, duration=MS, state="S", waker=HOSTILE_COMM, **names)
    recording.add(waits, thread_start=recording.time, thread_running=MS, **names)
    return recording.write()


def perf_record(*argv):
    need_root()
    run(peer_perf(), "record", "-N", "--no-bpf-event", "-m", "8M", "-o", "perf.data", *argv)
    return "perf.data"


def is_inert(text):
    """Whether a terminal would only show it."""
    return all(char == "\n" or " " <= char < "\x7f" or char > "\x9f" for char in text)
