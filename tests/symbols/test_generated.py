"""Generated code has the name that it had when it was sampled."""

import glob
import os
from pathlib import Path

import pytest
from support import need_program, need_root, rows, run, script, sf
from symbols.programs import RECORDERS, build, record, touches

both = pytest.mark.parametrize("recorder", RECORDERS)
NODE = """
function spin(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0; return sum; }
for (const end = Date.now() + 1500; Date.now() < end;) spin(1e6);
"""
JAVA = """
class Spin {
    static int spin(int n) { int s = 0; for (int i = 0; i < n; i++) s = s * 31 + i; return s; }
    static volatile int sum;
    public static void main(String[] args) {
        for (long end = System.nanoTime() + 1500000000L; System.nanoTime() < end;)
            sum += spin(1000000);
    }
}
"""


def names(recorder, steps, *options):
    build("jitdump.c", "jitdump")
    clock = ("-k", "mono") if recorder == "perf" else ()
    record(recorder, "./jitdump", *steps.split(), options=(*clock, *options))
    return [sample.get("sym") for sample in touches()]


@both
def test_code_that_is_replaced_or_moved(recorder):
    steps = "load a run run load b run move run load c run"
    assert names(recorder, steps, "-g") == list("aabbc")
    assert {sample["dso"] for sample in touches()} == {str(next(Path.cwd().glob("jit-*.dump")))}


@both
def test_a_child_has_the_names_from_before_its_fork(recorder):
    assert names(recorder, "load a fork load b run") == ["b", "a"]


@both
def test_a_child_has_the_names_of_its_parents_map(recorder):
    build("jit.c", "jit", "-DFORK")
    path = record(recorder, "./jit", "inherited").stdout.split()[0]
    found = [(sample["sym"], sample["dso"]) for sample in touches()]
    os.unlink(path)
    assert found == [("inherited", path)]


def test_names_that_were_held_back_in_a_buffer_replace_those_that_were_known():
    steps = "load a run hold pause load b run pause move load c run pause pause"
    assert names("record", steps) == list("abc")


def test_a_live_filter_sees_each_name_in_its_time():
    assert names("record", "load a run pause load b run run", "--filter", "sym == b") == ["b", "b"]


def test_a_perf_data_with_another_clock_says_so():
    build("jitdump.c", "jitdump")
    record("perf", "./jitdump", "load", "a", "run")
    done = sf("script", "-i", "recording")
    assert "-k mono" in done.stderr and [sample["sym"] for sample in touches()] == ["a"]


def test_a_dump_that_is_cut_short_gives_the_names_before_that():
    names("perf", "load a run move load b run")
    (dump,) = Path().glob("jit-*.dump")
    os.truncate(dump, dump.stat().st_size - 10)
    assert [sample["sym"] for sample in touches()] == ["a", "a"]


def profile(*command):
    """The message of record, and the share of the samples in each function of generated code."""
    need_root()
    done = sf("record", "-e", "cpu-clock", "--", *command)
    for pid in {sample["pid"] for sample in script(kind="sample")}:
        for path in glob.glob(f"/tmp/perf-{pid}.map"):
            os.unlink(path)
    return done.stderr, {row.get("sym", ""): row["percent"] for row in rows("--sort", "sym")}


def test_node():
    message, shares = profile(need_program("node"), "--perf-prof", "-e", NODE)
    assert sum(share for name, share in shares.items() if "*" in name and "[eval]" in name) > 50
    assert "generated code" not in message
    assert "run Node with --perf-prof" in profile("node", "-e", NODE)[0]


def test_java():
    Path("Spin.java").write_text(JAVA)
    java = (need_program("java"), "-cp", ".")
    run(need_program("javac"), "Spin.java")
    flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit")
    message, shares = profile(*java, *flags, "Spin")
    assert sum(share for name, share in shares.items() if " Spin." in name) > 50
    assert "generated code" not in message
    assert " ".join(flags) in profile(*java, "Spin")[0]
