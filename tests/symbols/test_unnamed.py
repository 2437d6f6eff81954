"""A stripped file's samples are told apart by function, and can be named later."""

import re
from pathlib import Path

import pytest
from support import FAULT_RANGE, need_program, rows, run, sf
from symbols.programs import RECORDERS, build, line_of, record, touches

KNOWN = ("-i", "recording", "--filter", FAULT_RANGE)


def file_offset(program, function):
    text = run("objdump", "-F", f"--disassemble={function}", program).stdout
    return re.search(rf"<{function}> \(File Offset: (\w+)\)", text)[1]


def record_stripped(recorder, *flags):
    run("strip", build("named.c", "full", *flags), "-o", "app")
    return record(recorder, "./app", options=("--call-graph", "dwarf"))


def pprof(*argv):
    sf("export", *KNOWN, "--inline", "--format", "pprof", "-o", "profile.pb.gz")
    return run(need_program("go"), "tool", "pprof", *argv, "profile.pb.gz").stdout


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-static"])
def test_functions_are_labelled_with_their_offsets_in_the_file(recorder, flag):
    record_stripped(recorder, flag)
    hidden, work = (f"[app+{file_offset('full', name)}]" for name in ("hidden", "work"))
    found = rows(*KNOWN, "--children", "--sort", "sym")
    assert [(r["label"], r["samples"]) for r in found if r["samples"]] == [(hidden, 5)]
    assert not any("sym" in row and "label" in row for row in found)
    assert hidden in sf("report", *KNOWN).stdout
    assert f";{hidden} 5" in sf("export", *KNOWN, "--format", "folded").stdout
    assert len(touches("--filter", "sym == na")) == 5
    assert not any("sym" in sample or "offset" in sample for sample in touches())
    assert touches()[0]["stack"][1]["label"] in (work, f"[app+{file_offset('full', 'main')}]")


def test_one_note_names_the_stripped_file():
    run("strip", build("named.c", "full", "-DPAGES=1000"), "-o", "app")
    for done in (record("record", "./app"), sf("report", "-i", "recording")):
        (note,) = re.findall("note: .*no function name.*", done.stderr)
        assert f"{Path.cwd()}/app, which is stripped; install its debug package" in note
    assert not sf("report", "-i", "recording", "--filter", "sym != na").stderr


def test_a_few_samples_without_a_name_get_no_note():
    build("named.c", "full", "-DPAGES=5000")
    run("strip", build("named.c", "few"))
    assert "no function name" not in record("record", "sh", "-c", "./full; ./few").stderr


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_pprof_names_a_stripped_program_later_in_each_of_its_runs(recorder, flag):
    run("strip", build("named.c", "full", flag), "-o", "app")
    record(recorder, "sh", "-c", "./app; ./app", options=("-g",))
    build_id = run("readelf", "-n", "app").stdout.split("Build ID: ")[1].split()[0]
    assert pprof("-symbolize=none", "-raw").count(build_id) == 1
    assert re.search(r"^ +10events .* hidden$", pprof("-top", "full"), re.M)


def test_pprof_has_the_line_where_each_function_begins():
    record("record", build("named.c", "full"))
    lines = (Path(__file__).parent / "sources/touch.h").read_text().split("\n")
    first = 1 + lines.index("static INLINE void touch(long pages)")
    assert re.search(rf" touch \S+:{line_of('touch.h', 'store')}(:0)? s={first}\b", pprof("-raw"))
    assert re.search(r" hidden \S+ s=14\b", pprof("-raw"))


def test_a_go_profile_has_the_column_that_its_compiler_reads():
    source = Path(__file__).parent / "sources/goroutine.go"
    run(need_program("go"), "build", "-o", "app", source)
    record("record", "./app", options=("-g",))
    raw = pprof("-raw")
    assert " samples/count\n" in raw and re.search(r"^ +3 +3 +3: ", raw, re.M)
