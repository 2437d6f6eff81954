"""Recording from a stand-in for AMD's ibs_op, in guests. Each sample's meaning is known."""

import itertools
import shlex
from pathlib import Path
from typing import NamedTuple

import pytest
from event.fake_pmus import load_ibs
from guest.fixtures import guests
from support import script, stat

pytestmark = guests("6.1", "6.12", always=("5.10",))
both_encodings = pytest.mark.parametrize("numbered", [False, True], ids=["old", "new"])

# From linux/perf_event.h: each level's flag, and its number, which IBS gives from Linux 6.6 on.
OPS = {"load": 0x2, "store": 0x4}
LEVELS = {"l1": (0x08, 1), "l2": (0x20, 2), "l3": (0x40, 3), "ram": (0x80, 0xD)}
TLB = {"l1_hit": 0x0A, "l2_hit": 0x12, "l2_miss": 0x14}
HIT, NO_SNOOP_OR_LOCK = 0x2, 1 << 19 | 1 << 24
OTHER_OPS = 5
# From AMD's manual: the bits of IbsOpData3 for each word, and the DataSrc of IbsOpData2.
DATA3 = dict(load=1, store=2, l1=0, l2=1 << 7, l3=1 << 7 | 1 << 20, ram=1 << 7 | 1 << 20)
DATA3.update(l1_hit=0, l2_hit=1 << 2, l2_miss=3 << 2, valid=1 << 17)
DATA2 = {"l3": 0x21, "ram": 3}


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
        source |= numbered * number << 33
        data3 = sum(DATA3[word] for word in (*self[:3], "valid")) | self.weight << 32
        registers = f"{DATA2.get(self.lvl, 0):x} {data3:x}"
        return f"{source:x} {self.addr:x} {self.weight} {self.kernel:d} {registers}"


# IBS does not tell how far beyond L2 a store went.
ACCESSES = [Access(*each) for each in itertools.product(OPS, LEVELS, TLB, (False, True))]
ACCESSES = [each for each in ACCESSES if each.op == "load" or each.lvl not in DATA2]
TOTAL = len(ACCESSES) + OTHER_OPS


def write_program(name, text):
    Path(name).write_text(f"#!/bin/sh\n{text}\n")
    Path(name).chmod(0o755)


def prepare(guest, numbered=True, **options):
    """Loads the PMU, and writes ./test, which makes every access once and some other operations."""
    load_ibs(guest, **options)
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
    assert (counts["kept"], counts["filtered"], counts["lost"]) == (4, 4 * TOTAL - 4, 0)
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


def test_the_address_and_the_latency_filter_too(guest):
    prepare(guest)
    first = min(access.addr for access in ACCESSES if access.lvl == "ram")
    condition = f"addr >= {first}, weight > 100, weight3 == 0"
    condition = (
        condition.removesuffix(", weight3 == 0") if guest.kernel.name == "5.10" else condition
    )
    guest.sf("record", "-d", "-e", "ibs_op//", "-c", 100000, "--filter", condition, "./test")
    samples, _ = check(lambda access: access.lvl == "ram")
    assert not any("ibs" in sample or sample.get("weight3") for sample in samples)


def test_loads_and_stores_take_turns_and_say_so(guest):
    prepare(guest)
    busy = "timeout 1 sh -c 'while :; do :; done'; true"
    done = guest.sf("record", "-e", "mem-loads,mem-stores", "-c", 100000, "sh", "-c", busy)
    shares = [stat()[name]["running"] for name in ("mem-loads", "mem-stores")]
    assert sum(shares) == pytest.approx(1, abs=0.15) and min(shares) > 0.2
    assert "will take turns" in done.stderr and "mem-loads: on the PMU for" in done.stderr


def test_a_period_that_ibs_would_round_is_refused(guest):
    prepare(guest)
    assert (
        "try -c 100016"
        in guest.sf("record", "-e", "ibs_op//", "-c", 100001, "true", status=2).stderr
    )
