"""Recording from a stand-in for AMD's ibs_op, in guests. Each sample's meaning is known."""

import itertools
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from guest.fixtures import NO_GUEST, SELECTED
from support import script, stat

# The driver gives data sources from 6.1 on, and follows tasks from 6.2 on.
KERNELS = [
    pytest.param(name, marks=pytest.mark.guest) for name in SELECTED if name in ("6.1", "6.12")
]
pytestmark = pytest.mark.parametrize("guest", KERNELS or [NO_GUEST], indirect=True)
both_encodings = pytest.mark.parametrize("numbered", [False, True], ids=["old", "new"])

# From linux/perf_event.h: each level's flag, and its number, which IBS gives from Linux 6.6 on.
OPS = {"load": 0x2, "store": 0x4}
LEVELS = {"l1": (0x08, 1), "l2": (0x20, 2), "l3": (0x40, 3), "ram": (0x80, 0xD)}
TLB = {"l1_hit": 0x0A, "l2_hit": 0x12, "l2_miss": 0x14}
HIT, NO_SNOOP_OR_LOCK = 0x2, 1 << 19 | 1 << 24
OTHER_OPS = 5


class Access(NamedTuple):
    op: str
    lvl: str
    dtlb: str
    kernel: bool

    @property
    def addr(self):
        return 0x200000000000 + 64 * ACCESSES.index(self)

    @property
    def weight(self):
        return 0 if self.op == "store" or self.lvl == "l1" else 100 + ACCESSES.index(self)

    def line(self, numbered):
        flag, number = LEVELS[self.lvl]
        source = OPS[self.op] | (flag | HIT) << 5 | NO_SNOOP_OR_LOCK | TLB[self.dtlb] << 26
        return f"{source | numbered * number << 33:x} {self.addr:x} {self.weight} {self.kernel:d}"


ACCESSES = [Access(*each) for each in itertools.product(OPS, LEVELS, TLB, (False, True))]
TOTAL = len(ACCESSES) + OTHER_OPS


def write_program(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)


def prepare(guest, numbered=True, **options):
    """Loads the PMU, and writes ./test, which makes every access once and some other operations."""
    address = guest.sh("grep -m1 ' perf_event_overflow$' /proc/kallsyms").stdout.split()[0]
    options.setdefault("per_cpu_only", int(guest.kernel.name == "6.1"))
    guest.load_module(Path(__file__).with_name("fake-ibs.c"), overflow=f"0x{address}", **options)
    lines = [access.line(numbered) for access in ACCESSES] + ["1 0 0 0"] * OTHER_OPS
    loop = f"for line in {shlex.join(lines)}; do echo $line; done"
    write_program("test", f"{loop} >/sys/module/fake_ibs/parameters/sample")


def check(wanted, total=TOTAL):
    """The recording holds exactly the accesses that `wanted` picks, and counts the rest."""
    expected = [access for access in ACCESSES if wanted(access)]
    samples = script(kind="sample")
    assert [
        (int(s["addr"], 16), s["mem"]["op"], s["mem"]["lvl"], s["mem"]["dtlb"]) for s in samples
    ] == [(access.addr, access.op, access.lvl, access.dtlb) for access in expected]
    (counts,) = (event for event in stat().values() if event["kept"])
    assert (counts["kept"], counts["filtered"], counts["lost"]) == (
        len(expected),
        total - len(expected),
        0,
    )
    return samples, expected


@both_encodings
def test_tlb_misses_of_the_whole_system(guest, numbered):
    prepare(guest, numbered)
    # The accesses happen while "sleep 1" runs, however slow the guest is.
    write_program("sleep", './test && exec /bin/sleep "$@"')
    guest.sh(
        "PATH=.:$PATH; trace-cmd sample-filter record -ad -e ibs_op//p "
        "--filter 'mem_op == load, mem_dtlb > l1_hit' sleep 1"
    )
    check(lambda access: access.op == "load" and access.dtlb != "l1_hit")


@both_encodings
def test_l1_hits_of_a_command(guest, numbered):
    prepare(guest, numbered)
    guest.sh(
        "trace-cmd sample-filter record -d -e ibs_op//p -c 100000 "
        "--filter 'mem_op == load, mem_lvl == l1' ./test"
    )
    samples, _ = check(lambda access: access.op == "load" and access.lvl == "l1")
    assert {(sample["comm"], sample["period"]) for sample in samples} == {("test", 100000)}


def test_the_filter_runs_in_the_kernel(guest):
    """While the recorder is stopped, a ring of one page holds the kept samples, but not all."""
    prepare(guest, numbered=False)
    write_program("many", "kill -STOP $PPID; for i in 1 2 3 4; do ./test; done; kill -CONT $PPID")
    options = ["-d", "-e", "ibs_op//p", "-c", 100000, "-m", 1]
    guest.sf("record", *options, "--filter", "mem_lvl == ram, mem_dtlb == l2_miss, user", "./many")
    counts = stat()["ibs_op//p"]
    assert (counts["kept"], counts["filtered"], counts["lost"]) == (8, 4 * TOTAL - 8, 0)
    guest.sf("record", *options, "./many")
    assert stat()["ibs_op//p"]["lost"] > 0


def test_a_pmu_that_cannot_follow_a_task_gives_the_commands_samples_alone(guest):
    prepare(guest, per_cpu_only=1)
    Path("stranger").write_text(Path("test").read_text())
    Path("stranger").chmod(0o755)
    write_program("parent", "echo >/tmp/go; read line </tmp/done; ./test; true")
    guest.sh(
        """mkfifo /tmp/go /tmp/done
        (read line </tmp/go; ./stranger; echo >/tmp/done) >/dev/null 2>&1 &
        trace-cmd sample-filter record -d -e ibs_op// -c 100000 --filter 'mem_op == store' ./parent
        status=$?; rm /tmp/go /tmp/done; exit $status"""
    )
    samples, _ = check(lambda access: access.op == "store")
    assert {sample["comm"] for sample in samples} == {"test"}


@pytest.mark.parametrize("swfilt", [0, 1])
def test_user_mode_alone(guest, swfilt):
    prepare(guest, swfilt=swfilt)
    guest.sf("record", "-e", "mem-loads:u", "-c", 100000, "./test")
    # What the kernel's driver discards was never a sample.
    total = TOTAL - swfilt * len(ACCESSES) // 2
    samples, expected = check(lambda access: access.op == "load" and not access.kernel, total)
    assert [sample.get("weight", 0) for sample in samples] == [each.weight for each in expected]


def test_stacks_come_with_precise_samples(guest):
    prepare(guest)
    guest.sf("record", "-g", "-e", "mem-stores:kp", "-c", 100000, "./test")
    samples, _ = check(lambda access: access.op == "store" and access.kernel)
    assert all("ksys_write" in [frame.get("sym") for frame in s["stack"]] for s in samples)


def test_a_period_that_ibs_would_round_is_refused(guest):
    prepare(guest)
    assert (
        "try -c 100016"
        in guest.sf("record", "-e", "ibs_op//", "-c", 100001, "true", status=2).stderr
    )
