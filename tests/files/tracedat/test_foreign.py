"""Files as plain trace-cmd record writes them, made here from trace-cmd.dat.v6(5)."""

import re
import struct
import zlib
from pathlib import Path

import pytest
from support import script, sf, stat
from files.tracedat.recordings import convert, report

PAGE = 4096
HEADER_PAGE = (
    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
    "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
    "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
)
FORMAT = (
    "name: {name}\nID: {id}\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
    "\tfield:void * func;\toffset:8;\tsize:8;\tsigned:0;\n"
    "\tfield:const char * what;\toffset:16;\tsize:8;\tsigned:0;\n"
    "\tfield:u32 n;\toffset:24;\tsize:4;\tsigned:0;\n\n"
    'print fmt: "%ps %s n=%u", REC->func, REC->what, REC->n\n'
)


def sized(code, text):
    return struct.pack("<" + code, len(text)) + text.encode()


def word(kind, delta):
    return struct.pack("<I", delta << 5 | kind)


def event(n, delta, padding=0, event_id=300):
    data = struct.pack("<HHiQQI", event_id, 0, 42, 0xFFFFFFFF81000010, 0xFFFFFFFF82000000, n)
    if padding:
        return word(0, delta) + struct.pack("<I", len(data) + padding + 4) + data + bytes(padding)
    return word(len(data) // 4, delta) + data


def time_event(kind, time):
    return word(kind, time % (1 << 27)) + struct.pack("<I", time >> 27)


def page(time, events, missed=0):
    commit = len(events) | (3 << 30 if missed else 0)
    return (struct.pack("<QQ", time, commit) + events + struct.pack("<Q", missed)).ljust(
        PAGE, b"\0"
    )


def option(number, text):
    return struct.pack("<H", number) + sized("I", text + "\0")


def write_file(cpus, ftrace_formats=()):
    front = b"\x17\x08\x44tracing6\0\0\x08" + struct.pack("<I", PAGE)
    front += b"header_page\0" + sized("Q", HEADER_PAGE) + b"header_event\0" + sized("Q", "\n")
    front += struct.pack("<I", len(ftrace_formats))
    front += b"".join(sized("Q", text) for text in ftrace_formats)
    front += struct.pack("<I", 1) + b"demo\0" + struct.pack("<I", 2)
    front += sized("Q", FORMAT.format(name="tick", id=300))
    front += sized("Q", FORMAT.format(name="unused", id=301))
    front += sized("I", "ffffffff81000000 T do_tick\nffffffff81000100 T other\n")
    front += sized("I", '0xffffffff82000000 : "begin"\n') + sized("Q", "42 my app\n")
    front += struct.pack("<I", len(cpus)) + b"options  \0"
    front += option(5, "Linux box 6.1.0 x86_64") + option(7, "500") + b"\0\0flyrecord\0"
    offset = PAGE
    for data in cpus:
        front += struct.pack("<QQ", offset, len(data))
        offset += len(data)
    Path("trace.dat").write_bytes(front.ljust(PAGE, b"\0") + b"".join(cpus))


@pytest.fixture
def foreign():
    discarded = word(29, 7) + struct.pack("<I", 12) + bytes(8)
    first = event(0, 0) + time_event(30, 1 << 30) + event(2, 5, padding=200) + discarded
    first += event(3, 1) + time_event(31, 5 * 10**9) + event(5, 0)
    second = page(10**9 + 9, event(1, 0)) + page(3 * 10**9, event(4, 0), missed=17)
    write_file([page(10**9, first), b"", second])


@pytest.mark.parametrize("compression", [None, "none", "zstd"])
def test_records_are_those_that_trace_cmd_reports(foreign, compression):
    path = "trace.dat"
    if compression:
        path = convert(path, "--file-version", "7", "--compression", compression)
    pattern = r"my app-42 +\[(\d+)\] +(\d+)\.(\d{9}): tick: +do_tick begin n=(\d+)"
    shown = re.findall(pattern, "\n".join(report("-t", "-i", path)))
    records = script("-i", path, kind="trace")
    assert [record["fields"]["n"] for record in records] == list(range(6))
    assert [(r["cpu"], r["time"], r["fields"]["n"]) for r in records] == [
        (int(cpu), int(seconds + rest), int(n)) for cpu, seconds, rest, n in shown
    ]
    assert {(r["event"], r["tid"], r["comm"]) for r in records} == {("demo:tick", 42, "my app")}


def test_zlib_is_read_too(foreign):
    """Debian's trace-cmd cannot write it, so the data of CPU 0 is packed here."""
    data = Path(convert("trace.dat", "--file-version", "7", "--compression", "none")).read_bytes()
    old = data.index(b"\0" + struct.pack("<II", PAGE, 2)) + 9
    section = struct.unpack_from("<Q", data, data.rindex(b"\0", 0, old - 9) - 8)[0]
    _, offset, size = struct.unpack_from("<IQQ", data, old)
    packed = zlib.compress(data[offset : offset + size])
    chunks = struct.pack("<III", 1, len(packed), size) + packed
    data = bytearray(data.replace(b"none\0", b"zlib\0", 1))
    struct.pack_into("<IIQQ", data, old - 4, 1, 0, len(data), len(chunks))
    data[section + 2] = 1
    Path("zlib.dat").write_bytes(data + chunks)
    expected = [(record["time"], record["fields"]) for record in script() if record["cpu"] == 0]
    assert [(record["time"], record["fields"]) for record in script("-i", "zlib.dat")] == expected


def test_text_follows_the_print_format(foreign):
    assert sf("script", "-F", "trace").stdout.split("\n")[0] == "do_tick begin n=0"


def test_missed_events_are_lost_and_unused_formats_are_no_events(foreign):
    events = stat()
    assert {name: (e["kept"], e["lost"]) for name, e in events.items()} == {
        "demo:tick": (6, 0),
        "ftrace": (0, 17),
    }
    assert [cpu["cpu"] for cpu in events["ftrace"]["cpus"]] == [2]


def test_fields_can_be_filtered_and_the_result_is_a_trace_dat(foreign):
    sf("import", "trace.dat", "--filter", "n >= 4", "-o", "few.dat")
    lines = report("-F", "tick", "-i", "few.dat")
    assert [line.split(None, 5)[5] for line in lines] == ["do_tick begin n=4", "do_tick begin n=5"]
    assert stat("-i", "few.dat")["demo:tick"]["filtered"] == 4


def test_a_record_without_a_format_is_skipped_with_a_warning():
    write_file([page(10**9, event(0, 0) + event(1, 1, event_id=999) + event(2, 1))])
    done = sf("script", "-F", "trace")
    assert done.stdout.count("\n") == 2 and "skipped 1\n" in done.stderr


def test_a_format_that_crashes_libtraceevent_is_named(foreign):
    (path,) = Path().glob("*.dat")
    path.write_bytes(path.read_bytes().replace(b"REC->what, REC->n\n", b"REC->unknown & 11\n"))
    done = sf("script", "-i", path, status=None)
    # Not every version of the library crashes on it.
    assert done.returncode == 0 or (done.returncode == 1 and "is damaged" in done.stderr)


def graph_format(name, number, *fields):
    head = FORMAT.format(name=name, id=number).split("\n\n")[0]
    lines = [
        f"\tfield:u64 {field};\toffset:{8 + 8 * at};\tsize:8;\tsigned:0;\n"
        for at, field in enumerate(("func", "depth", *fields))
    ]
    return f'{head}\n\n{"".join(lines)}\nprint fmt: "%ps", REC->func\n'


def test_a_call_that_returns_on_another_cpu_keeps_its_records_in_order():
    def call(number, delta, *times):
        data = struct.pack(f"<HHiQQ{len(times)}Q", number, 0, 42, 0xFFFFFFFF81000000, 0, *times)
        return word(len(data) // 4, delta) + data

    leaf = call(11, 100) + call(10, 1, 0, 1)
    write_file(
        [
            page(1000, leaf + call(11, 200) + leaf + leaf),
            page(1050, leaf + call(10, 160, 0, 10) + leaf + leaf),
        ],
        [
            graph_format("funcgraph_entry", 11),
            graph_format("funcgraph_exit", 10, "calltime", "rettime"),
        ],
    )
    shown = re.findall(r"\[(\d+)\] +0\.(\d{9}): (\w+)", "\n".join(report("-t", "-N", "-R")))
    assert len(shown) == 14
    assert [(r["cpu"], r["time"], r["event"]) for r in script()] == [
        (int(cpu), int(time), f"ftrace:{name}") for cpu, time, name in shown
    ]
