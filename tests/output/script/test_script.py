"""script's text and JSON, on the recording of tool-tour.c and against perf script."""

import os
import signal
import subprocess

import pytest
from support import TRACE_CMD, peer_perf, recording, run, script, sf, shared, workload
from files.tracedat.recordings import tour, write_random

LOOKUP = {"ip": "0x401010", "sym": "table<int, char>::lookup", "dso": "/opt/app"}


def words(text):
    return [line.split() for line in text.split("\n")]


def columns(*options):
    return words(sf("script", "-i", tour(), *options).stdout)[:-1]


def has(record, **expected):
    return {key: record.get(key) for key in expected} == expected


def test_json_has_data_and_gaps_in_time_order_and_no_bookkeeping():
    records = script("-i", tour())
    kinds = "sample offcpu trace evt iflag branch ptwrite power gap"
    assert {record["kind"] for record in records} == set(kinds.split())
    times = [record["time"] for record in records if "time" in record]
    assert len(times) == 17 and times == sorted(times)


def test_json_of_a_sample():
    first = script("-i", tour())[0]
    assert has(first, kind="sample", event="page-faults", time=100001000001, cpu=1, pid=1000)
    assert has(first, tid=1001, comm="worker", period=1, addr="0x200000001000", **LOOKUP)
    assert first["stack"] == [
        {**LOOKUP, "sym": "load", "file": "src/table.h", "line": 7, "inlined": True},
        {**LOOKUP, "file": "src/app.cc", "line": 42},
        {"ip": "0x401120", "sym": "main", "dso": "/opt/app"},
    ]


def test_json_leaves_out_what_a_record_lacks_and_is_valid_utf8():
    _, zero, bare, *_ = script("-i", tour())
    assert zero["addr"] == "0x0" and "ip" not in zero
    assert zero["comm"] == "a\nb\033[m\ufffd%s"
    assert bare == {"kind": "sample", "event": "page-faults", "ip": "0x401010"}


def test_json_of_any_record_parses():
    written = write_random("trace.dat")
    bookkeeping = ("record kind=9 ", "record kind=10 ", "record kind=12 ")
    printed = [line for line in written if line[0] == "r" and not line.startswith(bookkeeping)]
    assert len(script()) == len(printed)


def test_json_of_a_memory_sample():
    [sample] = script("-i", tour(), "--filter", "mem_lvl == ram", kind="sample")
    assert has(sample, data_src="0x51081042", weight=250, phys_addr="0x12345040", uid=33)
    assert has(sample["mem"], op="load", lvl="ram", remote="local", dtlb="l2_miss", snoop="na")
    assert has(sample["ibs"], rip="0x401010", data3="0x1", load=True, store=False)
    assert sample["branches"] == [{"from": "0x401130", "to": "0x401000", "flags": "0x91"}]


def test_json_of_a_wait():
    [wait] = script("-i", tour(), kind="offcpu")
    assert has(wait, time=100011000001, start=99998500001, duration=12500000, runnable=4000)
    assert has(wait, state="D", cut="start", truncated=True)
    assert has(wait["waker"], pid=1000, tid=1000, comm="app")
    assert [frame["sym"] for frame in wait["waker"]["stack"]] == ["main"]
    assert wait["stack"][2] == {"ip": "0x7f0000001000"}


def test_json_of_a_tracepoint_has_each_field_in_its_type():
    [trace] = script("-i", tour(), kind="trace")
    assert trace["fields"] == {
        "where": "0xffffffff81000110",
        "delta": -5,
        "path": "/a/path",
        "tag": "fullname",
        "ports": [80, 443],
        "mask": [255, 255, 255, 0],
    }


def test_json_of_intel_pt_records_and_gaps():
    last = {record["kind"]: record for record in script("-i", tour())}
    evd = [{"type": "PFA", "payload": "0x4e2e"}, {"type": "EVD_21", "payload": "0x0"}]
    assert has(last["evt"], type="INTR", vector=14, vector_name="#PF", evd=evd, flags="bcyit")
    assert has(last["iflag"], iflag=1, via_branch=False, flags="Dt")
    assert has(last["branch"], ip="0x401010", addr="0x401120", addr_sym="main", flags="br")
    assert has(last["ptwrite"], payload="0xfeedface")
    assert last["power"]["fields"] == {"cbr": 24, "max_nonturbo": 30, "freq_mhz": 2400}
    assert has(last["gap"], reason="decode-error", detail="no code", count=None)


def test_stacks_can_be_shortened():
    def stack(*options):
        first = script("-i", tour(), *options)[0]
        return [frame["sym"][:4] for frame in first.get("stack", [])], "truncated" in first

    assert stack("--no-inline") == (["tabl", "main"], False)
    assert stack("--max-stack", "1") == (["load", "tabl"], True)
    assert stack("-G") == ([], False)
    assert columns("-F", "sym", "--max-stack", "1")[1:4] == [
        ["load", "(inlined)"],
        ["table<int,", "char>::lookup"],
        ["[truncated]"],
    ]


def test_a_column_that_was_asked_for_is_never_skipped():
    assert columns("-F", "cpu,addr,weight")[:3] == [
        ["[001]", "200000001000", "-"],
        ["[000]", "0", "-"],
        ["[-01]", "-", "-"],
    ]


@pytest.mark.parametrize(
    "fields, expected",
    [
        ("data_src", "51081042 mem_op=load mem_lvl=ram mem_remote=local mem_dtlb=l2_miss"),
        ("weight,ins_lat,retire_lat", "250 260 3"),
        ("phys_addr,data_page_size,code_page_size", "12345040 2M 4K"),
        ("misc,cgroup,mapping", "U /web /opt/app"),
        ("ip,srcline", "401010 table.h:7"),
        ("brstack", "0x401130/0x401000/M/-/-/9"),
        ("pid,tid,time", "1000/1001 100.010000:"),
    ],
)
def test_fields_of_a_memory_sample(fields, expected):
    assert sum(columns("--filter", "weight > 0", "-F", fields), []) == expected.split()


def test_fields_are_added_removed_and_chosen_by_type():
    def iflag(*options):
        return next(" ".join(line) for line in columns(*options) if "IFLAG:" in line)

    assert iflag("-F", "-comm,-tid,-sym,-dso", "-F", "+flags", "--ns") == (
        "[001] 100.017000001: iflag: Dt IFLAG: 0->1 non branch 401010"
    )
    assert iflag("-F", "synth:synth", "-F", "sw:comm") == "IFLAG: 0->1 non branch"


def test_gaps_are_shown_or_else_owned_up_to():
    assert "page-faults: gap: reason=lost count=7\n" in sf("script", "-i", tour()).stdout
    done = sf("script", "-F", "tid")
    assert "gap" not in done.stdout and "records are missing at 6 places" in done.stderr


@pytest.mark.parametrize(
    "options, message",
    [
        (["-F", "comm,dataa_src"], "did you mean data_src?"),
        (["-F", "+uregs"], "-F takes: comm, pid,"),
        (["-F", ""], "nothing to print"),
        (["-F", "soft:comm"], "no type 'soft'"),
        (["--max-stack", "-1"], "needs a number"),
        (["-D", "--json"], "takes none of"),
        (["trace.dat"], "put -i before it"),
    ],
)
def test_bad_usage_names_the_fix(options, message):
    assert message in sf("script", *options, status=2).stderr


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_is_no_error_to_print(handler):
    write_random("trace.dat")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [TRACE_CMD, "sample-filter", "script"],
        stdout=writer,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGPIPE, handler),
    )
    os.close(writer)
    assert done.stderr == b"" and done.returncode in (0, -signal.SIGPIPE)


def test_a_full_output_is_an_error():
    with open("/dev/full", "w") as full:
        argv = [TRACE_CMD, "sample-filter", "script", "-i", tour()]
        done = subprocess.run(argv, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left on device" in done.stderr


def record_with_perf(*options):
    command = ["record", "-q", "--no-bpf-event", "-N", "-o", "perf.data", *options]
    done = run(peer_perf(), *command, workload("faults"), 20, 1, 3, status=None)
    if done.returncode and os.geteuid():
        pytest.skip("needs the privilege to record")
    assert done.returncode == 0, done.stderr


def both(*options):
    theirs = run(peer_perf(), "script", "-i", "perf.data", *options).stdout
    return sf("script", "-i", "perf.data", *options).stdout, theirs


def in_workload(text):
    return [line for line in text.split("\n\n" if "\n\n" in text else "\n") if "touch" in line]


@pytest.mark.parametrize(
    "options",
    [[], ["--ns"], ["-F", "comm,pid,tid,cpu,time,event,ip,sym"], ["-F", "-period,-dso,-symoff"]],
)
def test_text_is_perf_scripts_to_the_byte(options):
    record_with_perf("-e", "page-faults", "-c", "1", "--sample-cpu")
    ours, theirs = map(in_workload, both(*options))
    assert len(ours) >= 20 and ours == theirs


def test_stacks_are_perf_scripts():
    def own_frames(text):
        return [sample.split("\n")[:5] for sample in in_workload(text)]

    record_with_perf("-e", "page-faults", "-c", "1", "-g")
    ours, theirs = map(own_frames, both("-F", "comm,tid,time,event,sym,symoff,dso,ip"))
    assert len(ours) >= 20 and ours == theirs


def test_tracepoint_text_is_perf_scripts_and_survives_import():
    record_with_perf("-e", "kmem:kfree", "-e", "exceptions:page_fault_user")
    ours, theirs = both("-F", "tid,time,event,trace")
    sf("import", "perf.data")
    assert sf("script", "-F", "tid,time,event,trace").stdout == ours
    faults = [[line for line in words(t) if "exceptions" in str(line)] for t in (ours, theirs)]
    assert len(faults[0]) > 20 and faults[0] == faults[1]
    assert "call_site=perf_event_mmap" in ours


def test_intel_pt_text_is_perf_scripts():
    path = shared("pt/cpus.data")
    ours = sf("script", "-i", path, "--itrace=I", "--ns", "-F", "+flags").stdout
    theirs = shared("pt/cpus.perf.txt").read_text()

    def events(text):
        """Those with an address, since perf prints a stale one for the others."""
        return sorted(line.split()[:-1] for line in text.split("\n") if " IP: 1 " in line)

    assert len(events(ours)) > 100 and events(ours) == events(theirs)


def test_a_field_that_no_event_has_gets_a_warning():
    done = sf("script", "-i", recording("lost-samples-4.4"), "-F", "event,phys_addr")
    assert "no event here has phys_addr; it is recorded with --phys-data" in done.stderr
