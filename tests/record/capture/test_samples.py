"""Known answers for the recorder, on this machine and in the guests."""

import re

import pytest
from recordings import FAULTS, KNOWN_FAULTS, TASKS, counts, functions, known_addresses, quoted
from support import FAULT_RANGE, need_root, peer_perf, run, script, sf, stat, workload


def addresses(*argv):
    return sorted(int(record["addr"], 16) for record in script(*argv, kind="sample"))


def test_kept_and_filtered_are_the_known_answer(box):
    """The second event has no filter, so it sees every fault without any program."""
    half = f"{FAULT_RANGE} && comm == worker && !(addr & 0x1000)"
    events = ("-e", "page-faults", "--filter", half, "-e", "page-faults/period=1,name=all/")
    box.sf("record", "-d", "-g", *events, "--", FAULTS, 200, 3, 2, 3)
    everything = counts("all")[0]
    assert counts() == (900, everything - 900, 0)
    kept = script("--filter", "event == page-faults", kind="sample")
    assert sorted(int(record["addr"], 16) for record in kept) == [
        address for address in known_addresses(200, 3, 3) if not address & 0x1000
    ]
    assert {record["sym"] for record in kept} == {"touch"}
    assert {functions(record).count("descend") for record in kept} <= {2, 3}
    assert len({record["tid"] for record in kept}) == 3


def test_the_kept_addresses_are_the_ones_that_perf_keeps(box):
    perf, bounds = peer_perf(), "addr >= 0x200000010000, addr < 0x200100020000"
    options = ("-e", "page-faults", "-c", 1, "-d")
    command = ("--", FAULTS, 64, 2, 0, 2)
    box.sf("record", *options, "--filter", bounds, *command)
    # perf's own filter cannot read the address before Linux 6.3, so there the test compares.
    own = ("--filter", bounds) if not box.is_guest else ()
    record = quoted((perf, "record", "-NB", "--no-bpf-event", *options, *own))
    # The newest kernels cannot write from a perf ring straight to the guest's shared directory.
    box.sh(f"d=$(mktemp -d); {record} -o $d/perf.data {quoted(command)} && mv $d/* . && rmdir $d")
    theirs = [
        int(word, 16)
        for word in run(perf, "script", "-i", "perf.data", "-F", "addr").stdout.split()
    ]
    assert addresses() == sorted(a for a in theirs if 0x200000010000 <= a < 0x200100020000) != []


def test_all_cpus(guest):
    guest.sf("record", "-a", *KNOWN_FAULTS, "--", FAULTS, 100, 2, 0, 2)
    assert addresses() == known_addresses(100, 2, 2)
    assert {record["sym"] for record in script(kind="sample")} == {"touch"}
    assert counts()[2] == 0


def test_each_cpu_has_its_own_counts(box):
    both = f"taskset -c 0 {FAULTS} 30; taskset -c 1 {FAULTS} 50"
    box.sf("record", *KNOWN_FAULTS, "--filter", "sym == touch", "--", "sh", "-c", both)
    assert {cpu["cpu"]: cpu["kept"] for cpu in stat()["page-faults"]["cpus"] if cpu["kept"]} == {
        0: 30,
        1: 50,
    }


def test_some_cpus(guest):
    both = f"taskset -c 0 {FAULTS} 30; taskset -c 1 {FAULTS} 50"
    guest.sf("record", "-C", 1, *KNOWN_FAULTS, "--", "sh", "-c", both)
    assert addresses() == known_addresses(50)
    assert {record["cpu"] for record in script(kind="sample")} == {1}


def test_a_cgroup_as_the_target_and_in_a_filter(guest):
    group = "/sys/fs/cgroup/sampled"
    inside = f"(echo 0 >{group}/inner/cgroup.procs; exec {FAULTS} 40)"
    command = ("--", "sh", "-c", f"{FAULTS} 25; {inside}")
    guest.sh("echo +pids >/sys/fs/cgroup/cgroup.subtree_control")
    guest.run("mkdir", "-p", f"{group}/inner")
    guest.sf("record", *KNOWN_FAULTS, "-G", "sampled", *command)
    assert addresses() == known_addresses(40)
    guest.sf("record", *KNOWN_FAULTS, "--filter", "cgroup == /sampled/inner", *command)
    assert addresses() == known_addresses(40)
    guest.run("rmdir", f"{group}/inner", group)


@pytest.mark.parametrize(
    "option, expected", [("-p $!", 20), ("-t $(ls /proc/$!/task | grep -vx $! | tail -1)", 1)]
)
def test_running_tasks(box, option, expected):
    """The command only lets the threads go, and waits for their process to end."""
    box.sh(
        f"""d=$(mktemp -d); mkfifo $d/in $d/out; {TASKS} crowd 20 <$d/in >$d/out &
        exec 3>$d/in 4<$d/out; rm -r $d; read -r ready <&4
        trace-cmd sample-filter record {option} \\
            {quoted(KNOWN_FAULTS)} -- sh -c 'echo >&3; cat <&4'"""
    )
    records = script(kind="sample")
    assert len(records) == expected
    assert {(record["comm"], record["sym"]) for record in records} == {("tasks", "touch_one")}


def test_children_are_followed_unless_inheriting_is_off():
    need_root()
    command = ("--", "sh", "-c", f"{FAULTS} 10; {FAULTS} 20; exit 0")
    sf("record", *KNOWN_FAULTS, *command)
    assert counts()[0] == 30
    sf("record", "-i", *KNOWN_FAULTS, *command)
    assert counts()[0] == 0


def test_one_event_twice_keeps_each_filter_apart(box):
    low, high = "addr in 0x200000000000..0x200000005000", "addr in 0x200000003000..0x20000000a000"
    box.sf(
        *("record", "-e", "page-faults/name=low/", "--filter", low),
        *("-e", "page-faults/name=high/", "--filter", high, "--", FAULTS, 10),
    )
    assert addresses("--filter", "event == low") == known_addresses(5)
    assert addresses("--filter", "event == high") == known_addresses(10)[3:]


def test_a_perf_beside_us_gets_its_own_samples():
    need_root()
    perf = (
        peer_perf(),
        "record",
        "-NBo",
        "perf.data",
        "--no-bpf-event",
        "-e",
        "page-faults",
        "-c1",
        "-d",
    )
    sf("record", *KNOWN_FAULTS, "--filter", "addr < 0x200000004000", "--", *perf, FAULTS, 50)
    theirs = [
        int(word, 16)
        for word in run(perf[0], "script", "-i", "perf.data", "-F", "addr").stdout.split()
    ]
    assert [a for a in theirs if a >> 32 == 0x2000] == known_addresses(50)
    assert addresses() == known_addresses(4)


def test_a_period_samples_before_the_filter():
    need_root()
    sf("record", "-c", 10, *KNOWN_FAULTS, "--", "taskset", "-c", 0, FAULTS, 1000, 5)
    assert counts()[0] == 500
    assert {record["period"] for record in script(kind="sample")} == {10}


def test_a_frequency_gives_periods_that_add_up():
    need_root()
    sf("record", "-F", 2000, *KNOWN_FAULTS, "--", FAULTS, 1000, 100)
    periods = [record["period"] for record in script(kind="sample")]
    assert len(set(periods)) > 1 and len(periods) < 50000 < sum(periods)


def test_terms_that_only_user_space_can_decide(box):
    terms = f'{FAULT_RANGE} && uid == root && (stack ~ "desc*" || tid == 1) && mapping == anon'
    box.sf(
        "record",
        "-e",
        "page-faults",
        "--filter",
        f"sym == touch && {terms}",
        "--",
        FAULTS,
        30,
        1,
        2,
    )
    assert addresses() == known_addresses(30)


def test_a_uid_reaches_the_finish_beside_an_events_own_sample(box):
    """Physical addresses take the path on which the event writes its own samples."""
    terms = f"{FAULT_RANGE} && (uid == root || sym == none)"
    box.sf("record", "-e", "minor-faults", "--phys-data", "--filter", terms, "--", FAULTS, 30)
    assert addresses() == known_addresses(30)
    assert counts("minor-faults")[2] == 0


def test_a_filter_on_the_page_size():
    need_root()
    for size, kept in (("4K", 30), ("2M", 0)):
        terms = f"{FAULT_RANGE} && data_pgsz == {size}"
        sf("record", "-e", "minor-faults", "--filter", terms, "--", FAULTS, 30)
        assert counts("minor-faults")[0] == kept


def test_a_breakpoint_in_a_group():
    need_root()
    group = "{page-faults,mem:0x200000002000/1:rw}"
    sf("record", "-e", group, "--filter", f"{FAULT_RANGE} && user", "--", FAULTS, 5, 7)
    assert sorted(event["kept"] for event in stat().values()) == [7, 35]


def test_a_tracepoint_filter_hides_nothing_from_another_event(box):
    event = "sched:sched_process_fork"
    box.sf(
        *("record", "-e", f"{event}/name=odd/", "--filter", "child_pid & 1"),
        *("-e", f"{event}/name=all/", "--", TASKS, "storm", 40),
    )
    children = [r["fields"]["child_pid"] for r in script("--filter", "event == all", kind="sample")]
    odd = sum(pid & 1 for pid in children)
    assert (counts("all"), counts("odd")) == ((40, 0, 0), (odd, 40 - odd, 0))


def test_samples_that_the_kernel_skips_are_lost():
    """The workload runs for half a second of CPU time, which is 2,000 periods."""
    need_root()
    sf("record", "-e", "cpu-clock", "-c", 250000, "--filter", "pid != 0", "--", workload("maploop"))
    kept, filtered, lost = counts("cpu-clock")
    assert filtered == 0 and lost > 60
    assert 1950 < kept + lost < 2400


@pytest.mark.parametrize(
    "event", ["cpu-clock/period=250000,name=e/", "page-faults/period=100,name=e/"]
)
def test_short_lived_children_are_no_loss(event):
    need_root()
    sf("record", "-e", event, "--filter", "pid != 0", "--", TASKS, "storm", 1000)
    assert counts("e")[1:] == (0, 0)


@pytest.mark.parametrize("path", ["emit", "pass", "plain"])
def test_under_overload_the_three_numbers_add_up(box, path):
    """The workload stops the recorder while it runs, so the one-page ring must overflow."""
    keep = {"emit": ("--filter", "addr & 0x1000"), "plain": ("-c", 1)}
    keep["pass"] = ("--phys-data", *keep["emit"])
    nothing = ("-e", "page-faults/name=total/", "--filter", "addr == 1")
    stall = f"kill -STOP $PPID; {FAULTS} 500 4 0 4; kill -CONT $PPID"
    box.sf("record", "-m", 1, "-e", "page-faults", *keep[path], *nothing, "--", "sh", "-c", stall)
    kept, filtered, lost = counts()
    assert kept + filtered + lost == sum(counts("total")) > 8000
    assert lost > 3000 and (filtered >= 4000 if path != "plain" else filtered == 0)
    assert sum(gap["count"] for gap in script(kind="gap") if gap["event"] == "page-faults") == lost


def test_lost_task_records_are_reported_apart():
    need_root()
    stall = f"kill -STOP $PPID; taskset -c 0 {TASKS} storm 15000; kill -CONT $PPID"
    done = sf("record", *KNOWN_FAULTS, "--", "sh", "-c", stall)
    assert re.search(r"task (and|or) mapping", done.stderr)
    assert list(stat()) == ["page-faults"] and counts()[2] == 0


@pytest.mark.parametrize(
    "term", ["sym == touch", "stack == work", "mapping == anon", "!(dso == na)"]
)
def test_verdicts_that_rest_on_lost_mappings_are_counted(term):
    """The storm fills the ring of task records, so the second workload's never arrive."""
    need_root()
    stall = f"kill -STOP $PPID; {TASKS} storm 15000; {FAULTS} 70; kill -CONT $PPID"
    command = ("taskset", "-c", 0, "sh", "-c", f"{FAULTS} 30; {stall}")
    done = sf("record", "-q", *KNOWN_FAULTS, "--filter", term, *command)
    assert "70 of the filter's verdicts rested on missing mappings" in done.stderr
    assert (counts()[0], stat()["page-faults"]["doubtful"]) == (30, 70)
    sf("record", "-d", "-g", *KNOWN_FAULTS, *command)
    assert "70 of the filter's verdicts" in sf("report", "--filter", term).stdout
    assert "verdicts" not in sf("report", "--filter", f"{term} || pid > 0").stdout


def test_loss_is_not_blamed_on_the_filter():
    need_root()
    stall = f"kill -STOP $PPID; {FAULTS} 1000; kill -CONT $PPID"
    late = ("--filter", "sym == none || addr == 0x2000003e7000")
    done = sf("record", "-m", 1, *KNOWN_FAULTS, *late, "taskset", "-c", 0, "sh", "-c", stall)
    assert (
        f"{counts()[2]} of its records were lost" in done.stderr and "rejected" not in done.stderr
    )


def test_throttling_is_reported(guest):
    rate = "/proc/sys/kernel/perf_event_max_sample_rate"
    spin = f"{FAULTS} 1000 20"
    done = guest.sh(
        f"""old=$(cat {rate}); echo 250 >{rate}
        trace-cmd sample-filter record -e cpu-clock -c 500000 --filter 'pid != 0' -- {spin}
        echo $old >{rate}"""
    )
    assert stat()["cpu-clock"]["throttled"] > 0 and "throttled" in done.stderr
    assert counts("cpu-clock")[2] == 0


@pytest.mark.parametrize("term", ["comm == nobody", "sym == nothing"])
def test_a_filter_that_keeps_nothing_names_the_term(term):
    need_root()
    done = sf("record", "-e", "page-faults", "--filter", f"pid != 0 && {term}", "--", FAULTS, 10)
    blame = done.stderr[done.stderr.index("warning:") :]
    assert re.search(term.replace(" == ", ' == "?'), blame)
    assert counts()[0] == 0


def test_ids_in_a_pid_namespace_are_the_users(box):
    record = (
        "trace-cmd",
        "sample-filter",
        "record",
        *KNOWN_FAULTS,
        "--filter",
        "pid == 2 && tid > 2 && tid < 8",
    )
    box.run("unshare", "-pf", "--mount-proc", *record, "--", FAULTS, 10, 1, 0, 2)
    records = script(kind="sample")
    assert {(record["pid"], record["sym"]) for record in records} == {(2, "touch")}
    # The recorder's own threads take up to three ids at any time.
    tids = {record["tid"] for record in records}
    assert len(records) == 20 and len(tids) == 2 and tids <= set(range(3, 8))
