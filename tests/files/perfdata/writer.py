"""Writes perf.data files with known contents, in either byte order and either form."""

import struct
from dataclasses import dataclass, field

SAMPLE_BITS = """ip tid time addr read callchain id cpu period stream_id raw branches regs_user
    stack_user weight data_src identifier txn regs_intr phys_addr aux cgroup data_pgsz code_pgsz
    weights""".split()
SAMPLE_ORDER = """identifier ip tid time addr id stream_id cpu period read callchain raw branches
    regs_user stack_user weight weights data_src txn regs_intr phys_addr cgroup data_pgsz code_pgsz
    aux""".split()
TRAILER_ORDER = "tid time id stream_id cpu identifier".split()
BASIC = "identifier ip tid time cpu period"
MEMORY = BASIC + " addr weight data_src"

HARDWARE, SOFTWARE, TRACEPOINT, RAW = 0, 1, 2, 4
CPU_CLOCK, PAGE_FAULTS, DUMMY, BPF_OUTPUT = 0, 2, 9, 10
FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 4, 8, 16
KERNEL, USER = 1, 2
LOST, COMM, THROTTLE, SAMPLE, MMAP2, LOST_SAMPLES = 2, 3, 5, 9, 10, 13
ATTR, FINISHED_ROUND, FEATURE, COMPRESSED, COMPRESSED2 = 64, 68, 80, 81, 83
TRACING, HOSTNAME, RELEASE, ARCH, NR_CPUS, CPUID, EVENT_DESC, PMUS = 1, 3, 4, 6, 7, 9, 12, 16
ATTR_SIZE = 128
REGS_MASK = 0b1101


@dataclass
class Event:
    name: str = "cycles"
    fields: str = BASIC
    type: int = HARDWARE
    config: int = 0
    period: int = 1000
    precise: int = 0
    inherit: bool = False
    read_format: int = 0
    branch_type: int = 0
    sample_id_all: bool = True
    id: int = field(default=0, init=False)

    def has(self, names):
        return [name for name in names if name in self.fields.split()]


class Recording:
    def __init__(self, *events, order="<", arch="x86_64", cpuid=None, pmus=None):
        self.events, self.order, self.records = events or (Event(),), order, []
        for number, event in enumerate(self.events):
            event.id = 100 + number
        names = [
            self.attr(event) + self.pack("I", 1) + self.text(event.name) + self.pack("Q", event.id)
            for event in self.events
        ]
        self.features = {
            HOSTNAME: self.text("elsewhere"),
            RELEASE: self.text("6.6.0"),
            ARCH: self.text(arch),
            NR_CPUS: self.pack("II", 8, 8),
            EVENT_DESC: self.pack("II", len(names), ATTR_SIZE) + b"".join(names),
        }
        if cpuid:
            self.features[CPUID] = self.text(cpuid)
        if pmus:
            entries = (self.pack("I", number) + self.text(name) for name, number in pmus.items())
            self.features[PMUS] = self.pack("I", len(pmus)) + b"".join(entries)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def text(self, text):
        body = padded(text.encode() + b"\0", 64)
        return self.pack("I", len(body)) + body

    def describe_tracepoint(self, system, text):
        body = b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        body += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        body += self.pack("II", 0, 1) + system.encode() + b"\0" + self.pack("IQ", 1, len(text))
        self.features[TRACING] = padded(body + text.encode() + bytes(16))

    def bit_fields(self, *fields):
        """A word from (first bit, width, value), as this byte order's compiler lays it out."""
        return sum(
            value << (bit if self.order == "<" else 64 - bit - width)
            for bit, width, value in fields
        )

    def attr(self, event):
        sample_type = sum(1 << SAMPLE_BITS.index(name) for name in event.fields.split())
        flags = self.bit_fields(
            (1, 1, event.inherit), (15, 2, event.precise), (18, 1, event.sample_id_all)
        )
        body = self.pack("II", event.type, ATTR_SIZE)
        body += self.words(event.config, event.period, sample_type, event.read_format, flags)
        body += self.words(0, 0, 0, event.branch_type, REGS_MASK, 0, REGS_MASK)
        return body.ljust(ATTR_SIZE, b"\0")

    def encode(self, event, name, values):
        value = values.get(name)
        if name in ("id", "identifier"):
            return self.words(values.get("id", event.id))
        if name == "tid":
            return self.pack("II", values.get("pid", value or 0), value or 0)
        if name == "cpu":
            return self.pack("II", value or 0, 0)
        if name == "period":
            return self.words(value or event.period)
        if name == "read":
            return self.words(*value)
        if name == "callchain":
            return self.words(len(value), *value)
        if name == "raw":
            body = padded(bytes(4) + value)[4:]
            return self.pack("I", len(body)) + body
        if name == "branches":
            return self.encode_branches(event, value)
        if name in ("regs_user", "regs_intr"):
            return self.words(2, *value) if value else self.words(0)
        if name == "stack_user" and value:
            return self.words(len(value)) + value + self.words(len(value))
        if name == "aux" and value:
            return self.words(len(value)) + value
        if name == "weights":
            return self.words(value[0] | value[1] << 32 | value[2] << 48)
        return self.words(value or 0)

    def encode_branches(self, event, branches):
        body = self.words(len(branches)) + self.words(7) * (event.branch_type >> 17 & 1)
        for start, end, cycles in branches:
            body += self.words(start, end, self.bit_fields((0, 1, 1), (4, 16, cycles)))
        return body + self.words(9) * len(branches) * (event.branch_type >> 19 & 1)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def sample(self, event=None, misc=USER, **values):
        event = event or self.events[0]
        parts = (self.encode(event, name, values) for name in event.has(SAMPLE_ORDER))
        self.add(SAMPLE, b"".join(parts), misc)

    def side_band(self, kind, body, event=None, misc=0, **values):
        event = event or self.events[0]
        names = event.has(TRAILER_ORDER) if event.sample_id_all else ()
        self.add(kind, padded(body) + b"".join(self.encode(event, n, values) for n in names), misc)

    def comm(self, pid, tid, name, /, **values):
        self.side_band(COMM, self.pack("II", pid, tid) + name.encode() + b"\0", **values)

    def mmap(self, pid, start, size, path, offset=0, data=False, **values):
        body = self.pack("II", pid, pid) + self.words(start, size, offset, 0, 0, 0)
        body += self.pack("II", 3 if data else 5, 2) + path.encode() + b"\0"
        self.side_band(MMAP2, body, misc=USER | data << 13, **values)

    def compress(self, kind, piece):
        """Turns the records into a zstd stream of stored blocks, cut every piece bytes."""
        plain, self.records = b"".join(self.records), []
        for at in range(0, len(plain), piece):
            block = plain[at:][:piece]
            body = (len(block) << 3).to_bytes(3, "little") + block
            body = body if at else b"\x28\xb5\x2f\xfd\x00\x38" + body
            self.add(kind, padded(self.words(len(body)) + body) if kind == COMPRESSED2 else body)

    def offset_of(self, index):
        """Where a record starts in the file form."""
        return 104 + len(self.events) * (8 + ATTR_SIZE + 16) + sum(map(len, self.records[:index]))

    def file(self, long_size=8):
        count, data = len(self.events), b"".join(self.records)
        ids = self.words(*(event.id for event in self.events))
        attrs = b"".join(
            self.attr(event) + self.words(104 + 8 * number, 8)
            for number, event in enumerate(self.events)
        )
        table, at = b"", self.offset_of(None) + 16 * len(self.features)
        for _, body in sorted(self.features.items()):
            table, at = table + self.words(at, len(body)), at + len(body)
        bitmap = sum(1 << number for number in self.features).to_bytes(32, "little")
        longs = "4Q" if long_size == 8 else "8I"
        header = self.magic() + self.words(104, ATTR_SIZE + 16, 104 + 8 * count, len(attrs))
        header += self.words(self.offset_of(0), len(data), 0, 0)
        header += self.pack(longs, *struct.unpack("<" + longs, bitmap))
        sections = b"".join(body for _, body in sorted(self.features.items()))
        return header + ids + attrs + data + table + sections

    def pipe(self):
        head = [self.record(ATTR, self.attr(event) + self.words(event.id)) for event in self.events]
        head += [self.record(FEATURE, self.words(n) + body) for n, body in self.features.items()]
        return self.magic() + self.words(16) + b"".join(head + self.records)

    def magic(self):
        return self.words(0x32454C4946524550)

    def save(self, path="perf.data", form="file"):
        with open(path, "wb") as out:
            out.write(getattr(self, form)())
        return path


def padded(body, step=8):
    return body + bytes(-len(body) % step)
