"""What users without root get. The settings are the whole system's, so this runs in the guests."""

import json
import os
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, WAITS, counts, quoted
from support import BUILD, FAULT_RANGE, need_root, script, sf, workload

NOBODY = 65534
KNOWN = quoted(KNOWN_FAULTS)
ROOM_FOR_MAPS = f"--memlock={128 << 20}"  # Linux 5.10 counts them as locked memory
CAPABLE = "--inh-caps +perfmon,+bpf --ambient-caps +perfmon,+bpf"


@pytest.fixture
def as_nobody(guest):
    """Runs the subcommand as nobody, from a copy that nobody can read, and fetches its file."""

    def run_it(arguments, paranoid=2, caps="", limits="", status=0):
        setting = "/proc/sys/kernel/perf_event_paranoid"
        return guest.sh(
            f"""[ -d /tmp/public ] || {{ mkdir -m 755 /tmp/public
                cp -r {BUILD}/bin {BUILD}/lib {FAULTS} {WAITS} /tmp/public; }}
            here=$PWD; old=$(cat {setting}); echo {paranoid} >{setting}
            d=$(mktemp -d); chown {NOBODY} $d; cd $d
            PATH=/tmp/public:$PATH prlimit {limits} setpriv --reuid {NOBODY} --regid {NOBODY} \\
                --clear-groups {caps} /tmp/public/bin/trace-cmd sample-filter {arguments}
            status=$?; echo $old >{setting}; ls -A >$here/left; cp trace.dat $here 2>/dev/null
            exit $status""",
            status=status,
        )

    return run_it


def features(done):
    return {each["name"]: each for each in json.loads(done.stdout)["features"]}


def test_without_privilege_the_filter_runs_in_user_space(as_nobody):
    mine = f"--filter '{FAULT_RANGE} && uid == {NOBODY} && comm == worker'"
    done = as_nobody(f"record -g -e page-faults {mine} -- faults 300", limits="--memlock=0")
    assert "runs in user space" in done.stderr and "only user mode" in done.stderr
    kept, filtered, lost = counts()
    assert (kept, lost) == (300, 0) and filtered > 0
    assert {record["sym"] for record in script(kind="sample")} == {"touch"}


def test_two_capabilities_give_all_but_tracefs(as_nobody):
    done = as_nobody(
        f"record -a {KNOWN} --off-cpu -- sh -c 'faults 50; waits sleep 2 50'",
        caps=CAPABLE,
        limits=ROOM_FOR_MAPS,
    )
    assert "user space" not in done.stderr and counts()[0] == 50
    assert len(script("--filter", "sym == long_wait && state == S", kind="offcpu")) == 2
    found = features(as_nobody("list features --json", caps=CAPABLE, limits=ROOM_FOR_MAPS))
    assert [found[name]["available"] for name in ("bpf-filter", "offcpu", "ftrace")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "options, paranoid, words",
    [
        ("", 3, "kernel.perf_event_paranoid is 3"),
        ("-a", 2, "kernel.perf_event_paranoid=0"),
        ("-e cpu-clock:k", 2, "kernel.perf_event_paranoid=1"),
        ("--off-cpu", 2, "CAP_BPF"),
        ("-p 1", 2, "another user"),
        ("-m 512M", 2, "ulimit -l"),
    ],
)
def test_a_missing_privilege_is_named_before_the_command(as_nobody, options, paranoid, words):
    assert words in as_nobody(f"record {options} -- touch ran", paranoid, status=1).stderr
    assert Path("left").read_text() == ""


def test_at_debians_level_a_dry_run_and_the_features_still_work(as_nobody):
    assert "in the kernel" in as_nobody(f"record --dry-run {KNOWN} true", paranoid=3).stdout
    sampling = features(as_nobody("list features --json", paranoid=3))["sampling"]
    assert not sampling["available"] and "perf_event_paranoid is 3" in sampling["unlock"]


def test_root_has_every_feature_that_needs_no_hardware(box):
    found = features(box.sf("list", "features", "--json"))
    names = (
        "sampling",
        "kernel-symbols",
        "all-cpus",
        "bpf-filter",
        "offcpu",
        "tracepoints",
        "ftrace",
    )
    assert [name for name in names if not found[name]["available"]] == []


def test_the_file_is_private_and_belongs_to_who_ran_sudo():
    need_root()
    sf("record", *KNOWN_FAULTS, "true", env={**os.environ, "SUDO_UID": "1234", "SUDO_GID": "567"})
    info = Path("trace.dat").stat()
    assert (info.st_uid, info.st_gid, info.st_mode & 0o777) == (1234, 567, 0o600)


def test_without_privilege_stacks_are_whole(as_nobody, guest):
    guest.sh(f"mkdir -p /tmp/deep; chmod 755 /tmp/deep; cp {workload('deep')} /tmp/deep")
    as_nobody(
        f"record -g -e page-faults --filter '{FAULT_RANGE}' -c 16 -- /tmp/deep/deep 1",
        limits=f"--memlock={16 << 20}",
    )
    samples = script(kind="sample")
    assert len(samples) >= 15 and counts()[2] == 0
    levels = [f"level{number}" for number in range(1, 21)]
    for sample in samples:
        names = [frame["sym"] for frame in sample["stack"]]
        assert (names[:22], names[-1]) == (["touch", *levels, "main"], "_start")
