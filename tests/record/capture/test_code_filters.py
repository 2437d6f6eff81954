"""The kernel drops samples by sym, dso, stack and mapping, and never a true match."""

import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
from guest.boxes import Host
from support import TRACE_CMD, need_program, need_root, run, script, sf, stat, workload
from symbols.programs import build_for_guest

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
    hide = "mount -t tmpfs none /usr/lib/debug; export PERF_BUILDID_DIR=/usr/lib/debug"
    return box.run("unshare", "-m", "sh", "-c", f"{hide}; {command}")


def assert_dropped_in_kernel(attempt):
    """The kernel drops nothing until the recorder has caught up, which a busy machine delays.

    An attempt checks its results, and returns the filters for which the kernel dropped too few.
    """
    assert not attempt(1) or not attempt(4)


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
    assert_dropped_in_kernel(lambda patience: compare_with_a_file(Host(), seed, patience))


def test_it_is_on_each_kernel(guest):
    assert_dropped_in_kernel(lambda patience: compare_with_a_file(guest, 4, patience))


def compare_with_a_file(box, seed, patience):
    """One event is unfiltered, and each of the others has a filter of its own."""
    for name in ("wanted", "other"):
        build_for_guest(
            HERE / "shuffle-library.c", f"lib{name}.so", "-shared", "-fPIC", f"-DWORK={name}"
        )
    build_for_guest(HERE / "shuffle.c", "shuffle", "-D_GNU_SOURCE")
    Path("data").write_bytes(bytes(24 * 4096))
    events = ["-e", "page-faults/name=all/"]
    for index, text in enumerate(FILTERS):
        events += ["-e", f"page-faults/name=f{index}/", "--filter", text]
    steps, pause = (16, 400) if box.is_guest else (60, 50)
    done = record(box, "-g", "-d", "-c", 1, *events, "./shuffle", seed, steps, pause * patience)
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
    return [text for index, text in enumerate(FILTERS) if dropped[f"f{index}"] < 100]


def test_waits_are_ruled_out_by_user_and_kernel_code(box):
    assert_dropped_in_kernel(lambda patience: filter_waits(box, patience))


def filter_waits(box, patience):
    """Of each pair of filters, the first keeps every sleep in long_wait(), and the second none."""
    pairs = [
        ("sym == long_wait", "sym != long_wait"),
        ("stack == long_wait", "stack == getpwnam"),
        ("stack == do_nanosleep", "stack == pipe_read"),
    ]
    events = ["-e", "offcpu/name=all/"]
    for index, pair in enumerate(pairs):
        for name, text in zip(("yes", "no"), pair):
            events += ["-e", f"offcpu/name={name}{index}/", "--filter", f"duration > 20ms, {text}"]
    count = (300 if box.is_guest else 50) * patience
    done = record(box, *events, workload("waits"), "sleep", count, 40)
    sleeps = script("--filter", "sym == long_wait && state == S && duration > 20ms", kind="offcpu")
    counts, dropped = Counter(sleep["event"] for sleep in sleeps), dropped_in_kernel(done.stderr)
    short = len(script("--filter", "event == all && duration < 21ms", kind="offcpu"))
    assert counts["all"] > 0.9 * count
    for index in range(len(pairs)):
        assert (counts[f"yes{index}"], counts[f"no{index}"]) == (counts["all"], 0)
    return [pair for index, pair in enumerate(pairs) if dropped[f"no{index}"] < short + 10]


def test_samples_are_ruled_out_by_kernel_code(box):
    assert_dropped_in_kernel(lambda patience: filter_samples(box, patience))


def filter_samples(box, patience):
    """Reading /dev/zero is most of what dd does."""
    filters = {"a": "stack == vfs_read", "b": "stack == vfs_unlink", "c": "sym == vfs_unlink"}
    events = []
    for name, text in filters.items():
        events += ["-e", f"cpu-clock/name={name}/", "--filter", text]
    command = (
        "timeout",
        (15 if box.is_guest else 2) * patience,
        "dd",
        "if=/dev/zero",
        "of=/dev/null",
        "bs=4M",
    )
    done = record(
        box,
        "-g",
        "-F",
        100 if box.is_guest else 1000,
        *events,
        "sh",
        "-c",
        f"{shlex.join(map(str, command))}; :",
    )
    counts, dropped = stat(), dropped_in_kernel(done.stderr)
    assert counts["a"]["kept"] > counts["a"]["filtered"] / 2
    assert counts["b"]["kept"] == counts["c"]["kept"] == 0
    return [name for name in "bc" if dropped[name] < 50]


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
