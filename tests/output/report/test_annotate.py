"""report --annotate, against perf annotate and objdump."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from files.perfdata.test_mem import HITM, LOAD
from files.perfdata.writer import MEMORY, Event, Recording
from output.report import forge
from output.report.test_diff import TWO
from support import FAULT_RANGE, need_program, rows, run, sf
from symbols.programs import RECORDERS, build, line_of, perf, record

FILE = ("-i", "recording")


def disassembly(program, function):
    """The address of a function, and the offset and text of each instruction."""
    text = run("objdump", "--no-show-raw-insn", f"--disassemble={function}", program).stdout
    found = [(int(at, 16), insn) for at, insn in re.findall(r"^ +(\w+):\t(.*)", text, re.M)]
    return found[0][0], {at - found[0][0]: insn for at, insn in found}


def test_each_instruction_has_the_count_that_perf_annotate_gives():
    record("perf", build(TWO, "two"), "spin", 30_000_000, event="cpu-clock")
    text = perf("annotate", "--stdio", "-n", *FILE, "spin").stdout
    start, instructions = disassembly("two", "spin")
    theirs = re.findall(r"^ +(\d+) +: +([0-9a-f]+):", text, re.M)
    ours = {row["offset"]: row["samples"] for row in rows(*FILE, "--annotate", "spin")}
    assert ours == {int(address, 16) - start: int(count) for count, address in theirs}
    assert list(ours) == list(instructions) and sum(map(bool, ours.values())) > 2


@pytest.mark.parametrize("recorder", RECORDERS)
@pytest.mark.parametrize("flag", ["-pie", "-no-pie"])
def test_the_store_that_faults_is_found_in_every_run(recorder, flag):
    build(TWO, "two", flag)
    record(recorder, "sh", "-c", "./two; ./two")
    found = rows(*FILE, "--annotate", "changed", "--filter", FAULT_RANGE)
    (hot,) = (row for row in found if row["samples"])
    assert (hot["samples"], hot["percent"], hot["line"]) == (200, 100, line_of("touch.h", "store"))
    assert disassembly("two", "changed")[1][hot["offset"]].split()[0] == "movb"
    assert hot["insn"].startswith("movb $0x1, ") and hot["file"].endswith("touch.h")
    assert "call munmap@plt" in {row["insn"].replace("jmp", "call") for row in found}
    text = sf("report", *FILE, "--annotate", "changed", "--filter", FAULT_RANGE).stdout
    assert re.search(r"100.00% +200 +touch.h:\d+ +\*\(volatile char \*\)\(area", text)
    assert rows(*FILE, "--annotate", "changed", "--top", 1)[0]["offset"] == hot["offset"]


@pytest.mark.parametrize("recorder", RECORDERS)
def test_another_build_at_the_same_path_is_never_shown(recorder):
    record(recorder, build(TWO, "two"), options=("-N",) * (recorder == "perf"))
    sf("import", "recording", "-o", "trace.dat")
    os.mkdir("kept")
    shutil.copy("two", "kept")
    build(TWO, "two", "-O0")
    done = sf("report", "--annotate", "changed", "--json", "--filter", FAULT_RANGE)
    (row,) = json.loads(done.stdout)["rows"]
    assert "has changed" in done.stderr and "insn" not in row
    assert (row["samples"], row["line"]) == (100, line_of("touch.h", "store"))
    assert all("insn" in row for row in rows("--annotate", "changed", "--symfs", "kept"))


def test_a_stripped_function_goes_by_its_label():
    run("strip", build(TWO, "full"), "-o", "two")
    record("record", "./two")
    label = rows(*FILE, "--filter", FAULT_RANGE)[0]["label"]
    offsets = [row["offset"] for row in rows(*FILE, "--annotate", label)]
    assert offsets == list(disassembly("full", "changed")[1])


def made_up(program, accesses):
    """A perf.data of memory samples at link-time addresses of a PIE."""
    recording = Recording(Event("mem", MEMORY, 11))
    recording.mmap(1, 0x400000, 1 << 20, str(program))
    for time, (address, source, weight) in enumerate(accesses, 1):
        values = dict(ip=0x400000 + address, data_src=source, weight=weight, period=1)
        recording.sample(pid=1, tid=1, time=time, **values)
    return recording.save()


def test_memory_samples_give_each_instruction_its_latency_and_levels():
    program = build(TWO, "two")
    start, instructions = disassembly(program, "spin")
    near, far = (start + offset for offset in list(instructions)[1:3])
    path = made_up(
        program, [(near, LOAD, 4)] * 5 + [(far, HITM, 100), (far, HITM, 200), (far, LOAD, 0)]
    )
    found = [
        (r["mean"], r["levels"]) for r in rows("-i", path, "--annotate", "spin") if r["samples"]
    ]
    assert found == [(4, {"l1": 5}), (150, {"l3": 2, "l1": 1})]
    assert re.search(
        r" 150.0 +l3 67%, l1 33% ", sf("report", "-i", path, "--annotate", "spin").stdout
    )


def test_another_architecture_has_lines():
    Path("arm.c").write_text("int twice(int n)\n{\n\treturn 2 * n;\n}\n")
    flags = ("--target=aarch64-linux-gnu", "-g", "-O1", "-nostdlib", "-shared", "-fuse-ld=lld")
    need_program("ld.lld")
    run(
        need_program("clang"),
        *flags,
        "-Wl,--build-id=sha1,-z,separate-loadable-segments,-z,max-page-size=4096",
        "arm.c",
        "-o",
        "arm.so",
    )
    address = int(re.search(r"(\w+) T twice", run("nm", "arm.so").stdout)[1], 16)
    path = made_up(Path("arm.so").resolve(), [(address, LOAD, 1)])
    done = sf("report", "-i", path, "--annotate", "twice")
    assert "no disassembler" in done.stderr and re.search(r"arm.c:3 +return 2 \* n;", done.stdout)


def test_a_function_without_samples_is_refused():
    assert (
        "did you mean render?"
        in sf("report", "-i", forge.service(), "--annotate", "rendr", status=1).stderr
    )
    name = os.fsdecode(forge.HOSTILE)
    assert forge.is_inert(sf("report", "-i", forge.hostile(), "--annotate", name).stdout)
