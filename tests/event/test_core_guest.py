"""Recording from a stand-in for a core's PMU, which behaves as each test asks."""

import contextlib
import re
import sqlite3

import pytest
from event.fake_pmus import load_core
from guest.boxes import PATH
from guest.fixtures import guests
from support import sf, stat

pytestmark = guests("6.12", always=("newest",))
BUSY = "timeout 0.5 sh -c 'while :; do :; done'"


def samples(count, lost=0):
    return f"echo 1000 {count} {lost} >/sys/module/fake_core/parameters/sample"


def record(guest, *options, script="true", status=0):
    env = {"PATH": PATH, "PERF_CPUID": "GenuineIntel-6-8F-8"}
    argv = ("record", "-c", 10000, *options, "--", "sh", "-c", f"{script}; true")
    return guest.sf(*argv, env=env, status=status).stderr


def test_without_cycles_the_default_is_the_clock(guest):
    load_core(guest, lacks_cycles=1)
    assert "cannot sample cycles" in record(guest)
    assert list(stat()) == ["cpu-clock"]


def test_a_pmu_that_cannot_count_in_guests_and_has_no_pebs(guest):
    load_core(guest, host_only=1, max_precise=0)
    record(guest, script=samples(7))
    assert stat()["cycles:P"]["kept"] == 7
    assert "no precise samples" in record(guest, "-e", "mem-loads", status=1)


@pytest.mark.parametrize("options", [[], ["--filter", "cpu < 2"]], ids=["plain", "filtered"])
def test_samples_that_the_hardware_drops_are_lost(guest, options):
    load_core(guest)
    record(guest, "-e", "cycles:pp", *options, script=samples(7, lost=3))
    assert [stat()["cycles:pp"][key] for key in ("kept", "lost")] == [7, 3]


@pytest.mark.parametrize("events", ["mem-loads", "{cycles,instructions}"])
def test_each_event_of_a_group_learns_that_it_was_throttled(guest, events):
    load_core(guest)
    record(guest, "-e", events, script=samples(20000))
    counts = [each for name, each in stat().items() if "aux" not in name]
    assert counts and all(each["kept"] < 20000 and each["throttled"] == 1 for each in counts)


@pytest.mark.parametrize("target", [[], ["-a"], ["-i", "-C", "1"]], ids=["task", "all", "one CPU"])
def test_events_that_share_a_counter_say_for_how_long_they_had_it(guest, target):
    load_core(guest, counters=1)
    moving = f"taskset 1 {BUSY}; taskset 2 {BUSY}"
    summary = record(guest, "-e", "cycles,instructions", *target, script=f"{samples(1)}; {moving}")
    shares = [each["running"] for each in stat().values()]
    assert sum(shares) == pytest.approx(1, abs=0.15) and min(shares) > 0.2
    assert summary.count("on the PMU for") == 2
    record(guest, "-e", "cycles", *target, script=moving)
    assert "running" not in stat()["cycles"]


def test_time_on_the_other_kind_of_core_is_not_time_without_a_counter(guest):
    load_core(guest, counters=1)
    devices = "/tmp/hybrid/bus/event_source/devices"
    guest.sh(f"mkdir -p {devices}/armv8_big; cd {devices}/armv8_big; echo 4 >type; echo 1 >cpus")
    moving = f"taskset 1 {BUSY}; taskset 2 {BUSY}; true"
    for events, expected in {"cycles": [1], "cycles,instructions": [0.5, 0.5]}.items():
        env = {"PATH": PATH, "SYSFS_PATH": "/tmp/hybrid"}
        guest.sf("record", "-c", 10000, "-e", events, "sh", "-c", moving, env=env)
        shares = [each.get("running", 1) for each in stat().values()]
        assert shares == pytest.approx(expected, abs=0.2 * (len(expected) - 1))
    guest.sh("rm -r /tmp/hybrid")


def test_the_share_is_in_reports_imports_and_databases(guest):
    load_core(guest, counters=1)
    script = f"for i in $(seq 2000); do {samples(1)}; done; {BUSY}"
    record(guest, "-e", "cycles,instructions", script=script)
    share = stat()["cycles"]["running"]
    assert re.search(r"cycles: kept .*, on the PMU for [2-7]\d% of the time", sf("report").stdout)
    sf("import", "-o", "copy.dat", "trace.dat")
    assert stat("-i", "copy.dat")["cycles"]["running"] == share
    sf("export", "--format", "sqlite", "-o", "trace.db")
    query = "SELECT 1 - 1.0 * off_pmu / enabled FROM events WHERE name = 'cycles'"
    with contextlib.closing(sqlite3.connect("trace.db")) as database:
        assert database.execute(query).fetchone()[0] == pytest.approx(share, abs=1e-4)


def test_a_pinned_event_without_a_counter_is_named(guest):
    load_core(guest, counters=1)
    assert "instructions:D is pinned" in record(guest, "-a", "-e", "cycles:D,instructions:D")
