"""The verb "list"."""

import json

import pytest
from event.machines import machine
from support import BUILD, need_root, run, sf


def events(on, *pattern):
    listed = json.loads(sf("list", "events", *pattern, "--json", env=machine(on)).stdout)
    return {event["name"]: event["kind"] for event in listed["events"]}


def test_only_what_the_machine_has_is_listed():
    everywhere = {"cpu-clock", "page-faults", "offcpu"}
    hardware = {"cycles", "LLC-load-misses", "mem-loads", "mem-stores"}
    assert everywhere <= set(events("virtual")) and not hardware & set(events("virtual"))
    assert everywhere | hardware | {"ibs_op//", "ibs_fetch//"} <= set(events("zen2"))
    assert "mem-loads" not in events("amd-guest")
    assert list(events("skylake", "cas_")) == [f"uncore_imc_{n}/cas_count_read/" for n in (0, 1)]


@pytest.mark.parametrize("on", ["zen5", "sapphire"])
def test_every_listed_name_parses(on):
    names = [name for name, kind in events(on).items() if kind not in ("breakpoint", "tracepoint")]
    names = [name for name in names if "mem-loads-aux" not in name]
    parsed = run(BUILD / "tests/event/tool-events", *names, env=machine(on)).stdout.splitlines()
    assert {json.loads(line)["name"] for line in parsed} >= set(names)


def test_a_pattern_is_a_kind_a_glob_or_part_of_a_name():
    need_root()
    assert events("virtual", "sched:*_switch") == {"sched:sched_switch": "tracepoint"}
    assert set(events("zen2", "breakpoint").values()) == {"breakpoint"}
    assert (
        sf("list", "events", "MINOR-F").stdout.split()[:3]
        == "software events: minor-faults".split()
    )
    assert "no event matches" in sf("list", "events", "qqqq").stderr


def test_each_topic_is_a_part_of_the_whole():
    whole = json.loads(sf("list", "--json").stdout)
    assert list(whole) == ["events", "fields", "features"] and all(whole.values())
    assert json.loads(sf("list", "--json", "fields").stdout) == {"fields": whole["fields"]}
    assert sf("list", "features").stdout in sf("list").stdout


def test_bad_usage():
    assert "events, probes, fields or features" in sf("list", "evnts", status=2).stderr
    assert "unexpected argument" in sf("list", "events", "a", "b", status=2).stderr
