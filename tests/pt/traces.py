"""Intel PT packets, and a perf.data around them. A TSC tick lasts a nanosecond here."""

import struct

CONFIG = {"pt": 0, "cyc": 1, "pwr_evt": 4, "mtc": 9, "tsc": 10, "ptw": 12, "branch": 13}
CONFIG |= {"event": 31, "notnt": 55}
INTR, IRET, SMI, RSM, VMENTRY, VMEXIT = 1, 2, 3, 4, 7, 8
START, TID, PMU, RATIO, CRYSTAL = 10**12, 500, 9, 10, 25
KERNEL = 0xFFFFFFFF81000000
COMM, EXIT, MMAP2, AUX, ITRACE_START, SWITCH = 3, 4, 10, 11, 12, 14

PSB, PSBEND, OVF, STOP = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x02\x83"


def little(value, size):
    return value.to_bytes(size, "little")


def ip_packet(opcode):
    return lambda ip=None: bytes([opcode]) if ip is None else bytes([0xC0 | opcode]) + little(ip, 8)


tip, pge, pgd, fup = map(ip_packet, (0x0D, 0x11, 0x01, 0x1D))


def extended(opcode, payload=0, size=0):
    return bytes([2, opcode]) + little(payload, size)


def tsc(time):
    return b"\x19" + little(START + time, 7)


def tma(time):
    ticks, rest = divmod(START + time, CRYSTAL)
    return extended(0x73, ticks & 0xFFFF | rest << 24, 5)


def mtc(time, period=0):
    return bytes([0x59, (START + time) // CRYSTAL >> period & 0xFF])


def cyc(count):
    packet, count = [(count & 31) << 3 | 3], count >> 5
    while count:
        packet[-1] |= 1 if len(packet) > 1 else 4
        packet.append((count & 127) << 1)
        count >>= 7
    return bytes(packet)


def cbr(ratio):
    return extended(0x03, ratio, 2)


def mode(iflag, bits=64):
    return bytes([0x99, iflag << 2 | {16: 0, 64: 1, 32: 2}[bits]])


def tsx(inside=0, abort=0):
    return bytes([0x99, 0x20 | abort << 1 | inside])


def tnt(*taken):
    bits = int("1" + "".join(str(int(bit)) for bit in taken), 2)
    return bytes([bits << 1]) if len(taken) <= 6 else extended(0xA3, bits, 6)


def cfe(kind, vector=0, ip=False):
    return extended(0x13, vector << 8 | ip << 7 | kind, 2)


def evd(kind, payload):
    return extended(0x53, payload << 8 | kind, 9)


def psb(time, ip=None, iflag=1, bits=64):
    where = b"" if ip is None else fup(ip)
    return PSB + tsc(time) + tma(time) + cbr(RATIO) + mode(iflag, bits) + where + PSBEND


def config_of(terms, mtc_period=0):
    return sum(1 << CONFIG[term] for term in f"pt,{terms}".split(",")) | mtc_period << 14


class PerfData:
    """Writes a recording of thread TID or, with `cpus`, of that many CPUs."""

    def __init__(self, path, terms="tsc,branch,event,notnt", cpus=0, mtc_period=0, **info):
        self.path, self.cpus, self.heads = path, cpus, {}
        self.ids = range(1, 1 + max(cpus, 1))
        sample_type = 0x10007 | bool(cpus) << 7
        config = config_of(terms, mtc_period)
        flags = 1 << 18 | 1 << 26
        self.attr = struct.pack("<2I5Q80x", PMU, 128, config, 1, sample_type, 0, flags)
        self.file = open(path, "wb")
        self.file.write(bytes(104) + self.attr + struct.pack("<2Q", 248, 8 * len(self.ids)))
        self.file.write(b"".join(little(number, 8) for number in self.ids))
        self.data_at = self.file.tell()
        words = [1, PMU, 0, 1, 0, 1, 1 << 10, 1 << 11, 2 * bool(cpus), info.get("snapshot", 0)]
        words += [bool(cpus), 1 << 9, 15 << 14, CRYSTAL, 1, 2, RATIO]
        text = info.get("filter", "").encode()
        padded = text + bytes(8 - len(text) % 8) if text else b""
        head = b"".join(little(word, 8) for word in [*words, len(text)])
        self.record(70, head + padded + little(info.get("iflag", "event" in terms), 8))
        self.side(COMM, struct.pack("<2I16s", TID, TID, b"traced"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        size = self.file.tell() - self.data_at
        self.file.write(struct.pack("<2QI64s", self.file.tell() + 16, 68, 64, b"x86_64"))
        self.file.seek(0)
        self.file.write(b"PERFILE2")
        self.file.write(struct.pack("<6Q16xQ", 104, 144, 104, 144, self.data_at, size, 1 << 6))
        self.file.close()

    def record(self, kind, body=b"", misc=0):
        self.file.write(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)

    def side(self, kind, body=b"", time=None, tid=TID, cpu=0, misc=0):
        body += struct.pack("<2IQ", tid, tid, 0 if time is None else START + time)
        self.record(kind, body + little(cpu, 8) * bool(self.cpus) + little(1 + cpu, 8), misc)

    def map(self, path, start, size, offset=0, time=None):
        name = str(path).encode()
        name += bytes(8 - len(name) % 8)
        body = struct.pack("<2I3Q24x2I", TID, TID, start, size, offset, 5, 2) + name
        self.side(MMAP2, body, time, misc=2)

    def trace(self, *packets, cpu=0, offset=None):
        data = b"".join(packets)
        offset = self.heads.get(cpu, 0) if offset is None else offset
        self.heads[cpu] = offset + len(data)
        data += bytes(-len(data) % 8)
        owner = (-1, cpu) if self.cpus else (TID, -1)
        self.record(71, struct.pack("<3QI2i4x", len(data), offset, START, cpu, *owner))
        self.file.write(data)


def write(*packets, path="perf.data", **options):
    with PerfData(path, **options) as out:
        out.trace(*packets)
    return path
