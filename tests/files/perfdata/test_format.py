"""Made-up perf.data files, for what no recording has: byte orders, rare fields, losses, damage."""

import json
import os
import random
import re
import struct
from pathlib import Path

import pytest
from files.perfdata import writer
from files.perfdata.peer import assert_read_and_imported, perf_samples
from files.perfdata.writer import BASIC, DUMMY, FORMAT_ID, FORMAT_LOST, SOFTWARE, Event, Recording
from support import TRACE_CMD, need_program, run, script, sf, stat

USER_CONTEXT = 2**64 - 512
LOAD_L1 = 0x229080142
FORMS = pytest.mark.parametrize("form", ["file", "pipe"])
ORDERS = pytest.mark.parametrize("order", "<>", ids=["little", "big"])


def samples(path, *argv):
    return script("-i", path, *argv, kind="sample")


def counts(path, key):
    return {name: event[key] for name, event in stat("-i", path).items()}


def plain(count, *events, **options):
    recording = Recording(*events, **options)
    for i in range(count):
        recording.sample(ip=0x1000 + i, tid=7, time=1000 + i)
    return recording


def with_every_field(order, branch_type=1 << 17 | 1 << 19):
    fields = " ".join(name for name in writer.SAMPLE_ORDER if name not in ("weight", "read"))
    events = Event("first", fields, branch_type=branch_type), Event("second", writer.MEMORY)
    recording = Recording(*events, order=order, arch="ppc64" if order == ">" else "x86_64")
    recording.comm(40, 41, "worker")
    recording.mmap(40, 0x400000, 0x1000, "/no/such/app")
    recording.side_band(19, recording.words(77) + b"/jobs\0")
    common = dict(ip=0x400010, pid=40, tid=41, cpu=3, addr=0x601040, data_src=LOAD_L1)
    recording.sample(
        **common,
        time=5000,
        period=12345,
        stream_id=1,
        callchain=[USER_CONTEXT, 0x400010, 0x400200],
        raw=b"payload",
        branches=[(1, 2, 3), (4, 5, 6)],
        regs_user=[1, 2, 3],
        stack_user=bytes(16),
        weights=(70000, 22, 33),
        txn=6,
        regs_intr=[4, 5, 6],
        phys_addr=0x9040,
        cgroup=77,
        data_pgsz=2 << 20,
        code_pgsz=4096,
        aux=bytes(8),
    )
    recording.sample(events[1], **common, time=4000, weight=1 << 40)
    return recording


@FORMS
@ORDERS
def test_every_sample_field(order, form):
    path = with_every_field(order).save(form=form)
    second, first = samples(path)
    expected = {
        **dict(event="first", time=5000, cpu=3, pid=40, tid=41, comm="worker", period=12345),
        **dict(ip="0x400010", dso="/no/such/app", addr="0x601040", phys_addr="0x9040"),
        **dict(weight=70000, data_src=hex(LOAD_L1)),
    }
    assert {key: first[key] for key in expected} == expected
    assert [frame["ip"] for frame in first["stack"]] == ["0x400010", "0x400200"]
    assert (second["event"], second["weight"], second["period"]) == ("second", 1 << 40, 1000)
    rest = "weight2 == 22, weight3 == 33, txn == 6, data_pgsz == 2M, code_pgsz == 4K, id == 100"
    assert len(samples(path, "--filter", rest + ', cgroup == "/jobs", user')) == 1


@ORDERS
def test_perf_reads_the_made_up_file_alike(order):
    path = with_every_field(order, branch_type=1 << 17).save()
    assert_read_and_imported(perf_samples(path), path)


def test_features_of_a_32_bit_big_endian_machine():
    recording = plain(1, Event("named"), order=">", arch="ppc")
    Path("perf.data").write_bytes(recording.file(long_size=4))
    assert counts("perf.data", "kept") == {"named": 1}


def test_the_period_is_the_attributes_when_samples_lack_it():
    path = plain(1, Event(fields="ip tid time", period=4321)).save()
    assert samples(path)[0]["period"] == 4321


@pytest.mark.parametrize(
    "kind, config, addr",
    [(SOFTWARE, writer.PAGE_FAULTS, "0x0"), (SOFTWARE, writer.CPU_CLOCK, None), (11, 0, None)],
)
def test_zero_is_an_address_only_for_a_fault(kind, config, addr):
    path = plain(1, Event("e", writer.MEMORY + " phys_addr", kind, config)).save()
    sf("import", path)
    for [sample] in samples(path), samples("trace.dat"):
        assert sample.get("addr") == addr and "phys_addr" not in sample


@FORMS
@pytest.mark.parametrize("kind", [writer.COMPRESSED, writer.COMPRESSED2])
def test_records_straddle_compressed_ones(kind, form):
    recording = plain(100)
    recording.compress(kind, piece=37)
    assert [s["time"] for s in samples(recording.save(form=form))] == list(range(1000, 1100))


@FORMS
def test_standard_input(form):
    path = plain(5).save(form=form)
    piped = run("sh", "-c", f"cat {path} | {TRACE_CMD} sample-filter script --json -i -").stdout
    assert [json.loads(line) for line in piped.splitlines()] == samples(path)


@FORMS
@pytest.mark.parametrize("rounds", [True, False])
def test_rings_are_merged_by_time(rounds, form):
    recording, rng, clocks = Recording(), random.Random(1), [1] * 4
    for limit in range(1000, 20000, 1000):
        for cpu in range(4):
            while clocks[cpu] < limit + rng.randrange(900):
                recording.sample(tid=7, cpu=cpu, time=clocks[cpu])
                clocks[cpu] += rng.randrange(30)
        if rounds:
            recording.add(writer.FINISHED_ROUND)
    times = [sample["time"] for sample in samples(recording.save(form=form))]
    assert times == sorted(times) and len(times) == len(recording.records) - 19 * rounds


def test_a_name_applies_from_its_time_not_its_place():
    recording = Recording()
    recording.comm(7, 7, "after", tid=7, time=20)
    recording.comm(7, 7, "before")
    for time in 30, 10:
        recording.sample(tid=7, time=time)
    assert [sample["comm"] for sample in samples(recording.save())] == ["before", "after"]


def test_a_record_without_a_time_keeps_its_place():
    recording = Recording(Event(sample_id_all=False))
    for time, name in (10, "before"), (30, "after"):
        recording.comm(7, 7, name)
        recording.sample(tid=7, time=time)
    assert [sample["comm"] for sample in samples(recording.save())] == ["before", "after"]


def test_memory_stays_flat_without_rounds():
    recording = Recording(Event(fields=BASIC + " aux"))
    for cpu in range(3):
        for i in range(4000):
            recording.sample(tid=7, cpu=cpu, time=1 + 3 * i + cpu, aux=bytes(8000))
    read = [TRACE_CMD, "sample-filter", "script", "--json", "-i", recording.save()]
    done = run(need_program("time"), "-f", "%M", *read, env={**os.environ, "TMPDIR": "."})
    assert [json.loads(line)["time"] for line in done.stdout.splitlines()] == list(range(1, 12001))
    assert int(done.stderr.split()[-1]) * 1024 < os.path.getsize("perf.data") / 2
    in_memory = run(*read, env={**os.environ, "TMPDIR": "no-such-place"})
    assert in_memory.stdout == done.stdout and in_memory.stderr.count("set TMPDIR") == 1


def test_events_of_one_name_stay_apart():
    recording = plain(2, Event(), Event(), Event("dummy:u", type=SOFTWARE, config=DUMMY))
    recording.sample(recording.events[1], time=2000)
    assert counts(recording.save(), "kept") == {"cycles": 2, "cycles#2": 1}


@pytest.mark.parametrize("inherit, periods", [(False, [10, 15, 5]), (True, [10, 25, 20])])
def test_leader_sampling_gives_each_counters_step(inherit, periods):
    group = dict(fields=BASIC + " read", read_format=writer.FORMAT_GROUP | FORMAT_ID)
    recording = Recording(Event("leader", **group, inherit=inherit), Event("member", **group))
    for time, (tid, count) in enumerate([(1, 10), (2, 25), (1, 30)], 1):
        recording.sample(tid=tid, time=time, read=[2, count, 100, 4 * (time == 3), 101])
    got = [(sample["event"], sample["period"]) for sample in samples(recording.save())]
    assert got == [("leader", period) for period in periods] + [("member", 4)]


def test_a_wait_of_perf_6_16():
    recording = Recording(Event("offcpu-time", BASIC + " raw", SOFTWARE, writer.BPF_OUTPUT))
    wait = struct.pack("<II6Q", 40, 41, 700, 3, USER_CONTEXT, 0x400010, 0x400200, 0)
    recording.sample(tid=99, time=5000, raw=wait)
    [record] = script("-i", recording.save())
    assert [record[key] for key in ("kind", "tid", "start", "duration")] == [
        "offcpu",
        41,
        4300,
        700,
    ]
    assert [frame["ip"] for frame in record["stack"]] == ["0x400010", "0x400200"]


@ORDERS
def test_a_deferred_user_stack_joins_its_samples(order):
    recording, kernel = Recording(Event(fields=BASIC + " callchain"), order=order), 2**64 - 4096
    for time, cookie in (1, 55), (2, 55), (3, 66):
        chain = [2**64 - 128, kernel, 2**64 - 640, cookie]
        recording.sample(misc=writer.KERNEL, ip=kernel, tid=7, time=time, callchain=chain)
    recording.side_band(22, recording.words(55, 2, 0x400010, 0x400200), tid=7, time=4)
    found = samples(recording.save())
    stacks = [[int(frame["ip"], 16) for frame in sample["stack"]] for sample in found]
    assert stacks == [[kernel, 0x400010, 0x400200]] * 2 + [[kernel]]
    assert [sample.get("truncated", False) for sample in found] == [False, False, True]


def with_tracepoint(order, argument="REC->stage"):
    recording = Recording(Event("job:step", BASIC + " raw", writer.TRACEPOINT, 9), order=order)
    recording.describe_tracepoint(
        "job",
        "name: step\nID: 9\nformat:\n"
        "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
        "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
        "\tfield:int stage;\toffset:8;\tsize:4;\tsigned:1;\n\n"
        f'print fmt: "%s", __print_flags({argument}, "|", {{ 1, "A" }})\n',
    )
    recording.sample(tid=7, time=1000, raw=recording.pack("HHii", 9, 0, 7, -258))
    return recording


@FORMS
@ORDERS
def test_a_tracepoints_fields(order, form):
    sf("import", with_tracepoint(order).save(form=form))
    for path in "perf.data", "trace.dat":
        assert [s["fields"] for s in samples(path, "--filter", "stage == -258")] == [
            {"stage": -258}
        ]


def test_a_format_that_crashes_libtraceevent_costs_no_sample():
    done = sf("script", "-i", with_tracepoint("<", "REC->other & 1").save(), status=None)
    assert "job:step" in done.stdout
    # Not every version of the library crashes on it.
    assert done.returncode == 0 or (done.returncode == 1 and "offset" in done.stderr)


def lossy(*events, totals=()):
    recording = plain(1, *events)
    recording.side_band(writer.LOST, recording.words(events[-1].id, 30), tid=7, time=2000, cpu=1)
    for event, total in zip(events, totals):
        recording.side_band(writer.LOST_SAMPLES, recording.words(total), event)
    return recording.save()


def test_a_loss_has_its_time_and_its_total():
    path = lossy(Event(read_format=FORMAT_LOST), totals=[34])
    gaps = [(gap["time"], gap.get("cpu"), gap["count"]) for gap in script("-i", path, kind="gap")]
    assert gaps == [(2000, 1, 30), (2000, None, 4)]


@pytest.mark.parametrize(
    "read_format, totals, lost",
    [(FORMAT_LOST, [28, 2], (28, 2)), (FORMAT_LOST, [], (30, 0)), (0, [], (30, 0))],
)
def test_a_loss_in_a_shared_ring(read_format, totals, lost):
    dummy = Event("dummy:u", type=SOFTWARE, config=DUMMY, read_format=read_format)
    path = lossy(Event(read_format=read_format), dummy, totals=totals)
    found = json.loads(sf("report", "--stat", "--json", "-i", path).stdout)
    assert (found["events"][0]["lost"], found["side_band_lost"]) == lost


@FORMS
def test_unknown_parts_get_one_notice(form):
    recording = plain(3)
    recording.features[90] = bytes(8)
    for place, kind in enumerate([40, 200, 200]):
        recording.records.insert(2 * place, recording.record(kind, bytes(16)))
    done = sf("script", "-i", recording.save(form=form))
    [notice] = done.stderr.splitlines()
    assert notice.endswith("records of type 40, 200; header feature 90")
    assert len(done.stdout.splitlines()) == 3


def read_damaged(data):
    """How many samples script and import both give, and the offsets in the message."""
    Path("damaged.data").write_bytes(data)
    done = sf("script", "--json", "-i", "damaged.data", status=1)
    imported = sf("import", "damaged.data", status=1)
    assert len(script(kind="sample")) == len(done.stdout.splitlines())
    assert done.stderr.splitlines()[-1] in imported.stderr and "damaged.data is" in done.stderr
    return len(done.stdout.splitlines()), list(map(int, re.findall(r"offset (\d+)", done.stderr)))


@pytest.mark.parametrize("into", [0, 3, 8, 47])
def test_a_cut_file_gives_the_samples_before_the_cut(into):
    recording = plain(10)
    end = recording.offset_of(6)
    assert read_damaged(recording.file()[: end + into]) == (6, [end])
    assert list(stat()) == ["cycles"]


def test_a_cut_pipe():
    data = plain(10).pipe()
    assert read_damaged(data[:-20]) == (9, [len(data) - 56])


@pytest.mark.parametrize(
    "bad",
    [
        bytes(56),
        b"\xff" * 56,
        struct.pack("<IHH", writer.SAMPLE, 0, 4),
        struct.pack("<IHH", writer.SAMPLE, 0, 0xFFF8),
        struct.pack("<IHHQ", writer.SAMPLE, 0, 16, 100),
        struct.pack("<IHHQ", writer.SAMPLE, 0, 56, 12345) + bytes(40),
        struct.pack("<IHH", writer.COMM, 0, 8),
        struct.pack("<IHHQ", writer.COMPRESSED, 0, 16, 1),
    ],
    ids=["zeros", "ones", "tiny", "huge", "short", "unknown id", "empty comm", "not zstd"],
)
def test_a_bad_record_ends_the_reading(bad):
    recording = plain(10, Event(), Event("other"))
    recording.records.insert(4, bad)
    assert read_damaged(recording.file()) == (4, [recording.offset_of(4)])


def test_a_file_that_perf_never_finished():
    recording = plain(10)
    data = bytearray(recording.file()[: recording.offset_of(None)])
    struct.pack_into("<Q", data, 48, 0)
    assert read_damaged(data) == (10, [len(data)])


@pytest.mark.parametrize("missing", [1, 300, 480])
def test_features_that_are_cut_off_cost_no_sample(missing):
    data = plain(10).file()[:-missing]
    count, offsets = read_damaged(data)
    assert (count, offsets[0]) == (10, len(data))


@pytest.mark.parametrize("size", [9, 50, 104, 200])
def test_a_cut_header_leaves_the_output_alone(size):
    Path("perf.data").write_bytes(plain(1).file()[:size])
    Path("trace.dat").write_text("earlier")
    assert re.search(r"is damaged: .* offset \d+", sf("import", "perf.data", status=1).stderr)
    assert Path("trace.dat").read_text() == "earlier"


def test_other_input_is_named():
    os.mkdir("folder")
    assert "is a directory" in sf("import", "folder", status=1).stderr
    assert "no perf.data" in sf("import", "-", input="some text, and more", status=1).stderr
    assert "is empty" in sf("import", "-", input="", status=1).stderr
