"""A real program is single-stepped, and the walk must retrace its path from the packets."""

import platform
import random
import re
from pathlib import Path

import pytest
from pt import traces as t
from pt.peer import branches_in, perf_branches
from support import BUILD, need_program, run, script

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
static int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static __attribute__((noinline)) int deep(int n)
{ volatile int v = n ? deep(n - 1) : 0; return v + 1; }
int main(void)
{
    char text[64];
    int numbers[40];
    for (int i = 0; i < 40; i++)
        numbers[i] = i * 7919 % 101;
    qsort(numbers, 40, sizeof(int), compare);
    return snprintf(text, sizeof(text), "%d %f", deep(100), numbers[9] / 7.0) < 0;
}
"""
BASE = 0x400000
KINDS = {
    "system": r"syscall",
    "return": r"ret",
    "indirect call": r"call +\*",
    "indirect": r"jmp +\*",
    "call": r"call",
    "jump": r"jmp",
    "conditional": r"j|loop",
}


def disassemble(program):
    """For each address, the instruction's kind and the address after it."""
    listing = run(need_program("objdump"), "-dw", program).stdout
    code = {}
    for at, data, text in re.findall(r"^ +(\w+):\t([^\t]+)\t(.*)", listing, re.M):
        text = re.sub(r"^(notrack|bnd|addr32|repz) ", "", text)
        kind = next((kind for kind, start in KINDS.items() if re.match(start, text)), None)
        code[int(at, 16)] = kind, int(at, 16) + len(data.split())
    return code


class Processor:
    """Sends the packets that hardware would, with interrupts and PSBs at random."""

    def __init__(self, defer):
        self.random, self.defer = random.Random(1), defer
        self.packets, self.outcomes, self.late, self.calls, self.time = [], [], [], [], 0

    def send(self, *packets):
        if self.outcomes:
            self.time += self.random.choice((0, 0, 50))
            self.packets += [t.tsc(self.time), t.tma(self.time), t.tnt(*self.outcomes)]
        self.packets += [*self.late, *packets]
        self.outcomes, self.late = [], []

    def begin(self, ip):
        """Without a time of its own, perf would estimate one."""
        self.time += 50
        return t.tsc(self.time), t.tma(self.time), t.pge(ip)

    def outcome(self, taken):
        self.outcomes.append(taken)
        if len(self.outcomes) == 47 or self.random.random() < 0.1:
            self.send()

    def target(self, to, kind):
        self.late.append(t.tip(to))
        if not self.defer or not self.outcomes or kind == "return":
            self.send()

    def execute(self, ip, to, kind, after):
        if self.random.random() < 0.002:
            self.send()
            self.send(t.psb(self.time, ip))
            self.calls = []
        elif self.random.random() < 0.002:
            self.send(t.fup(ip), t.pgd(), *self.begin(ip))
        if kind in ("call", "indirect call"):
            self.calls = self.calls[-63:] + [after]
        if kind == "system":
            self.send(t.pgd(), *(self.begin(to) if to else []))
        elif kind == "conditional":
            self.outcome(to != after)
        elif kind == "return" and self.calls and self.calls.pop() == to:
            self.outcome(True)
        elif kind in ("return", "indirect call", "indirect"):
            self.target(to, kind)


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """The addresses that ran, and a recording of them with and without deferred TIPs."""
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    work = tmp_path_factory.mktemp("walk")
    program = work / "program"
    run(need_program("cc"), "-O2", "-static", "-no-pie", "-xc", "-", "-o", program, input=PROGRAM)
    stepped = run(BUILD / "tests/pt/tool-single-step", program, env={}).stdout.split()
    # A string instruction stops after each repeat.
    path = [int(ip, 16) for ip, before in zip(stepped, ["", *stepped]) if ip != before]
    code = disassemble(program)
    for defer in (False, True):
        processor = Processor(defer)
        for ip, to in zip(path, [*path[1:], None]):
            processor.execute(ip, to, *code[ip])
        with t.PerfData(work / f"{defer}.data", "tsc,mtc,branch") as out:
            out.map(program, BASE, program.stat().st_size)
            out.trace(t.psb(0), t.pge(path[0]), *processor.packets)
    return path, work / "False.data", work / "True.data"


def addresses(records):
    return [int(record["ip"], 16) for record in records]


@pytest.mark.parametrize("defer", [0, 1])
def test_every_instruction_that_ran_is_retraced(traced, defer):
    assert len(traced[0]) > 10000
    assert addresses(script("-i", traced[1 + defer], "--itrace=i1ie")) == traced[0]


def test_instructions_are_sampled_by_count_and_by_time(traced):
    samples = script("-i", traced[1], "--itrace=i1000i")
    assert addresses(samples) == traced[0][999::1000]
    assert {sample["period"] for sample in samples} == {1000}
    samples = script("-i", traced[1], "--itrace=i1us")
    assert len(samples) > 3
    ran = 0
    for before, sample in zip([None, *samples], samples):
        ran += sample["period"]
        assert int(sample["ip"], 16) == traced[0][ran - 1]
        assert not before or 1000 <= sample["time"] - before["time"] <= 1200


@pytest.mark.parametrize("letters", ["b", "c", "r", "cr", "bq"])
def test_branches_are_perfs(traced, letters):
    expected = perf_branches(traced[1], f"--itrace={letters}")
    assert expected and branches_in(script("-i", traced[1], f"--itrace={letters}")) == expected


def test_skip_leaves_out_the_first_records(traced):
    assert addresses(script("-i", traced[1], "--itrace=i1is9000")) == traced[0][9000:]


START, CLI, WORK = 0x401000, 0x401001, 0x401020


def walk(tiny, *packets, time=None, **options):
    with t.PerfData("perf.data", "tsc,branch", **options) as out:
        out.map("/tiny", START, 0x1000, 0x1000, time)
        out.trace(t.psb(0), t.pge(START), *packets)
    records = script("-i", "perf.data", "--itrace=be", "--symfs", tiny)
    return [each.get("reason") or (each["flags"], int(each["addr"], 16)) for each in records[1:]]


def test_code_that_contradicts_the_trace_gives_a_gap_and_no_branch(tiny):
    assert walk(tiny, t.fup(START + 0x30), t.pgd()) == ["decode-error", ("byE", 0)]


def test_a_return_without_its_call_is_not_guessed(tiny):
    found = walk(tiny, t.psb(1, WORK), t.tnt(1, 1), t.tip(START), t.fup(CLI), t.pgd())
    assert found == [("bc", WORK), "decode-error", ("bB", START), ("byE", 0)]


def test_an_address_filter_ends_the_trace_at_a_direct_call(tiny):
    assert walk(tiny, t.pgd(WORK), filter="filter 0x1000/0x20@/tiny") == [("bcE", WORK)]


def test_code_that_is_mapped_between_two_timestamps_is_found(tiny):
    assert walk(tiny, t.tsc(100), t.tnt(1), time=50) == [("bc", WORK), ("br", START + 7)]


def test_a_guests_code_is_not_looked_up_in_the_host(tiny):
    guest = t.extended(0x43, 1, 6)
    assert walk(tiny, t.fup(START), guest, t.tip(START), t.tnt(1))[1:] == ["decode-error"]


@pytest.mark.parametrize("bits", [64, 32])
def test_the_mode_decides_how_code_is_read(tiny, bits):
    # In 32-bit code, 48 is DEC and the MOV has a 4-byte operand, which a jump then follows.
    source = ".globl _start\n_start: .byte 0x48, 0xb8, 0,0,0,0, 0xeb,0,0xff,0xe0, 0xff,0xe0"
    run("as", "-o", "mode.o", input=source)
    run("ld", "-Ttext=0x401000", "-o", "mode", "mode.o")
    with t.PerfData("perf.data", "tsc,branch") as out:
        out.map(Path("mode").resolve(), START, 0x1000, 0x1000)
        out.trace(t.psb(0, START, bits=bits), t.tip(WORK))
    found = addresses(script("-i", "perf.data", "--itrace=be"))
    assert found == ([START + 10] if bits == 64 else [START + 6, START + 8])


def test_an_endless_loop_ends_in_a_gap(tiny):
    run("as", "-o", "loop.o", input=".globl _start\n_start: jmp _start")
    run("ld", "-Ttext=0x401000", "-o", "loop", "loop.o")
    with t.PerfData("perf.data", "tsc,branch") as out:
        out.map(Path("loop").resolve(), START, 0x1000, 0x1000)
        out.trace(t.psb(0, START), t.tnt(1))
    assert [each["kind"] for each in script("-i", "perf.data", "--itrace=be")] == ["gap"]
