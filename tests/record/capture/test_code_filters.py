"""The kernel drops samples by sym, dso, stack and mapping, and never a true match."""

import re
import shlex
from pathlib import Path

import pytest
from guest.boxes import Host
from support import TRACE_CMD, need_program, need_root, run, script, sf, stat, workload
from symbols.programs import build

HERE = Path(__file__).parent
FILTERS = [
    "sym == wanted",
    "sym != wanted",
    'sym ~ "*ther" || sym == na',
    "sym == generated",
    "dso == libwanted.so",
    "stack == wanted",
    "stack == by_outer",
    "stack == inlined && dso != libother.so",
    "mapping == heap",
    "mapping == data",
    "mapping != anon",
]


def record(box, *argv):
    """Under emulation, reading the C library's debug files takes longer than a workload does."""
    command = shlex.join(map(str, (TRACE_CMD, "sample-filter", "record", *argv)))
    if not box.is_guest:
        return box.sh(command)
    return box.run("unshare", "-m", "sh", "-c", f"mount -t tmpfs none /usr/lib/debug; {command}")


def dropped_in_kernel(stderr):
    found = re.findall(
        r"(\S+): the filter dropped (\d+) in the kernel and \d+ in user space", stderr
    )
    return {event: int(count) for event, count in found}


def faults(*options):
    samples = script(*options, kind="sample")
    return sorted((sample["pid"], sample["ip"], sample["addr"]) for sample in samples)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_result_is_that_of_the_same_filter_on_a_file(seed):
    need_root()
    compare_with_a_file(Host(), seed)


def test_it_is_on_each_kernel(guest):
    compare_with_a_file(guest, 4)


def compare_with_a_file(box, seed):
    """One event is unfiltered, and each of the others has a filter of its own."""
    for name in ("wanted", "other"):
        build(HERE / "shuffle-library.c", f"lib{name}.so", "-shared", "-fPIC", f"-DWORK={name}")
    build(HERE / "shuffle.c", "shuffle", "-D_GNU_SOURCE")
    Path("data").write_bytes(bytes(24 * 4096))
    events = ["-e", "page-faults/name=all/"]
    for index, text in enumerate(FILTERS):
        events += ["-e", f"page-faults/name=f{index}/", "--filter", text]
    steps, pause = (16, 400) if box.is_guest else (60, 50)
    done = record(box, "-g", "-d", "-c", 1, *events, "./shuffle", seed, steps, pause)
    box.run("rm", "-f", *re.findall(r"^map (\S+)", done.stderr, re.M))
    counts = stat()
    assert not any(event["lost"] for event in counts.values())
    writes = [ip for _, ip, addr in faults("--filter", "event == f0") if addr[:-3] != ip[:-3]]
    assert len(writes) == sum(map(int, done.stdout.split()))
    for index, text in enumerate(FILTERS):
        expected = faults("--filter", f"event == all && ({text})")
        assert faults("--filter", f"event == f{index}") == expected, text
        assert counts[f"f{index}"]["filtered"] == counts["all"]["kept"] - len(expected), text
    dropped = dropped_in_kernel(done.stderr)
    assert [text for i, text in enumerate(FILTERS) if not dropped[f"f{i}"]] == []


@pytest.mark.parametrize(
    "wanted, unwanted",
    [
        ("sym == long_wait", "sym != long_wait"),
        ("stack == long_wait", "stack == getpwnam"),
        ("stack == do_nanosleep", "stack == pipe_read"),
    ],
)
def test_waits_are_ruled_out_by_user_and_kernel_code(box, wanted, unwanted):
    events = []
    for name, text in (("wanted", wanted), ("unwanted", unwanted)):
        events += ["-e", f"offcpu/name={name}/", "--filter", f"state == S && {text}"]
    count = 1000 if box.is_guest else 300
    done = record(box, *events, workload("waits"), "sleep", count, 4)
    assert len(script("--filter", "event == wanted && sym == long_wait", kind="offcpu")) == count
    assert not script("--filter", "event == unwanted && sym == long_wait", kind="offcpu")
    assert dropped_in_kernel(done.stderr)["unwanted"] > count / 10


def test_samples_are_ruled_out_by_kernel_code(box):
    """Reading /dev/zero is nearly all that dd does."""
    filters = {"a": "stack == vfs_read", "b": "stack == vfs_unlink", "c": "sym == vfs_unlink"}
    events = []
    for name, text in filters.items():
        events += ["-e", f"cpu-clock/name={name}/", "--filter", f"kernel && {text}"]
    command = ("timeout", 8 if box.is_guest else 2, "dd", "if=/dev/zero", "of=/dev/null", "bs=4M")
    done = record(box, "-g", "-F", 200, *events, "sh", "-c", f"{shlex.join(map(str, command))}; :")
    counts, dropped = stat(), dropped_in_kernel(done.stderr)
    assert counts["a"]["kept"] > 5 * counts["a"]["filtered"]
    for name in "bc":
        assert counts[name]["kept"] == 0
        assert dropped[name] > counts[name]["filtered"] / 4


def test_a_dry_run_says_where_each_term_runs():
    need_root()
    text = "cpu == 0, sym == main, stack != main"
    plan = sf("record", "--dry-run", "-g", "-e", "page-faults", "--filter", text, "true").stdout
    assert re.findall(r"^  (in the kernel|in user space) +(.*)", plan, re.M) == [
        ("in the kernel", "cpu == 0"),
        ("in the kernel", 'sym == "main"'),
        ("in user space", 'sym == "main", on what could not be ruled out there'),
        ("in user space", 'stack != "main"'),
    ]


@pytest.mark.parametrize("text, attached", [('comm ~ "*x*"', False), ("comm == x", True)])
def test_no_program_is_attached_that_could_drop_nothing(text, attached):
    need_root()
    command = (TRACE_CMD, "sample-filter", "record", "-e", "page-faults", "--filter", text, "true")
    calls = run(need_program("strace"), "-e", "trace=ioctl", *command).stderr
    assert ("PERF_EVENT_IOC_SET_BPF" in calls) == attached
