"""Real recordings, of other machines and of this one, read as perf reads them."""

import csv
import re
import struct
from pathlib import Path

import pytest
from files.perfdata.peer import assert_read_and_imported, perf, perf_samples
from files.perfdata.writer import COMPRESSED, COMPRESSED2
from support import (
    FAULT_RANGE,
    TRACE_CMD,
    need_root,
    peer_perf,
    recording,
    rows,
    run,
    script,
    sf,
    shared,
    stat,
    workload,
)

RECORDINGS = """armv7-multi-3.4 branch-amd-spec ctxswitch-ns-4.14 group-read-lost i686-multi-3.4
    lost-samples-4.4 old-remmap-3.2 pebs-skx-ldlat-wstruct pipe-group-6.8 pt-branches-4.14
    raw-callchain-branch-3.4 tracepoints-userevents zstd-dwarf-fork zstd-hybrid-adl
    zstd-pipe-arm64""".split()


def listed_counts(name):
    with shared("recordings/MANIFEST.tsv").open() as manifest:
        entries = {row["name"]: row for row in csv.DictReader(manifest, delimiter="\t")}
    pairs = (pair.rsplit("=", 1) for pair in entries[f"{name}.data.xz"]["samples"].split("; "))
    decoded = ("psb", "cbr", "(decode errors)", "branches") if name.startswith("pt-") else ()
    return {event: int(count) for event, count in pairs if event not in decoded}


@pytest.mark.parametrize("name", RECORDINGS)
def test_each_sample_is_what_perf_reads(name):
    path = recording(name)
    assert_read_and_imported(perf_samples(path), path)


@pytest.mark.parametrize("name", RECORDINGS)
def test_each_event_has_perfs_count(name):
    sf("import", recording(name), "--itrace=e")
    kept = {event: counts["kept"] for event, counts in stat().items() if counts["kept"]}
    shortened = {re.sub("X{9,}", "X…", event): count for event, count in kept.items()}
    assert shortened == listed_counts(name)
    assert not any(event.startswith("dummy") for event in stat())


def test_the_newer_compressed_record():
    """perf 6.12 cannot read it, so it gets the same zstd stream in the older record."""
    path = recording("zstd2-type83")
    data = bytearray(path.read_bytes())
    at, size = struct.unpack_from("<QQ", data, 40)
    end, found = at + size, 0
    while at < end:
        kind, _, size, used = struct.unpack_from("<IHHQ", data, at)
        if kind == COMPRESSED2:
            older = struct.pack("<IHH", COMPRESSED, 0, 8 + used) + data[at:][16:][:used]
            filler = struct.pack("<IHH", 68, 0, size - len(older))
            data[slice(at, at + size)] = (older + filler).ljust(size, b"\0")
            found += 1
        at += size
    Path("older.data").write_bytes(data)
    assert found
    assert_read_and_imported(perf_samples("older.data"), path)


def test_tracepoint_fields_are_perfs():
    path = recording("tracepoints-userevents")
    text = perf("script", "-f", "-i", path, "-F", "event,trace", errors="replace").stdout
    expected = re.findall(r"sched_switch: .*?(?:next_pid=|==> .*:)(\d+) ", text)
    switches = script("-i", path, "--filter", 'event == "sched:sched_switch"', kind="sample")
    assert len(expected) == 285
    assert [record["fields"]["next_pid"] for record in switches] == list(map(int, expected))


def test_a_cut_recording_gives_perfs_first_samples_and_its_architecture():
    path = recording("zstd-hybrid-adl")
    times = [sample["time"] for sample in perf_samples(path)]
    path.write_bytes(path.read_bytes()[:33000])
    done = sf("import", path, status=1)
    found = {sample["time"] for sample in script(kind="sample")}
    assert "offset 31412" in done.stderr and 400 < len(found) and found < set(times)
    assert re.search(r"arch: +x86_64", sf("report", "--stat").stdout)


def test_samples_that_the_hardware_dropped_are_lost():
    lost = {name: e["lost"] for name, e in stat("-i", recording("lost-samples-4.4")).items()}
    assert lost == {"cycles:pp": 1, "instructions:pp": 0, "branch-instructions:pp": 1}


def test_throttling_is_counted():
    assert stat("-i", recording("branch-amd-spec"))["rc4"]["throttled"] == 2


def test_pebs_has_one_tlb_miss():
    path = recording("pebs-skx-ldlat-wstruct")
    kept = script("-i", path, "--filter", "mem_dtlb > l1_hit", kind="sample")
    assert [record["data_src"] for record in kept] == ["0x10650100842"]


def test_pebs_levels_are_perfs():
    path = recording("pebs-skx-ldlat-wstruct")
    levels = {row["mem_lvl"]: row["samples"] for row in rows("--mem", "-i", path)}
    assert levels == {"lfb": 5, "l1": 4, "l3": 4, "l2": 1}


def perf_record(*argv):
    need_root()
    perf("record", "-N", "--no-bpf-event", "-o", "perf.data", *argv)


def record_faults(*options):
    perf_record("-e", "page-faults", "-c1", "-d", *options, "--", workload("faults"), 64, 8, 4)


@pytest.mark.parametrize(
    "options",
    [
        ["-g", "--sample-cpu", "--phys-data", "-W", "--all-cgroups", "--data-page-size"],
        ["-z", "--call-graph", "dwarf,1024", "--intr-regs"],
        ["-e", "minor-faults", "-k", "mono"],
        ["-e", "{minor-faults,task-clock}:S", "-i"],
        ["--threads"],
        ["--overwrite", "-m", "4"],
    ],
    ids=" ".join,
)
def test_a_recording_of_this_machine(options):
    record_faults(*options)
    assert_read_and_imported(perf_samples("perf.data"), "perf.data")


@pytest.mark.parametrize("options", [[], ["-z"]], ids=str)
def test_straight_from_perfs_pipe(options):
    need_root()
    faults = f"{workload('faults')} 64 8 4 >/dev/null"
    record = f"{peer_perf()} record -e page-faults -c 1 -d --no-bpf-event {' '.join(options)} -o -"
    read = f"{TRACE_CMD} sample-filter import -"
    run("bash", "-o", "pipefail", "-c", f"{record} -- sh -c '{faults}' | tee piped.data | {read}")
    assert_read_and_imported(perf_samples("piped.data"), "piped.data")
    assert script() == script("-i", "imported.dat")


def test_intel_pt_through_a_pipe():
    path = shared("pt/cpus.data")
    read = f"{TRACE_CMD} sample-filter import --itrace=Ie -"
    run("bash", "-o", "pipefail", "-c", f"{peer_perf()} inject -f -i {path} -o - | {read}")
    sf("import", "--itrace=Ie", path, "-o", "direct.dat")
    assert script() == script("-i", "direct.dat") and len(script(kind="evt")) == 140


def test_names_come_from_this_machine():
    record_faults()
    kept = script("-i", "perf.data", "--filter", FAULT_RANGE, kind="sample")
    assert {record["sym"] for record in kept} == {"touch"}
    assert {
        row["mapping"]
        for row in rows("-i", "perf.data", "--mem", "--sort", "mapping", "--filter", FAULT_RANGE)
    } == {"anon"}


def test_what_perfs_filter_dropped_is_filtered():
    record_faults("-e", "minor-faults", "--filter", "addr < 0x1000")
    events = stat("-i", "perf.data")
    assert (events["minor-faults"]["kept"], events["minor-faults"]["lost"]) == (0, 0)
    dump = perf("report", "-D", "-i", "perf.data").stdout
    [dropped] = re.findall(r"lost samples :(\d+) \(BPF\)", dump)
    assert events["minor-faults"]["filtered"] == int(dropped) > 500


def test_a_loss_is_counted_once():
    """The workload stops perf for a while, so that its small ring overflows."""
    faults = f"{workload('faults')} 256 8 4"
    until_asleep = "until grep -q 'State:.S' /proc/$PPID/status; do :; done"
    command = f"kill -STOP $PPID; {faults}; kill -CONT $PPID; {until_asleep}; {faults}"
    perf_record("-e", "page-faults", "-c1", "-m1", "sh", "-c", command)
    dump = perf("report", "-D", "-i", "perf.data", errors="replace").stdout
    totals = sum(map(int, re.findall(r"lost samples :(\d+)", dump)))
    assert sum(event["lost"] for event in stat("-i", "perf.data").values()) == totals > 1000


def test_perfs_sums_of_waits():
    # On a busy machine perf misses a wait now and then, so give it many.
    naps = "for i in $(seq 20); do sleep 0.01; done"
    perf_record("--off-cpu", "-e", "task-clock", "-g", "sh", "-c", naps)
    text = perf("script", "-i", "perf.data", "-G", "-F", "tid,period,event").stdout
    expected = [tuple(map(int, m)) for m in re.findall(r"(\d+) +(\d+) +offcpu-time", text)]
    waits = script("-i", "perf.data", kind="offcpu")
    assert expected and sorted((w["tid"], w["duration"]) for w in waits) == sorted(expected)
    assert all(wait["time"] < 2**63 and "cpu" not in wait for wait in waits)
    innermost = [frame for wait in waits for frame in wait.get("stack", [])[:1]]
    assert any("nanosleep" in frame.get("sym", "") for frame in innermost)


def test_perf_stat_is_named():
    need_root()
    perf("stat", "record", "-o", "perf.data", "-e", "task-clock", "true")
    assert "perf stat" in sf("import", "perf.data", status=1).stderr
