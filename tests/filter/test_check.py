"""The language as users type it, through the check verb."""

import json
import os
import re
from pathlib import Path

import pytest
from support import ROOT, TRACE_CMD, need_root, run, sf

MANUAL = ROOT / "Documentation" / "trace-cmd-sample-filter-language.7.txt"


def understood(text, *options):
    return sf("check", *options, "--", text).stdout.splitlines()[0]


def refusal(text, *options):
    done = sf("check", *options, "--", text, status=2)
    assert not done.stdout and done.stderr.startswith("error: ")
    return done.stderr


def underlined(message):
    lines = message.splitlines()
    caret = re.fullmatch(r"( +)\^~*", lines[2])
    return lines[1][caret.end(1) : caret.end()]


def file_of(data):
    Path("filter.txt").write_bytes(data)
    return "@filter.txt"


def evaluators(event, text):
    (found,) = json.loads(sf("check", "--json", "-e", event, text).stdout)["events"]
    return [term["evaluator"] for term in found["terms"]]


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("pid == 1 || tid == 2, ip > 3", "(pid == 1 || tid == 2) && ip > 0x3"),
        ("pid == 1 || tid == 2 && ip > 3", "pid == 1 || (tid == 2 && ip > 0x3)"),
        ("NOT Kernel AND (PID==1 Or tid==010)", "!kernel && (pid == 1 || tid == 10)"),
        ("not pid == 1", "!(pid == 1)"),
        ("addr&0xfff==0", "addr & 0xfff == 0"),
        ("(addr & 4095) == 0", "addr & 0xfff == 0"),
        ("addr in 0x2000_0000 .. 1G", "addr in 0x20000000..0x40000000"),
        ("tid in 1-3,8,pid in{5,}", "tid in {1-3, 8} && pid in 5"),
        ("data_pgsz>=2097152, code_pgsz==4kib", "data_pgsz >= 2M && code_pgsz == 4K"),
        ("duration > 1.5 ms, runnable > 0", "duration > 1500us && runnable > 0ns"),
        ("elapsed < 120s, duration < 7µs", "elapsed < 2min && duration < 7us"),
        ("time > 18446744073.709551614s", "time > 18446744073709551614"),
        ("state in {t, T, d}", "state in {t, T, D}"),
        ("uid != root, gid == ROOT", "uid != 0 && gid == 0"),
        ("evt_type == intr, vector in {#PF, nmi}", "evt_type == INTR && vector in {14, 2}"),
        ("comm == kworker/0:1-ev", 'comm == "kworker/0:1-ev"'),
        ("comm == sixteen-letters2", 'comm == "sixteen-letters"'),
        ("comm == 'na' || comm == NA", 'comm == "na" || comm == na'),
        (r'sym == "a\"b\\c\x1b\x2d"', r'sym == "a\"b\\c\x1b\\x2d"'),
        ("sym == “operator new” or sym == ‘x’", 'sym == "operator new" || sym == "x"'),
        # perf's idioms.
        ("ins_lat > 1, weight1 > 2, retire_lat > 3", "weight2 > 1 && weight > 2 && weight3 > 3"),
        ("mem_lvlnum == 3, mem_op == 0x2", "mem_lvl == l3 && mem_op == load"),
        ("mem_op & load, mem_dtlb & any_miss", "mem_op == load && mem_dtlb == any_miss"),
        ("mem_op & 6, mem_snoop & 0x11", "mem_op in {load, store} && mem_snoop in {hitm, na}"),
        ("mem_remote == 1, mem_lock == 0", "mem_remote == remote && mem_lock == unlocked"),
        ("mem_hops > 0, mem_op > na", "mem_hops != na && mem_op != na"),
        ("mem_lvl != 15, mem_dtlb == os", "mem_lvl != na && mem_dtlb == fault"),
        ("ip < 0xffffffff00000000, txn & 0X2", "ip < 0xffffffff00000000 && txn & 0x2"),
    ],
)
def test_understands(typed, meant):
    assert understood(typed) == meant
    assert understood(meant) == meant


def test_a_value_of_another_field():
    assert refusal("mem_op == load, mem_dtlb == l1") == (
        "error: 'l1' is a value of mem_lvl, not of mem_dtlb\n"
        "  mem_op == load, mem_dtlb == l1\n"
        "                              ^~\n"
        "mem_dtlb takes: l1_hit, l1_miss, l2_hit, l2_miss, any_hit, any_miss, walk, fault, na\n"
    )


@pytest.mark.parametrize(
    "typed, marked, said",
    [
        ("pidd == 1", "pidd", "did you mean 'pid'"),
        ("mem_op == laod", "laod", "did you mean 'load'"),
        ("pid = 1", "=", "write =="),
        ("pid == 1 & tid == 2", "&", "write &&"),
        ("pid == 1 | tid == 2", "|", "write ||"),
        ("comm =~ a.*", "=~", "no regular expressions"),
        ("comm == é && pid ≥ 3", "≥", "write >="),
        ("pid == {1, 2}", "{", "after 'in'"),
        ("pid in (1, 2)", "(", "braces"),
        ("pid == 1..5", "1..5", "after 'in'"),
        ("pid in 5..5", "5..5", "range is empty"),
        ("100 < weight", "100", "starts with its field"),
        ("pid", "pid", "must be compared"),
        ("pid ==", "", "ends where a value"),
        ("(pid == 1", "", "')'"),
        ("pid == 1)", ")", "no '('"),
        ("comm == two words", "words", "needs quotes"),
        ('comm == "open', '"open', "no closing quote"),
        ("comm == post*", "post*", "write ~"),
        ("comm < a", "<", "no order"),
        ("state > D", ">", "no order"),
        ("pid ~ 1", "~", "not text"),
        ("comm & 1", "1", "no bits"),
        ("pid > na", "na", "no order"),
        ("duration > 5", "5", "needs a unit"),
        ("duration > 5m", "5m", "ms, s, min"),
        ("duration > 0.5ns", "0.5ns", "whole number"),
        ("pid == 5ms", "5ms", "not a value of pid"),
        ("pid == -1", "-1", "never negative"),
        ("addr == 0x1_0000_0000_0000_0000", "0x1_0000_0000_0000_0000", "64 bits"),
        ("addr > 16777216T", "16777216T", "64 bits"),
        ("uid == no-such-user", "no-such-user", "no user"),
        ("gid == no-such-group", "no-such-group", "no group"),
        ("cgroup == /no/such/cgroup", "/no/such/cgroup", "no cgroup"),
        ("cpu in {0, 9999}", "9999", "no CPU 9999"),
        ("cpu > 9000", "9000", "no CPU 9001 or above"),
        ("pid == 1 && pid == 2", "pid == 2", "contradicts"),
        ("pid > 5, tid == 1, pid <= 5", "pid <= 5", "contradicts"),
        ("pid in {1, 2}, pid == 3 || pid == 4", "pid == 3 || pid == 4", "contradicts"),
        ("!(pid != 1 || pid != 2)", "pid != 2", "contradicts"),
        ("pid == na, pid != 1", "pid != 1", "contradicts"),
        ("mem_op == load, mem_op == store", "mem_op == store", "contradicts"),
        ("mem_lvl <= l2, mem_lvl == ram", "mem_lvl == ram", "contradicts"),
        ("ins_lat == 1, weight2 == 2", "weight2 == 2", "contradicts"),
        ("kernel && user", "user", "contradicts"),
        ("comm == a && comm == b", "comm == b", "contradicts"),
        ("comm == abc && comm ~ 'x*'", "comm ~ 'x*'", "contradicts"),
        ("addr & 0xf == 0x10", "addr & 0xf == 0x10", "no value"),
        ("weight2 > 65535", "weight2 > 65535", "no value"),
    ],
)
def test_refuses(typed, marked, said):
    message = refusal(typed)
    assert underlined(message) == marked
    assert said in message


@pytest.mark.parametrize(
    "typed",
    [
        "stack == a && stack == b",
        "!kernel && !user",
        "!(pid == 1 && pid == 2)",
        "addr & 1 == 1 && addr & 2 == 2",
        "mem_dtlb == any_hit && mem_dtlb == l1_miss",
        "mem_blk == by_data && mem_blk == by_addr",
        "comm == abc && comm ~ 'a*' && comm !~ 'b*'",
        "cpu in 0-9999",
        "uid == 4000000",
    ],
)
def test_is_no_contradiction(typed):
    sf("check", typed)


@pytest.mark.parametrize(
    "data",
    [
        b'# why\npid == 1, # and\ncomm == "a # b"\n',
        b'\xef\xbb\xbf# why\r\npid == 1 &&\r\n\tcomm == "a # b"\r\n\r\n',
        b'# why\rpid == 1# one\r, comm == "a # b"',
        "PID\u00a0==\u00a01 AND Comm == “a # b”".encode(),
        '# café\npid == 1, comm == "a # b"'.encode("latin-1"),
    ],
)
def test_a_file_as_editors_save_it(data):
    assert understood(file_of(data)) == 'pid == 1 && comm == "a # b"'


@pytest.mark.parametrize(
    "data, said",
    [
        ("pid == 1".encode("utf-16"), "UTF-16"),
        ("pid == 1".encode("utf-16-le"), "UTF-16"),
        ("comm == “a”".encode("cp1252"), "UTF-8"),
        (b"# nothing\n", "filter.txt is empty"),
        (b"pid == 1,\r\n\r\ntid = 2\r\n", "filter.txt:3: "),
        (b"pid == 1\ntid == 2\n", "lines are not joined"),
        (b"pid == 1 \x1b[2J", "0x1b"),
    ],
)
def test_a_bad_file_is_named(data, said):
    message = refusal(file_of(data))
    assert said in message and "\x1b" not in message


def test_a_missing_file():
    assert "'none.txt': No such file" in refusal("@none.txt")


@pytest.mark.parametrize(
    "build, limit",
    [
        (lambda n: "(" * n + "kernel" + ")" * n, 64),
        (lambda n: "!" * n + "kernel", 64),
        (lambda n: "||".join(f"addr & {i + 1} == 0" for i in range(n)), 1024),
        (lambda n: "pid in {%s}" % ",".join(map(str, range(n))), 16384),
        (lambda n: "sym == " + "a" * n, 4096),
        (lambda n: "kernel" + " " * (n * 1024 - 6), 1024),
    ],
)
def test_limits(build, limit):
    sf("check", file_of(build(limit).encode()))
    message = refusal(file_of(build(limit + 1).encode()))
    assert f"limit of {limit} " in message and len(message) < 1000


def test_a_field_that_the_event_never_fills():
    message = refusal("pid == 1, mem_op == load", "-e", "cpu-clock,page-faults")
    assert underlined(message) == "mem_op" and "cpu-clock never fills" in message


def test_a_mostly_empty_field():
    warning = sf("check", "-e", "page-faults", "data_pgsz > 4K, data_pgsz < 1G").stderr
    assert warning.count("warning: data_pgsz") == 1 and "minor-faults" in warning
    assert not sf("check", "-e", "minor-faults", "data_pgsz > 4K").stderr


def test_says_where_each_term_runs():
    text = "addr > 1, comm ~ 'a*', comm ~ '*z', sym == f || pid == 1, event != x"
    assert evaluators("page-faults", text) == ["bpf", "bpf", "user", "user", "bpf"]
    output = sf("check", "-e", "page-faults", text).stdout
    assert "in the kernel: addr > 0x1\n" in output and 'in user space: comm ~ "*z"\n' in output
    assert understood(output) == understood(text)


def test_a_tracepoints_fields():
    need_root()
    event = ("-e", "sched:sched_wakeup")
    text = "args.pid == 1, PRIO in -5..100, args.comm ~ 'a*', args.comm ~ '*z', pid == 2"
    assert evaluators(event[1], text) == ["ftrace"] * 3 + ["user"] * 2
    assert understood("prio & 0100, prio != 010", *event) == "prio & 0x40 && prio != 8"
    assert "not a value of prio" in refusal("prio == 08", *event)
    assert "write args.pid" in sf("check", *event, "pid == 1").stderr
    assert "did you mean 'target_cpu'" in refusal("target_cup == 1", *event)
    assert "not a value of prio" in refusal("prio == high", *event)
    assert "contradicts" in refusal("prio < 0, args.prio > 0", *event)


def test_usage():
    assert "needs a filter" in sf("check", status=2).stderr
    assert "in quotes" in sf("check", "pid", "==", "1", status=2).stderr
    assert "empty" in refusal(" ")


def test_needs_no_privilege():
    powerless = [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    done = run(*powerless, TRACE_CMD, "sample-filter", "check", "-e", "page-faults", "addr > 1")
    assert "in the kernel" in done.stdout


def test_the_list_the_checker_and_the_manual_agree():
    manual = MANUAL.read_text()
    for field in json.loads(sf("list", "fields", "--json").stdout)["fields"]:
        for word in (field["name"], *field["aliases"], *field.get("values", ())):
            assert re.search(rf"\b{word}\b", manual), word
        values = ", ".join(field.get("values", ["na"]))
        sf("check", " || ".join(f"{n} in {{{values}}}" for n in (field["name"], *field["aliases"])))


def test_the_manuals_examples():
    examples = MANUAL.read_text().split("EXAMPLES\n")[1].split("----\n")[2]
    lines = [line for line in examples.splitlines() if line and not line.startswith("#")]
    assert len(lines) > 5
    for line in lines:
        sf("check", line)
