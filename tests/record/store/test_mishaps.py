"""A kill or a full disk at each step of writing takes less than the last second."""

import os
import re
import signal
from pathlib import Path

import pytest
from recordings import KNOWN_FAULTS, TASKS, known_addresses, recorder, switched
from support import need_program, need_root, run, script, sf

MODES = {
    "plain": (),
    "switch": ("--switch-output=600ms",),
    "snapshot": (
        "--overwrite",
        "--trigger",
        "addr in {0x2000002bc000, 0x200000514000}",
        "--trigger-count",
        9,
    ),
}
# The mode, and which call on which file. A draft is written, and then renamed.
STEPS = [
    ("plain", "checkpoints", 8),
    *(("switch", "segment.2", call) for call in (1, 3, 5)),
    *(("switch", "output", call) for call in (5, 6)),
    ("switch", "writing", 3),
    ("switch", "checkpoints", 11),
    *(("snapshot", "output", call) for call in (3, 4)),
    ("snapshot", "segment.1", 3),
]


@pytest.fixture(scope="module")
def mishap(tmp_path_factory):
    need_root()
    library = tmp_path_factory.mktemp("mishap") / "mishap.so"
    source = Path(__file__).with_name("mishap.c")
    run(need_program("cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source)
    return library


def record_until_mishap(library, mode, settings):
    """Returns the time of the mishap. The workload faults once a millisecond until it is killed."""
    env = {**os.environ, "LD_PRELOAD": str(library), **settings}
    with recorder(*MODES[mode], *KNOWN_FAULTS, TASKS, "drip", 60000, env=env) as process:
        try:
            lines = iter(process.stderr.readline, "")
            time = next(int(line.split()[2]) for line in lines if line.startswith("mishap at"))
            if "MISHAP_FULL" in settings:
                assert any("is kept" in line for line in lines)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    return time


def check_recovery(time):
    """A switch may have left nothing that is not in a file already."""
    done = sf("recover", "-o", "rest.dat", *Path().glob("*.spool-*"), status=None)
    assert re.search("cut off" if Path("rest.dat").exists() else "holds no samples", done.stderr)
    names = switched() + ["rest.dat"] * Path("rest.dat").exists()
    records = [record for name in names for record in script("-i", name, kind="sample")]
    assert [int(record["addr"], 16) for record in records] == known_addresses(len(records))
    assert {record["sym"] for record in records} == {"drip"}
    assert records[-1]["time"] > time - 10**9


@pytest.mark.parametrize("mode, name, call", STEPS)
def test_a_kill(mishap, mode, name, call):
    check_recovery(record_until_mishap(mishap, mode, {"MISHAP_NAME": name, "MISHAP_AT": str(call)}))


@pytest.mark.parametrize("mode, name, call", STEPS[::2])
def test_a_full_disk(mishap, mode, name, call):
    settings = {"MISHAP_NAME": name, "MISHAP_AT": str(call), "MISHAP_FULL": "1"}
    check_recovery(record_until_mishap(mishap, mode, settings))


@pytest.mark.slow
@pytest.mark.parametrize("full", [{}, {"MISHAP_FULL": "1"}], ids=["kill", "full"])
@pytest.mark.parametrize("mode", ["switch", "snapshot"])
@pytest.mark.parametrize("call", range(12, 40))
def test_every_step(mishap, mode, call, full):
    check_recovery(record_until_mishap(mishap, mode, {"MISHAP_AT": str(call), **full}))
