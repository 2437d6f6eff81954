"""make check-hardware, on the stand-in PMUs."""

import re
import sys
from pathlib import Path

from event.fake_pmus import load_core, load_ibs
from guest.fixtures import guests
from support import BUILD, ROOT, need_program, run

HERE = Path(__file__).parent
pytestmark = guests("6.12")


def check(guest, *names, status=0):
    sources = (ROOT / "tests/workloads/known.c", HERE / "pretend.c")
    run(need_program("cc"), "-O2", "-pthread", *sources, "-o", "known")
    argv = (sys.executable, HERE / "check.py", "--workload=/tmp/known", "--megabytes=1", *names)
    guest.run("cp", "known", "/tmp")
    done = guest.run("env", f"SF_BUILD={BUILD}", *argv, status=None)
    print(done.stdout, done.stderr)
    assert done.returncode == status and guest.release in done.stdout
    return {name: word for word, name in re.findall(r"^(ok|skip|FAIL) +(\S+):", done.stdout, re.M)}


def test_what_is_absent_is_skipped(guest):
    assert list(check(guest).values()) == ["skip"] * 5


def test_pmus_that_tell_the_truth_pass(guest):
    load_core(guest)
    load_ibs(guest)
    guest.load_module(ROOT / "tests/pt/player.c")
    assert list(check(guest).values()) == ["ok"] * 5


def test_a_pmu_that_calls_every_access_a_load_from_l1_fails(guest):
    load_ibs(guest, stuck=0x229080142)
    assert check(guest, "misses", "sharing", status=1) == {"misses": "FAIL", "sharing": "FAIL"}
