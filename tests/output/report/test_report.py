"""The default report: shares, sort keys and trees."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest
from output.report import forge
from output.report.forge import MS, Recording, perf_record
from support import FAULT_RANGE, peer_perf, rows, run, sf, workload


def table(found, *keys):
    return [tuple(row.get(key) for key in keys) for row in found]


def of(event, found):
    return [row for row in found if row["event"] == event]


def test_share_follows_period_and_events_stay_apart():
    found = rows("-i", forge.service(), "--sort", "sym")
    assert table(found, "event", "sym", "samples", "period", "percent") == [
        ("cpu-clock", "scan", 7, 7 * MS, 70),
        ("cpu-clock", "render", 3, 3 * MS, 30),
        ("cycles", "render", 1, 700, 70),
        ("cycles", "scan", 3, 300, 30),
        ("offcpu", "take_lock", 1, 30 * MS, 75),
        ("offcpu", "save", 3, 10 * MS, 25),
    ]


def test_two_events_of_one_name_stay_apart():
    recording = Recording()
    for event in [recording.samples("cycles"), recording.samples("cycles")]:
        recording.add(event, "main", period=event + 1)
    assert table(rows("-i", recording.write()), "period", "percent") == [(1, 100), (2, 100)]


def test_head_states_the_filter_and_the_share_kept():
    text = sf("report", "-i", forge.service()).stdout
    assert (
        "cycles: kept 4 of 20 samples (20.00%), 12 filtered, 4 lost\n"
        "filter: pid == 10\n"
        "period: 1000 cycles in all\n"
        "\n"
        "    self  children  samples  period  comm  dso  sym\n"
        "  70.00%    70.00%        1     700  app   app  render\n"
        "  30.00%    30.00%        3     300  app   app  scan\n"
    ) in text
    text = sf("report", "--filter", "sym == scan").stdout
    assert "cycles: kept 3 of 20 samples (15.00%), 13 filtered, 4 lost\n" in text
    assert re.search(r"^filter: .*pid == 10.*&&.*scan", text, re.M)


def test_children_ranks_callers_too():
    found = of("cpu-clock", rows("-i", forge.service(), "--sort", "sym", "--children"))
    assert table(found, "sym", "percent", "children_percent", "children_samples") == [
        ("main", 0, 100, 10),
        ("scan", 70, 70, 7),
        ("parse", 0, 60, 6),
        ("render", 30, 40, 4),
    ]
    assert all("children_percent" not in row for row in rows("--no-children"))


def branches(nodes, key):
    return [(node.get("sym"), node["percent"], branches(node[key], key)) for node in nodes]


def test_callers_and_callees():
    scan = rows("-i", forge.service(), "--sort", "sym", "--callers")[0]
    assert branches(scan["callers"], "callers") == [
        ("parse", 60, [("main", 60, [])]),
        ("render", 10, [("main", 10, [])]),
    ]
    main = rows("--sort", "sym", "--callees")[0]
    assert branches(main["callees"], "callees") == [
        ("parse", 60, [("scan", 60, [])]),
        ("render", 40, [("scan", 10, [])]),
    ]
    assert (
        "   100.00%   0.00%        0     0 ns  main\n"
        "       60.00%  |- parse\n"
        "       60.00%  |  scan\n"
        "       40.00%  `- render\n"
        "       10.00%     scan\n"
    ) in sf("report", "--sort", "sym", "--callees").stdout


def test_a_row_that_is_no_function_gets_whole_stacks():
    app = rows("-i", forge.service(), "--sort", "comm", "--callees", "--percent-limit", "20")[0]
    assert branches(app["callees"], "callees") == [
        ("main", 100, [("parse", 60, [("scan", 60, [])]), ("render", 40, [])])
    ]
    app = rows("--sort", "comm", "--callers", "--percent-limit", "50")[0]
    assert branches(app["callers"], "callers") == [
        ("scan", 70, [("parse", 60, [("main", 60, [])])])
    ]


def test_a_truncated_stack_is_marked():
    recording = Recording()
    event = recording.samples("cycles")
    recording.add(event, "outer;inner", period=3, truncated=True)
    recording.add(event, "outer;inner", period=1)
    found = rows("-i", recording.write(), "--sort", "stack")
    assert table(found, "period", "truncated") == [(3, True), (1, None)]
    assert "75.00%  [truncated]\n" in sf("report", "--callers").stdout
    assert "1 of the stacks" in sf("report").stdout


def test_percent_limit_hides_rows_and_keeps_shares():
    found = rows("-i", forge.service(), "--sort", "sym", "--percent-limit", "30.5")
    assert table(found, "sym", "percent") == [("scan", 70), ("render", 70), ("take_lock", 75)]


def test_many_rows():
    """So many that work which grows with their square would not end."""
    recording = Recording()
    event = recording.samples("cycles")
    for number in range(50000):
        recording.add(event, f"f{number}", period=1)
    found = rows("-i", recording.write(), "--callers", "--sort", "sym,stack")
    assert [row["sym"] for row in found] == sorted(f"f{number}" for number in range(50000))


def test_unknown_functions_make_one_row_for_each_file():
    recording = Recording()
    event = recording.samples("cycles")
    for dso in ["/lib/a.so", "/lib/a.so", "/lib/b.so"]:
        recording.add(event, [("", dso)], period=1)
    found = rows("-i", recording.write())
    assert table(found, "dso", "samples") == [("/lib/a.so", 2), ("/lib/b.so", 1)]
    assert "sym" not in found[0]
    assert "a.so  [unknown]\n" in sf("report").stdout


def test_keys_have_their_json_types_and_never_hide_a_sum():
    recording = Recording()
    event = recording.samples("loads", fields=forge.SAMPLE_FIELDS + " addr")
    for _ in range(2):
        recording.add(event, "main", period=5, addr=0xFFFF_8000_0000_1FC8, tid=11)
    keys = "Symbol, TID,task,addr,page,cacheline,period,event,sym"
    assert rows("-i", recording.write(), "--no-children", "--sort", keys) == [
        {
            "event": "loads",
            "sym": "main",
            "tid": 11,
            "task": {"pid": 10, "tid": 11, "comm": "app"},
            "addr": "0xffff800000001fc8",
            "page": "0xffff800000001000",
            "cacheline": "0xffff800000001fc0",
            "key_period": 5,
            "samples": 2,
            "period": 10,
            "percent": 100,
        }
    ]


@pytest.mark.parametrize(
    "argv, message",
    [
        (["--sort", "smy"], "unknown sort key 'smy'; did you mean sym?"),
        (["--sort", "srclin"], "did you mean srcline?"),
        (["--sort", "zzzzzzzzzz"], "list fields"),
        (["--sort", "addr"], "no event in this recording has addr; record with -d"),
        (["--sort", ","], "--sort needs a key"),
        (["--mem", "--off-cpu"], "one at a time"),
        (["--callers", "--callees"], "one at a time"),
        (["--callees", "--no-children"], "leave out --no-children"),
        (["--stat", "--sort", "sym"], "--stat takes neither"),
        (["--percent-limit", "101"], "from 0 to 100"),
        (["--percent-limit", "nan"], "from 0 to 100"),
        (["--color", "red"], "auto, always or never"),
        (["trace.dat"], "put -i before it"),
    ],
)
def test_bad_usage(argv, message):
    done = sf("report", "-i", forge.service(), *argv, status=2)
    assert message in done.stderr and not done.stdout


def test_a_tree_needs_stacks():
    recording = Recording()
    recording.add(recording.samples("cycles", fields="time cpu tid comm period"), period=1)
    assert "record with -g" in sf("report", "-i", recording.write(), "-g", status=2).stderr


def test_an_empty_recording_has_no_rows():
    recording = Recording()
    recording.samples("cycles")
    assert rows("-i", recording.write()) == []
    assert sf("report").stdout == "The recording has no samples.\n"


@pytest.mark.parametrize(
    "argv", [[], ["-g"], ["--callees"], ["--sort", "stack,task,waker,process"], ["--off-cpu"]]
)
def test_hostile_names_stay_text(argv):
    text = sf("report", "-i", forge.hostile(), *argv).stdout
    assert forge.is_inert(text)
    assert forge.HOSTILE_SHOWN in text and forge.HOSTILE_COMM_SHOWN in text
    assert forge.is_inert(sf("report", "--json", *argv).stdout) and rows(*argv)


def test_hostile_names_survive_json():
    row = rows("-i", forge.hostile())[1]
    assert row["sym"] == row["event"] == forge.HOSTILE.decode(errors="replace")
    assert row["comm"] == forge.HOSTILE_COMM.decode(errors="replace")


def test_known_call_tree():
    data = perf_record("-e", "page-faults", "-c", 1, "-d", "-g", workload("calls"), "tree", 50)
    found = rows("-i", data, "--filter", FAULT_RANGE, "--sort", "sym", "--children")
    shares = {
        row["sym"]: (row["samples"], row["children_samples"]) for row in found if "sym" in row
    }
    expected = {"main": (0, 500), "parse": (0, 250), "scan": (300, 300), "render": (100, 200)}
    assert shares.items() >= (expected | {"store": (100, 100), "nest": (0, 50)}).items()

    source = (Path(__file__).parents[2] / "workloads" / "calls.c").read_text()
    line = source[: source.index("/* the faulting line")].count("\n") + 1
    (row,) = rows("-i", data, "--filter", FAULT_RANGE, "--sort", "srcline")
    assert row["srcline"].endswith(f"calls.c:{line}") and row["samples"] == 500


def test_sort_by_a_tracepoints_fields():
    command = "echo a; echo b; echo cd >&2"
    data = perf_record("-e", "syscalls:sys_enter_write", "sh", "-c", f"({command}) | /bin/cat -u")
    found = rows("-i", data, "--filter", "comm == sh", "--sort", "args.fd,count")
    assert table(found, "args.fd", "count", "samples") == [(1, 2, 2), (1, 3, 1)]
    assert "did you mean count?" in sf("report", "-i", data, "--sort", "cont", status=2).stderr


class PerfRow(NamedTuple):
    children: float
    share: float
    samples: float
    period: float


def is_comparable(sym):
    """Not a bare address, nor another tracer's BPF code, which may be gone by the second read."""
    return not re.fullmatch(r"0x[0-9a-f]+|0+|bpf_(prog_[0-9a-f]{16}|trampoline_\d).*", sym)


def perf_rows(data):
    """perf report's rows that have a function and samples. One name can have several."""
    options = "--stdio -g none --no-inline --children -n --show-total-period --sort comm,dso,sym"
    text = run(peer_perf(), "report", "-i", data, *options.split(), "-t", "|").stdout
    found = {}
    for line in re.findall(r"^[^#\n].*", text, re.M):
        *numbers, comm, dso, sym = (column.strip() for column in line.split("|"))
        row = PerfRow(*(float(number.rstrip("%")) for number in numbers))
        if row.samples and is_comparable(sym[4:]):
            found.setdefault((comm, dso, sym[4:]), []).append(row)
    return found


@pytest.mark.parametrize(
    "sampling", ["-e cpu-clock -c 100000", "-e cpu-clock -F 5000", "-e page-faults -F 5000"]
)
def test_counts_and_shares_equal_perfs(sampling):
    data = perf_record(*sampling.split(), "-g", workload("calls"), "maze", 40000)
    theirs = perf_rows(data)
    ours = {
        (row["comm"], Path(row["dso"]).name, row["sym"]): row
        for row in rows("-i", data)
        if "sym" in row and is_comparable(row["sym"])
    }
    assert len(ours) > 10 and not ours.keys() ^ theirs.keys()
    for key, row in ours.items():
        peer = PerfRow(*map(sum, zip(*theirs[key])))
        rounding = 0.0051 * len(theirs[key])
        assert (row["samples"], row["period"]) == (peer.samples, peer.period), key
        assert row["percent"] == pytest.approx(peer.share, abs=rounding), key
        # Elsewhere a call may end its function, and perf counts that under the function after it.
        if key[2].startswith("room_"):
            assert row["children_percent"] == pytest.approx(peer.children, abs=rounding), key
