"""Files that stock trace-cmd records in a guest read as trace-cmd report prints them."""

import random
import re
from pathlib import Path

import pytest
from files.tracedat.recordings import convert, stock
from guest.fixtures import guests
from support import rows, script, sf, stat

HERE = Path(__file__).parent
LINE = re.compile(
    r"(?:\s*(\w+): )?\s*(.*)-(\d+) +\[(\d+)\](?: [.\w]{4,5}(?= ))? *([\d.]+): (\w+): +(.*)", re.S
)
MARK = "echo hello from a marker >/sys/kernel/tracing/trace_marker"
SPEAK = "echo 1 >/sys/module/sf_printk/parameters/speak"


def record(guest, options):
    guest.load_module(HERE / "sf_printk.c")
    command = f"{MARK}; {SPEAK}; ls / >/dev/null; sleep 0.1"
    # When a task moves during a leaf call, trace-cmd report gets the order of the records wrong.
    guest.sh(
        f"cd /tmp && taskset -c 0 trace-cmd record -o stock.dat {options}"
        f" taskset -c 1 sh -c '{command}' >/dev/null"
        f" && mv stock.dat {Path.cwd()}/trace.dat && trace-cmd reset"
    )


def reported(path):
    """Instance, tid, CPU, time, event and text of each record that trace-cmd report prints."""
    text = stock("report", "-t", "-i", path).stdout.split("\n", 1)[1]
    entries = re.split(r"\n(?=.*-\d+ +\[\d+\])", text.rstrip("\n"))
    return [
        (instance, int(tid), int(cpu), int(time.replace(".", "")), event, text.strip())
        for instance, _, tid, cpu, time, event, text in (LINE.match(e).groups() for e in entries)
    ]


def scripted(path):
    return [
        (
            r.get("instance"),
            r["tid"],
            r["cpu"],
            r["time"],
            r["event"].split(":")[1],
            r["text"].strip(),
        )
        for r in script("-i", path, kind="trace")
        if r["text"]
    ]


def plain(entry):
    """Without its instance. In one of our files, an address with no name is its own name."""
    return (*entry[1:-1], re.sub(r"0x(\w+) \(\1\)", r"\1", entry[-1]))


def check_instances(expected):
    assert {entry[0] for entry in expected} == {None, "one", "two"}
    count = sum(entry[0] == "two" for entry in expected)
    assert [row["samples"] for row in rows("--filter", "instance == two", "-s", "instance")] == [
        count
    ]
    assert sum(line.startswith("two: ") for line in sf("script").stdout.split("\n")) == count


def check_graph(expected):
    """A leaf takes one line of text, and is two records."""
    leaves = sum(entry[5].endswith("();") for entry in expected)
    assert leaves > 10
    assert len(script(kind="trace")) == len(expected) + leaves
    lines = sf("script", "-F", "trace").stdout.split("\n")[:-1]
    assert [line.strip().replace("\\x0a", "\n") for line in lines] == [
        entry[5] for entry in expected
    ]


def check_stacks(expected):
    stacks = [re.findall(r"=> (\S+)", e[5]) for e in expected if e[4] == "kernel_stack"]
    records = script("--filter", "event == ftrace:kernel_stack")
    assert max(map(len, stacks)) > 8
    assert [[f.get("sym") or f["ip"][2:] for f in r["stack"]] for r in records] == stacks
    assert [len(r["fields"]["caller"]) for r in records] == list(map(len, stacks))
    top = rows("--filter", "stack == do_syscall_64", "--children", "--sort", "sym")[0]
    assert top["children_samples"] == sum("do_syscall_64" in stack for stack in stacks) > 0


def check_printk(expected):
    texts = [entry[5] for entry in expected]
    assert {"speak: depth 12 of sixty in schedule", "speak: plain words"} <= set(texts)
    assert "tracing_mark_write: hello from a marker" in texts
    dumps = script("--filter", "stack == speak")
    assert ("speak", "[sf_printk]") in [(f["sym"], f["dso"]) for f in dumps[0]["stack"]]


def check_tsc(expected):
    done = sf("script", "-F", "time,trace")
    assert [int(line.split(":")[0]) for line in done.stdout.splitlines()] == [
        e[3] for e in expected
    ]
    assert "ticks" in done.stderr and "ticks" in sf("report", "--stat").stdout
    assert "x86-tsc" in sf("script", "--filter", "elapsed > 1ms", status=2).stderr


def check_date(expected):
    assert expected[0][3] > 1.7e18 and not sf("script").stderr


def check_damage(_):
    whole = Path(convert("trace.dat", "--file-version", "6", "--compression", "none")).read_bytes()
    total = len(script())
    data = whole.index(b"flyrecord")
    chance = random.Random(1)
    for _ in range(8):
        damaged = bytearray(whole)
        for _ in range(40):
            damaged[chance.randrange(data, len(whole))] = chance.randrange(256)
        Path("damaged.dat").write_bytes(damaged)
        done = sf("script", "-i", "damaged.dat", status=None)
        assert done.returncode == 0 or (done.returncode == 1 and "error: " in done.stderr)
    Path("short.dat").write_bytes(whole[:-4096])
    assert "cut short" in sf("import", "short.dat", "-o", "rest.dat", status=1).stderr
    assert 0 < sum(event["kept"] for event in stat("-i", "rest.dat").values()) < total


RECORDINGS = {
    "instances": (
        "-e sched_switch -B one -e kmem:kmalloc -e timer -B two -e sched_wakeup",
        [check_instances],
    ),
    "graph": (
        "-C x86-tsc -p function_graph -l 'vfs_*' -l rw_verify_area -l 'security_file_*'",
        [check_graph, check_tsc],
    ),
    "functions": (
        "--date -C mono -p function -l do_open_execat -l 'vfs_*' --func-stack",
        [check_stacks, check_date],
    ),
    "stacks": (
        "-T -e sched_process_exec -e sched_switch -O userstacktrace",
        [check_stacks, check_printk, check_damage],
    ),
}


@guests("5.10", "6.1", "newest")
@pytest.mark.parametrize("name", RECORDINGS)
def test_a_stock_file_reads_as_trace_cmd_reports_it(guest, name):
    options, checks = RECORDINGS[name]
    record(guest, options)
    expected = reported("trace.dat")
    assert scripted("trace.dat") == expected
    for check in checks:
        check(expected)

    old = convert("trace.dat", "--file-version", "6", "--compression", "none")
    assert scripted(old) == reported(old)
    assert sf("script", "-i", old).stdout == sf("script").stdout

    sf("import", "trace.dat", "-o", "copy.dat")
    assert Path("copy.dat").read_bytes() == Path("trace.dat").read_bytes()

    # One of our files has one buffer, so trace-cmd shows no instances in it.
    sf("import", "trace.dat", "--filter", "cpu < 100", "-o", "filtered.dat")
    assert script("-i", "filtered.dat") == script()
    assert sorted(map(plain, reported("filtered.dat"))) == sorted(map(plain, expected))
