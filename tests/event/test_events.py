"""The event syntax: attributes against perf's, and the rules of each PMU."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from event.machines import machine
from support import BUILD, need_root, peer_perf, run

TOOL = BUILD / "tests" / "event" / "tool-events"
ADDR, DATA_SRC = 1 << 3, 1 << 15


def parse(text, on="skylake", **variables):
    lines = run(TOOL, text, env={**machine(on), **variables}).stdout.splitlines()
    return [json.loads(line) for line in lines]


def refusal(text, on="skylake", status=2):
    done = run(TOOL, text, env=machine(on), status=status)
    assert not done.stdout
    return done.stderr


def perf_attrs(text, env):
    """The first attributes that perf tries for each event, by the names that it prints."""
    log = run(peer_perf(), "stat", "-vv", "-e", text, "true", env=env, status=None).stderr
    blocks = re.findall(r"perf_event_attr:\n(.*?)\n-----", log, re.S)
    lines = r"^  (?:\{ \w+, )?(\w+)(?: \})? +(0x[0-9a-f]+|\d+)"
    attrs = [{k: int(v, 0) for k, v in re.findall(lines, block, re.M)} for block in blocks]
    return [attr for attr in attrs if "size" in attr]


COMPARED = (
    "type config config1 config2 bp_type precise_ip pinned exclusive "
    "exclude_user exclude_kernel exclude_hv exclude_idle exclude_host"
).split()

# perf ORs ldlat into the 3 that sysfs gives, and we replace it; with these values both agree.
LIKE_PERF = {
    "skylake": """
        cpu-clock task-clock page-faults faults minor-faults major-faults cs migrations
        alignment-faults emulation-faults dummy cgroup-switches software/config=5/
        cycles cpu-cycles instructions cache-references cache-misses branches branch-misses
        bus-cycles ref-cycles idle-cycles-frontend stalled-cycles-backend
        L1-dcache-load-misses l1d-stores L1-icache-prefetch-misses LLC-loads LLC-store-miss
        dTLB-misses iTLB-loads branch-load-misses node-prefetches l1i-miss-read L2
        r1a8 r1a8:k cycles:u cycles:uk cycles:h cycles:pp cycles:kppp cycles:G cycles:H cycles:I
        cycles:D cycles:e
        mem:0x1000 mem:4096:w mem:0x1000/8:rw mem:0x1000:x mem:0x1000/2:w:u mem:0x1000:u
        cpu/event=0xa8,umask=1,inv,cmask=10/ cpu/config=0x1a8,config1=7/k cpu/r1a8/ cpu/r0x1a8/
        cpu/cpu-cycles/ cpu/event=0xb7,offcore_rsp=0x8000000000000001/
        cpu/mem-loads,ldlat=31/pp cpu/ldlat=51,mem-loads/upp cpu/mem-stores/p
        intel_pt// intel_pt/cyc,cyc_thresh=2/u intel_pt/branch=0,mtc_period=9,tsc=0/
        intel_pt/noretcomp,psb_period=0/ intel_pt/config=0x401/
    """,
    "broadwell": "intel_pt//",
    "hybrid": "intel_pt/event,notnt/ intel_pt/ptw,fup_on_ptw/ cpu_atom/mem-stores/p",
    "zen2": """
        ibs_op// ibs_op//p ibs_op/cnt_ctl=1/ ibs_fetch/rand_en/ cpu/event=0x1c0,umask=3/ cycles:p
    """,
    "zen5": "ibs_op/l3missonly,ldlat=256/ ibs_fetch/l3missonly=1/ ibs_op/swfilt/",
}


@pytest.mark.parametrize(
    "on, text", [(on, text) for on in LIKE_PERF for text in LIKE_PERF[on].split()]
)
def test_attributes_are_perfs(on, text):
    (ours,) = parse(text, on)
    theirs = perf_attrs(text, machine(on))[0]
    assert {key: ours["attr"][key] for key in COMPARED} == {
        key: theirs.get(key, 0) for key in COMPARED
    }
    assert ours["name"] == text


def test_a_groups_modifiers_add_to_its_members_as_in_perf():
    need_root()
    text = "{cpu-clock:k,page-faults,cs:p}:uD,minor-faults"
    ours = parse(text)
    theirs = perf_attrs(text, os.environ)
    assert [[event["attr"][key] for key in COMPARED] for event in ours] == [
        [attr.get(key, 0) for key in COMPARED] for attr in theirs
    ]
    assert [event["group_member"] for event in ours] == [0, 1, 1, 0]


def test_terms_that_every_event_takes():
    first, second, third, wait = parse(
        "cycles/period=1000,name='a,b/c'/u, cpu-clock/freq=99,call-graph=dwarf,stack-size=1001/,"
        "mem:0x10/8:w/call-graph=no/,offcpu/call-graph=fp/"
    )
    assert (first["name"], first["attr"]["sample_period"], first["attr"]["freq"]) == (
        "a,b/c",
        1000,
        0,
    )
    assert first["explicit_mode"] and not second["explicit_mode"]
    assert (second["attr"]["sample_period"], second["attr"]["freq"]) == (99, 1)
    assert (second["call_graph"], second["stack_size"]) == (3, 1008)
    assert third["call_graph"] == 1
    assert wait["call_graph"] == 2


def test_units():
    events = parse("cpu-clock,cycles,instructions,faults,ibs_op//,ibs_op/cnt_ctl/,rc1:p", "zen2")
    assert [event["unit"] for event in events] == (
        "ns cycles instructions events cycles ops ops".split()
    )


def test_a_tracepoint_glob_gives_each_match_with_its_id():
    need_root()
    events = parse("sched:sched_wak*:k")
    tracefs = Path(re.search(r"\S+ (\S+) tracefs", Path("/proc/mounts").read_text())[1])
    assert [(event["name"], event["attr"]["config"]) for event in events] == sorted(
        (f"sched:{path.name}:k", int((path / "id").read_text()))
        for path in tracefs.glob("events/sched/sched_wak*")
    )
    assert len(events) >= 3 and {event["attr"]["type"] for event in events} == {2}


@pytest.mark.parametrize("typed", ["sched:sched_swich", "shed:sched_switch", "sched_switch"])
def test_a_misspelt_tracepoint_gets_a_suggestion(typed):
    need_root()
    assert "did you mean sched:sched_switch?" in refusal(typed)


def test_a_tracepoint_without_privilege_names_the_fix():
    need_root()
    with open(TOOL, "rb") as tool:
        done = subprocess.run(
            [f"/proc/self/fd/{tool.fileno()}", "sched:sched_switch"],
            pass_fds=[tool.fileno()],
            user=65534,
            group=65534,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
    assert done.returncode == 1 and "tracefs" in done.stderr and "use sudo" in done.stderr


def test_vendor_names():
    """The codes are those of Intel's manual for Skylake."""
    if os.uname().machine != "x86_64":
        pytest.skip("needs a libpfm4 built for x86")
    text = "mem_load_retired.l3_miss:upp,BR_MISP_RETIRED:CONDITIONAL,cpu/uops_issued.any/"
    events = parse(text, LIBPFM_FORCE_PMU="skl")
    assert [event["attr"]["config"] & 0xFFFF for event in events] == [0x20D1, 0x01C5, 0x010E]
    assert (events[0]["attr"]["precise_ip"], events[0]["attr"]["exclude_kernel"]) == (2, 1)


def test_a_hybrid_cpu_gets_an_event_and_a_group_for_each_kind_of_core():
    """The encodings are those of perf's intel-hybrid.txt."""
    events = parse("{cycles:u,faults,r3c}", "hybrid")
    assert [
        (e["name"], e["attr"]["type"], e["attr"]["config"], e.get("cpus"), e["group_member"])
        for e in events
    ] == [
        ("cpu_core/cycles/u", 0, 4 << 32, "0", 0),
        ("cpu_core/r3c/", 4, 0x3C, "0", 1),
        ("cpu_atom/cycles/u", 0, 110 << 32, "1", 0),
        ("cpu_atom/r3c/", 110, 0x3C, "1", 1),
        ("faults", 1, 2, None, 0),
    ]
    (one,) = parse("cpu_atom/LLC-load-misses/", "hybrid")
    assert (one["attr"]["type"], one["attr"]["config"]) == (3, 110 << 32 | 0x10002)


@pytest.mark.parametrize(
    "text", ["imc/cas_count_read/", "uncore_imc_*/by_rank,umask=3,event=4/", "CAS_COUNT_READ"]
)
def test_numbered_pmus_are_named_together_and_cannot_follow_a_task(text):
    assert [
        (e["attr"]["type"], e["attr"]["config"], e["cpus"], e["cpu_wide_only"]) for e in parse(text)
    ] == [(120, 0x304, "0", 1), (121, 0x304, "0", 1)]


def summary(events):
    return [
        (e["attr"]["type"], e["attr"]["config"], e["attr"]["config1"], e["group_member"])
        for e in events
    ]


@pytest.mark.parametrize(
    "on, text, expected",
    [
        ("skylake", "mem-loads", [(4, 0x1CD, 30, 0)]),
        ("skylake", "mem-loads/ldlat=100/u", [(4, 0x1CD, 100, 0)]),
        ("skylake", "mem-stores", [(4, 0x82D0, 0, 0)]),
        ("sapphire", "mem-loads", [(4, 0x8203, 0, 0), (4, 0x1CD, 30, 1)]),
        ("sapphire", "cpu/mem-loads,ldlat=30/P", [(4, 0x8203, 0, 0), (4, 0x1CD, 30, 1)]),
        (
            "sapphire",
            "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/}:P",
            [(4, 0x8203, 0, 0), (4, 0x1CD, 30, 1)],
        ),
        ("sapphire", "mem-stores", [(4, 0x2CD, 0, 0)]),
        ("hybrid", "mem-loads", [(4, 0x8203, 0, 0), (4, 0x1CD, 30, 1), (110, 0x5D0, 30, 0)]),
        ("hybrid", "mem-stores", [(4, 0x2CD, 0, 0), (110, 0x6D0, 0, 0)]),
    ],
)
def test_memory_events_on_intel_are_those_of_perf_mem(on, text, expected):
    events = parse(text, on)
    assert summary(events) == expected
    for event in events:
        aux = event["attr"]["config"] == 0x8203
        assert event["counts_only"] == aux
        assert (event["precise_max"], event["attr"]["precise_ip"]) == ((0, 0) if aux else (1, 3))
        assert aux or event["attr"]["sample_type"] & (ADDR | DATA_SRC) == ADDR | DATA_SRC


@pytest.mark.parametrize(
    "on, text, implied, config2, excluded",
    [
        ("zen2", "mem-loads", "mem_op == load", 0, []),
        ("zen2", "mem-stores:u", "mem_op == store && user", 0, []),
        ("zen2", "ibs_op//k", "kernel", 0, []),
        ("zen2", "ibs_fetch:u", "user", 0, []),
        ("zen2", "ibs_op//uk", None, 0, []),
        ("zen2", "cycles:upp", "user", 0, []),
        ("zen2", "cycles:u", None, 0, ["exclude_kernel", "exclude_hv"]),
        ("zen5", "ibs_op//u", None, 1, ["exclude_kernel"]),
        ("zen5", "mem-loads:k", "mem_op == load", 1, ["exclude_user"]),
        ("zen5", "cycles:up", None, 1, ["exclude_kernel"]),
    ],
)
def test_what_ibs_cannot_exclude_is_filtered(on, text, implied, config2, excluded):
    (event,) = parse(text, on)
    assert (event.get("implied_filter"), event["attr"]["config2"]) == (implied, config2)
    assert [key for key, on in event["attr"].items() if on and "exclude_" in key] == excluded


@pytest.mark.parametrize(
    "on, text, precise, is_ibs",
    [
        ("zen2", "cycles:P", 2, True),
        ("zen2", "r76:p", 1, True),
        ("zen2", "instructions:P", 0, False),
        ("amd-guest", "cycles:P", 0, False),
        ("skylake", "cycles:P", 3, False),
    ],
)
def test_precise_cycles_on_amd_are_ibs(on, text, precise, is_ibs):
    (event,) = parse(text, on)
    assert (event["attr"]["precise_ip"], event["raw"] == 2) == (precise, is_ibs)


@pytest.mark.parametrize(
    "text", ["ibs_op//p", "ibs_fetch", "mem-loads", "mem-stores:u", "intel_pt//", "cpu/mem-loads/P"]
)
def test_without_the_pmu_the_error_names_events_that_work(text):
    message = refusal(text, "virtual", status=1)
    assert "this machine has no" in message and "page-faults" in message
    assert "cycles" not in message


def test_the_other_vendors_memory_events_are_suggested():
    assert "mem-loads and mem-stores" in refusal("ibs_op//", "skylake", status=1)


@pytest.mark.parametrize(
    "on, term, cap",
    [
        ("skylake", "event", "event_trace"),
        ("skylake", "notnt", "tnt_disable"),
        ("skylake", "ptw", "ptwrite"),
        ("hybrid", "pwr_evt", "power_event_trace"),
        ("broadwell", "cyc", "psb_cyc"),
        ("broadwell", "mtc", "mtc"),
    ],
)
def test_intel_pt_terms_need_their_capability(on, term, cap):
    message = refusal(f"intel_pt/{term}/", on, status=1)
    assert f"caps/{cap}" in message and f"'{term}'" in message


@pytest.mark.parametrize(
    "on, text, expected",
    [
        ("skylake", "page-fault", "did you mean page-faults?"),
        ("virtual", "cycels", "did you mean cycles?"),
        ("skylake", "qqqqqqqq", "list events"),
        ("skylake", "iTLB-stores", "unknown event"),
        ("skylake", "nopmu/a/", "cpu, intel_pt"),
        ("skylake", "cpu/umsk=1/", "did you mean umask?"),
        ("skylake", "cpu/mem-load/", "did you mean mem-loads?"),
        ("skylake", "cpu/umask=256/", "the most is 255"),
        ("skylake", "cpu/umask=x/", "takes a decimal or 0x number"),
        ("skylake", "cpu/config=0x10000000000000000/", "up to 64 bits"),
        ("skylake", "cpu/mem-loads,mem-stores/", "two events"),
        ("skylake", "imc/by_rank/", "add umask=VALUE"),
        ("skylake", "cpu/event=1", "closing slash"),
        ("skylake", "cpu/event=1,,inv/", "no name"),
        ("skylake", "cycles/period/", "needs a value"),
        ("skylake", "cycles/period=0/", "from 1 to"),
        ("skylake", "cycles/stack-size=70000/", "65528"),
        ("skylake", "cycles/call-graph=lbr/", "fp, dwarf or no"),
        ("skylake", "cycles/no-inherit/", "use -i"),
        ("skylake", "cycles/name=a'b'/", "quotes"),
        ("skylake", "cycles:z", "unknown modifier in 'z'"),
        ("skylake", "cpu/inv/z", "unknown modifier in 'z'"),
        ("skylake", "cycles:pppp", ":ppp"),
        ("skylake", "{cycles,faults}:S", "drop the S"),
        ("skylake", "{cycles,faults", "closing brace"),
        ("skylake", "{cycles,{faults}}", "do not nest"),
        ("skylake", "cycles}", "unexpected '}'"),
        ("skylake", "cycles,", "name is missing"),
        ("skylake", "", "name is missing"),
        ("skylake", "mem:buffer", "mem:ADDR"),
        ("skylake", "mem:0x10:ww", "mem:ADDR"),
        ("skylake", "mem:0x10:wx", "not both"),
        ("skylake", "mem:0x10/config=1/", "has no config"),
        ("skylake", "tracepoint/config=1/", "SYSTEM:EVENT"),
        ("skylake", "offcpu:u", "no modifiers"),
        ("skylake", "offcpu/period=5/", "duration > 1ms"),
        ("skylake", "{cycles,offcpu}", "cannot be in a group"),
        ("skylake", "intel_pt/mtc_period=4/", "it takes 0, 3, 6, 9"),
        ("skylake", "intel_pt/period=5/", "without sampling"),
        ("sapphire", "mem-loads-aux", "use mem-loads"),
        ("zen2", "ibs_op/l3missonly/", "Zen 4"),
        ("zen2", "mem-loads/ldlat=128/", "weight > CYCLES"),
        ("zen5", "ibs_op/ldlat=30/", "weight > 30"),
        ("zen5", "ibs_op/ldlat=2176/", "128 to 2048"),
        ("zen2", "ibs_op/config=0x100/", "its count"),
        ("zen2", "ibs_op//H", "drop G, H and I"),
        ("zen2", "ibs_op//h", "hypervisor"),
        ("zen2", "cycles:ppp", "at most :pp"),
        ("zen2", "{ibs_op//,cycles:p}", "uses IBS, and cannot be in one group"),
        pytest.param("skylake", "cs," * 30000, "at most 65536 bytes", id="long"),
        pytest.param("skylake", "cs," * 20000 + "cs", "more than 16384 events", id="many"),
        pytest.param("skylake", "cpu/" + "inv," * 99 + "inv/", "at most 64 terms", id="terms"),
    ],
)
def test_refusals_name_the_cause(on, text, expected):
    assert expected in refusal(text, on)
