"""Folded stacks as flamegraph.pl reads them, profiles as pprof does, and the verb itself."""

import gzip
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from output.report import forge
from output.report.forge import Recording, perf_record
from support import FAULT_RANGE, need_program, run, sf, workload

FLAMEGRAPH_PL = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
FORMATS = ["folded", "flamegraph", "pprof", "perfetto"]


def folded(*argv, **options):
    return sf("export", "--format", "folded", *argv, **options)


def flamegraph_pl(text):
    """The (name, weight) of each frame that it draws."""
    if not FLAMEGRAPH_PL.exists():
        pytest.skip("needs flamegraph.pl, from libdevel-nytprof-perl")
    done = run("perl", FLAMEGRAPH_PL, input=text)
    assert not done.stderr
    titles = ElementTree.fromstring(done.stdout).iter("{http://www.w3.org/2000/svg}title")
    found = (re.fullmatch(r"(.*) \(([\d,]+) samples, [\d.]+%\)", title.text) for title in titles)
    return sorted((match[1], int(match[2].replace(",", ""))) for match in found)


def pprof(*argv):
    done = run(need_program("go"), "tool", "pprof", *argv, "profile.pb.gz")
    assert not done.stderr
    return done.stdout


def top(*argv):
    """(flat, cumulative) by function."""
    text = pprof("-top", "-nodefraction=0", *argv)
    found = re.findall(
        r"^ *(\d+)\D\S* +\S+% +\S+% +(\d+)\D\S* +\S+%  (.*)", text.replace(" 0 ", " 0x "), re.M
    )
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in found}


def export_pprof(*argv):
    sf("export", "--format", "pprof", "-o", "profile.pb.gz", *argv)


def test_folded_weighs_by_period_and_names_its_unit():
    done = folded("-i", forge.service(), "--filter", "event == cycles")
    assert done.stdout == "app;main;parse;scan 300\napp;main;render 700\n"
    assert "cycles is weighed in cycles: kept 4 of 20 samples" in done.stderr
    assert flamegraph_pl(done.stdout) == [
        ("all", 1000),
        ("app", 1000),
        ("main", 1000),
        ("parse", 300),
        ("render", 700),
        ("scan", 300),
    ]


def test_folded_gives_each_event_a_root():
    done = folded("-i", forge.service())
    roots = {("cpu-clock (ns)", 10_000_000), ("offcpu (ns)", 40_000_000)}
    assert roots < set(flamegraph_pl(done.stdout))
    assert "cycles (cycles);app;main;render 700\n" in done.stdout
    assert "a total over them means nothing" in done.stderr


def test_inputs_add_up_but_events_of_one_input_never_do():
    recording = Recording()
    first, second = recording.samples("cycles", "cycles"), recording.samples("cycles", "cycles")
    recording.add(first, "main;render", period=1)
    recording.add(second, "main;render", period=20)
    text = folded("-i", forge.service(), "-i", recording.write("more.dat")).stdout
    assert "cycles (cycles);app;main;render 701\n" in text
    assert "cycles #2 (cycles);app;main;render 20\n" in text


def test_folded_has_one_line_for_each_stack():
    recording = Recording()
    event = recording.samples("cycles")
    recording.add(event, [("init", "/lib/a.so")], period=1)
    recording.add(event, [("init", "/lib/b.so")], period=2)
    recording.add(event, [("init", "/lib/b.so"), ("", "/lib/c.so")], period=4)
    recording.add(event, "init", period=8, truncated=True)
    recording.add(event, period=16, comm="")
    assert folded("-i", recording.write()).stdout.splitlines() == [
        "[unknown] 16",
        "app;[truncated];init 8",
        "app;init 3",
        "app;init;[c.so] 4",
    ]


def test_folded_keeps_hostile_names_whole():
    text = folded("-i", forge.hostile(), "--filter", "event == offcpu").stdout
    name = forge.HOSTILE_SHOWN.replace(";", "\\x3b").replace(" 12", "\\x2012")
    assert text.count("\n") == 1 and text.count(";") == 2 and forge.is_inert(text)
    assert text.endswith(f";{name} {forge.MS}\n")
    # flamegraph.pl shows angle brackets as round ones.
    assert (name.replace("<", "(").replace(">", ")"), forge.MS) in flamegraph_pl(text)
    done = folded()
    assert forge.is_inert(done.stdout + done.stderr) and done.stdout.count("\n") == 3


def test_known_stacks_with_and_without_inlined_calls():
    data = perf_record("-e", "page-faults", "-c", 1, "-d", "-g", workload("calls"), "tree", 10)
    expected = {
        "nest;nest;nest;store": "10",
        "parse;scan": "40",
        "parse;store": "10",
        "render": "20",
        "render;scan": "20",
    }
    argv = ["-i", data, "--filter", FAULT_RANGE]
    plain, inlined = folded(*argv).stdout, folded(*argv, "--inline").stdout
    assert dict(re.findall(r"^calls;.*;main;(.*) (\d+)$", plain, re.M)) == expected
    assert dict(re.findall(r"^calls;.*;main;(.*);fault (\d+)$", inlined, re.M)) == expected
    export_pprof(*argv)
    assert top().items() > {"scan": (60, 60), "render": (20, 40), "nest": (0, 10)}.items()
    export_pprof(*argv, "--inline")
    (line,) = (name for name, (flat, _) in top("-lines").items() if flat == 100)
    assert re.fullmatch(r"fault .*calls\.c:\d+ \(inline\)", line)


def test_pprof_has_columns_for_each_event():
    export_pprof("-i", forge.service())
    assert top("-unit=ms") == {"scan": (7, 7), "render": (3, 4), "main": (0, 10), "parse": (0, 6)}
    assert top("-sample_index=cycles")["render"] == (700, 700)
    assert top("-sample_index=offcpu", "-unit=ms")["take_lock"] == (0, 30)
    raw = pprof("-raw")
    assert "cpu-clock/nanoseconds[dflt] cycles_samples/count cycles/cycles" in raw
    assert re.search(r"^ +6 +6000000 +3 +300 +0 +0: .*\n +comm:\[app\]", raw, re.M)
    assert "cycles: kept 4 of 20 samples (20.00%), 12 filtered, 4 lost; filter: pid == 10" in raw


def test_pprof_keeps_hostile_names_as_text():
    export_pprof("-i", forge.hostile())
    raw = pprof("-raw")
    assert forge.is_inert(raw) and forge.HOSTILE_COMM_SHOWN in raw
    assert top("-unit=ms")[forge.HOSTILE_SHOWN] == (1, 1)


def test_pprof_reads_an_empty_profile():
    export_pprof("-i", forge.service(), "--filter", "pid == 99")
    assert "samples/count" in pprof("-raw")


@pytest.mark.parametrize("name", FORMATS)
def test_a_failed_export_leaves_the_old_file(name):
    Path("out").write_text("old")
    sf("export", "--format", name, "-o", "out", "-i", forge.service(), "-i", "missing", status=1)
    assert Path("out").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["out", "trace.dat"]
    assert "No space" in sf("export", "--format", name, "-o", "/dev/full", status=1).stderr


def test_a_damaged_input_gives_what_came_before():
    data = Path(perf_record("-e", "page-faults", "-c", 1, "-g", workload("calls"), "tree", 500))
    data.write_bytes(data.read_bytes()[:200_000])
    done = folded("-i", data, status=1)
    assert "offset" in done.stderr
    assert 1000 < sum(int(line.split()[-1]) for line in done.stdout.splitlines()) < 5000


@pytest.mark.parametrize(
    "argv, message",
    [
        ([], "export needs --format, which takes: flamegraph, folded, pprof, perfetto"),
        (["--format", "svg"], "unknown format 'svg'"),
        (["--format", "pprof"], "needs -o"),
        (["--format", "folded", "-o", "./trace.dat"], "would overwrite the input"),
        (["--format", "folded", "other.dat"], "put -i before"),
    ],
)
def test_bad_usage(argv, message):
    before = Path(forge.service()).read_bytes()
    assert message in sf("export", *argv, status=2).stderr
    assert Path("trace.dat").read_bytes() == before


@pytest.mark.parametrize(
    "name, start",
    [
        ("a.html", b"<!DOCTYPE"),
        ("a.folded", b"cpu-clock"),
        ("a.JSON", b'{"trace'),
        ("a.db", b"SQLite"),
    ],
)
def test_the_extension_chooses_the_format(name, start):
    sf("export", "-i", forge.service(), "-o", name)
    assert Path(name).read_bytes().startswith(start)


def test_a_name_that_ends_in_gz_is_compressed_once():
    for name in ("a.json", "a.json.gz", "profile.pb.gz"):
        sf("export", "-i", forge.service(), "-o", name)
    assert gzip.decompress(Path("a.json.gz").read_bytes()) == Path("a.json").read_bytes()
    assert b"cycles_samples" in gzip.decompress(Path("profile.pb.gz").read_bytes())
