"""Recording Intel PT: the plan on a copy of sysfs, and the rest from a PMU that plays a stream."""

import json
import re
from pathlib import Path

import pytest
from event.machines import machine
from guest.fixtures import SELECTED, kernels
from pt import traces as t
from support import TRACE_CMD, need_program, need_root, run, script, sf, stat

EVENT = "intel_pt/event,notnt/"
SOURCE = "static __attribute__((used)) void twin(void) {}\n"


def plan(*options, on="hybrid", ranges=2, status=0):
    env = machine(on)
    caps = Path(env["SYSFS_PATH"], "bus/event_source/devices/intel_pt/caps")
    (caps / "num_address_ranges").write_text(f"{ranges}\n")
    done = sf("record", "--dry-run", *options, "--", "true", env=env, status=status)
    return done.stderr if status else done.stdout


@pytest.fixture
def app():
    """A program's path, and for each function its offsets in the file, as objdump has them."""
    Path("one.c").write_text(SOURCE + "void last(void) {}\n")
    Path("two.c").write_text(SOURCE + "int main(void) { return 0; }\n")
    run(need_program("cc"), "-O0", "-no-pie", "one.c", "two.c", "-o", "app")
    listing = run(need_program("objdump"), "-dF", "app").stdout
    sizes = re.findall(r"^(\w+) (\w+) [tT] ", run("nm", "-S", "app").stdout, re.M)
    functions = {}
    for at, name, offset in re.findall(r"^(\w+) <(\w+)> \(File Offset: (\w+)\):", listing, re.M):
        start = int(offset, 16)
        functions.setdefault(name, []).append((start, start + int(dict(sizes).get(at, "0"), 16)))
    return Path("app").resolve(), functions


def test_the_plan_has_an_aux_ring_of_the_size_asked_for():
    text = plan("-e", EVENT, "-m", ",1M", "--filter", "vector == 14")
    assert "AUX ring      1024 KiB" in text and "in user space vector == 14" in text


def test_a_term_that_the_cpu_lacks_is_refused():
    assert "caps/event_trace" in plan("-e", "intel_pt/event/", on="skylake", status=1)
    assert "caps/tnt_disable" in plan("-e", "intel_pt/notnt/", on="skylake", status=1)


def test_address_filters_become_ranges_of_the_file(app):
    path, functions = app
    (main,), (last,), twins = functions["main"], functions["last"], functions["twin"]
    for typed, expected in {
        "filter main @ ./app": [("filter", *main)],
        "tracestop twin #2@app, filter last/main @app": [
            ("stop", *twins[1]),
            ("filter", last[0], main[1]),
        ],
        "filter main / 3 @ app filter 0x1000/16@app": [
            ("filter", main[0], main[0] + 3),
            ("filter", 0x1000, 0x1010),
        ],
    }.items():
        ranges = (f"{action} {start:#x}/{end - start:#x}@{path}" for action, start, end in expected)
        assert f"in hardware   {','.join(ranges)}\n" in plan("-e", EVENT, "--filter", typed)
    whole = re.search(r"filter (\w+)/(\w+)@", plan("-e", EVENT, "--filter", "filter * @ app"))
    start, size = int(whole[1], 16), int(whole[2], 16)
    assert all(start <= each[0][0] and each[-1][1] <= start + size for each in functions.values())


def test_a_kernel_function_ends_where_the_next_starts():
    need_root()
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    start = next(int(each[0], 16) for each in symbols if each[2] == "schedule")
    if not start:
        pytest.skip("needs the kernel's addresses")
    end = min(at for at in (int(each[0], 16) for each in symbols) if at > start)
    assert f"filter {start:#x}/{end - start:#x}\n" in plan(
        "-e", EVENT, "--filter", "filter schedule"
    )


@pytest.mark.parametrize(
    "options, message",
    [
        (["--filter", "filter twin @ app"], "2 functions called 'twin'"),
        (["--filter", "filter twin #g @ app"], "it has 2 of that name"),
        (["--filter", "filter mian @ app"], "no function 'mian'"),
        (["--filter", "filter main @ one.c"], "no ELF file"),
        (["--filter", "filter main @ gone"], "cannot find gone"),
        (["--filter", "filter main @"], "no address filter"),
        (["--filter", "filter main @ app, vector == 1"], "a --filter of its own"),
        (["--filter", "filter main / last @ app"], "is empty"),
        (["--filter", "filter 0x1000 @ app"], "is empty"),
        (["--filter", "filter 0x1g / 1"], "no 64-bit number"),
        (["--filter", "start main @ app"], "cannot start"),
        (["--filter", "filter 1/1 filter 2/1", "--filter", "filter 3/1"], "takes 2 address ranges"),
        (["--filter", "filter main @ app", "-a"], "only for tasks"),
        (["-e", "intel_pt//"], "one Intel PT trace at a time"),
        (["--overwrite"], "--max-size"),
        (["--itrace=k"], "no letter 'k'"),
    ],
)
def test_what_cannot_work_is_refused(app, options, message):
    assert message in plan("-e", EVENT, *options, status=2)


def test_intel_pt_needs_time_and_its_options_need_it():
    assert "drop tsc=0" in plan("-e", "intel_pt/tsc=0/", status=2)
    assert "add -e intel_pt//" in plan("-e", "page-faults", "--itrace=I", status=2)
    assert "add -e intel_pt//" in plan("-e", "page-faults", "-m", "8,8", status=2)


PIECE = 1000  # bytes, so that some pieces wrap around the ring
PLAY = f"dd if=stream of=/dev/pt_player bs={PIECE} status=none"


@pytest.fixture(params=kernels(*SELECTED, always=("newest",)))
def player(request, boot):
    guest = boot(request.param)
    guest.load_module(Path(__file__).parent / "player.c")
    yield guest
    guest.unload_modules()


def write_stream(pieces):
    """Piece n has a page fault at address n, its return, and two changes of the flag."""
    with open("stream", "wb") as out:
        for n in range(pieces):
            data = t.PSB + t.tsc(0) + t.mode(1) + t.fup(0x1000) + t.PSBEND
            data += t.evd(0, n) + t.cfe(t.INTR, 14) + t.fup(0x1000) + t.mode(0) + t.tip(t.KERNEL)
            data += t.cfe(t.IRET, ip=True) + t.fup(t.KERNEL) + t.mode(1) + t.tip(0x1000)
            out.write(data.ljust(PIECE, b"\0"))


def faults(records):
    return [int(each["evd"][0]["payload"], 16) for each in records if each.get("vector") == 14]


def parameter(guest, name):
    return int(guest.run("cat", f"/sys/module/player/parameters/{name}").stdout)


@pytest.mark.parametrize("target", [[], ["-a"]], ids=["command", "all CPUs"])
def test_a_played_stream_comes_back_with_its_tasks(player, target):
    write_stream(100)
    both = f"taskset 1 {PLAY} & echo $!; taskset 2 {PLAY} & echo $!; wait"
    pids = player.sf("record", "-e", EVENT, *target, "--", "sh", "-c", both).stdout.split()
    assert parameter(player, "config") == t.config_of("tsc,branch,event,notnt")
    records = script()
    assert len(records) == 800
    for cpu, pid in enumerate(pids):
        own = [each for each in records if each["cpu"] == cpu]
        assert faults(own) == list(range(100))
        assert {(each["tid"], each["comm"]) for each in own} == {(int(pid), "dd")}
    assert run(TRACE_CMD, "report").stdout.count("#PF") == 200


def test_other_events_share_the_clock_and_filters_apply(player):
    write_stream(20)
    writes = ["-e", "syscalls:sys_enter_write", "--trace", "syscalls:sys_exit_write"]
    waits = ["-e", "offcpu", "--filter", "duration > 10s"]
    player.sf(
        "record", "-e", EVENT, "--filter", "vector == 14", *writes, *waits, "--", *PLAY.split()
    )
    assert [each["kind"] for each in script()] == ["sample", "evt", "trace"] * 20
    counts = stat()
    assert [counts[name]["filtered"] for name in ("evt", "iflag")] == [20, 40]


def until_spooled(size, command):
    return f"until [ $(cat trace.dat.spool-*/aux.[1-9]* | wc -c) -gt {size} ]; do {command}; done"


def test_a_full_ring_gives_a_gap_and_the_trace_goes_on(player):
    write_stream(50)
    # The recorder stands still for the first round, of which 16 pieces and a part fit.
    halt = "kill -STOP $PPID; until grep -q stopped /proc/$PPID/status; do :; done"
    rounds = f"{halt}; {PLAY}; kill -CONT $PPID; {until_spooled(17000, f'{PLAY} count=1')}"
    player.sf("record", "-e", EVENT, "-m", ",16K", "--", "taskset", "1", "sh", "-c", rounds)
    records = script()
    gap = [each["kind"] for each in records].index("gap")
    assert records[gap]["reason"] == "lost"
    assert faults(records[:gap]) == list(range(17)) and set(faults(records[gap:])) == {0}


def test_a_killed_recording_is_recovered(player):
    write_stream(10)
    command = f"{PLAY}; {until_spooled(10 * PIECE, 'sleep 0.1')}; sleep 1; kill -9 $PPID"
    player.sf("record", "-e", EVENT, "--itrace=Ip", "--", "sh", "-c", command, status=137)
    sf("recover")
    records = script()
    assert faults(records) == list(range(10))
    assert [each["comm"] for each in records if each.get("type") == "psb"] == ["dd"] * 10
    gaps = {(each["event"], each["detail"]) for each in records if each["kind"] == "gap"}
    assert ("psb", "the recording was cut off") in gaps


def test_the_kernel_gets_the_address_filter(player):
    Path("map.c").write_text(
        "#include <fcntl.h>\n#include <stdio.h>\n#include <unistd.h>\n"
        'int main(void) { printf("%lu", (long)main);'
        'return write(open("/dev/pt_player", O_WRONLY), "", 1) != 1; }'
    )
    run("cc", "map.c", "-o", "map")
    size = re.search(r"(\w+) T main$", run("nm", "-S", "map").stdout, re.M)[1]
    done = player.sf("record", "-e", EVENT, "--filter", "filter main @ ./map", "--", "./map")
    assert parameter(player, "range_start") == int(done.stdout)
    assert parameter(player, "range_size") == int(size, 16)


def test_recording_needs_no_privilege(player):
    write_stream(10)
    paranoid = "/proc/sys/kernel/perf_event_paranoid"
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups prlimit --memlock=0"
    record = f"trace-cmd sample-filter record -e {EVENT} -o /tmp/pt.dat"
    done = player.sh(
        f"was=$(cat {paranoid}); echo 2 >{paranoid};"
        f"{nobody} {record} -- {PLAY.replace('if=stream ', '')} <stream; echo $was >{paranoid};"
        "trace-cmd sample-filter script --json -i /tmp/pt.dat; rm /tmp/pt.dat"
    )
    assert faults(map(json.loads, done.stdout.splitlines())) == list(range(10))
