"""Nothing is lost, or silently missing, when things go wrong."""

import json
import re
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, NEXT_TICK, RECORD, SAVED, TASKS, addresses, counts
from recordings import known_addresses, quoted, recorder, wait_until
from support import TRACE_CMD, need_program, need_root, run, script, sf

KNOWN = quoted(KNOWN_FAULTS)


def program_ids(pid):
    descriptors = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return {int(number) for number in re.findall(r"prog_id:\s+(\d+)", descriptors)}


def loaded_programs():
    programs = json.loads(run(need_program("bpftool"), "-j", "prog", "show", status=None).stdout)
    return {program.get("id") for program in programs}


def test_after_a_kill_recover_gives_what_was_recorded():
    need_root()
    Path("trace.dat").write_text("earlier")
    command = ("--", "sh", "-c", f"{FAULTS} 500; read -r line")
    with recorder("-g", *KNOWN_FAULTS, "--off-cpu", *command) as process:
        process.stdout.readline()
        run(*SAVED.split())
        assert "no trace.dat.spool" in sf("recover", status=1).stderr
        programs = program_ids(process.pid)
        process.kill()
    assert Path("trace.dat").read_text() == "earlier"
    wait_until(lambda: not programs & loaded_programs())
    assert programs and "cut off" in sf("recover").stderr
    kept, filtered, lost = counts()
    assert (kept, lost) == (500, 0) and filtered > 0
    assert {record["sym"] for record in script(kind="sample")} == {"touch"}
    assert sorted(path.name for path in Path().iterdir()) == ["trace.dat", "trace.dat.old"]


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_at_a_file_size_limit_recover_has_the_rest(options):
    """Each file of the spool is small enough, as the one that would hold it all is not."""
    need_root()
    Path("trace.dat").write_text("earlier")
    record = (TRACE_CMD, "sample-filter", "record", *options, *KNOWN_FAULTS, "taskset", "-c", 0)
    done = run("prlimit", "--fsize=256000", *record, FAULTS, 1000, 100, status=1)
    assert "File too large" in done.stderr and "what was recorded is kept" in done.stderr
    assert Path("trace.dat").read_text() == "earlier"
    cut_off = "cut off" in sf("recover").stderr
    kept = addresses()
    assert len(kept) > 20000 and kept == (known_addresses(1000) * 100)[: len(kept)]
    assert cut_off or len(kept) == 100000


@pytest.mark.parametrize("options", ["", "--overwrite"])
def test_on_a_full_disk_recover_writes_elsewhere(guest, options):
    done = guest.sh(
        f"""d=$(mktemp -d); mount -t tmpfs -o size=256k tmpfs $d; echo earlier >$d/trace.dat
        {RECORD} {options} -o $d/trace.dat {KNOWN} -- taskset -c 0 {FAULTS} 1000 60
        echo status $?; cat $d/trace.dat
        trace-cmd sample-filter recover -o trace.dat $d/*.spool-*; umount $d"""
    )
    assert "No space left" in done.stderr and "status 1\nearlier\n" in done.stdout
    kept = addresses()
    assert len(kept) > 2000 and kept == (known_addresses(1000) * 60)[: len(kept)]
    assert "cut off" in done.stderr


@pytest.mark.parametrize("scope", ["", "-a"])
def test_a_cpu_that_goes_and_comes_back_is_recorded_again(guest, scope):
    online = "/sys/devices/system/cpu/cpu1/online"
    on_it = f"taskset -c 1 {FAULTS} 100"
    steps = f"{on_it}; echo 0 >{online}; {FAULTS} 10; echo 1 >{online}; {NEXT_TICK}; {on_it}"
    guest.sh(f"{RECORD} {scope} {KNOWN} -- sh -c '{steps}'")
    assert counts()[0] == 210


def test_a_cpu_that_was_offline_at_the_start(guest):
    """Until the recorder has seen it come, its samples have no ring and are lost."""
    online = "/sys/devices/system/cpu/cpu1/online"
    on_it = f"taskset -c 1 {FAULTS} 100"
    steps = f"kill -STOP $PPID; echo 1 >{online}; {on_it}; kill -CONT $PPID; {NEXT_TICK}; {on_it}"
    guest.sh(f"echo 0 >{online}; {RECORD} {KNOWN} -- sh -c '{steps}'")
    assert counts()[::2] == (100, 100)


@pytest.mark.parametrize("through_shell", [False, True])
def test_a_setuid_exec_is_explained(guest, through_shell):
    command = f"sh -c '{NEXT_TICK} | /tmp/nap crowd 1'" if through_shell else "/tmp/nap storm 0"
    done = guest.sh(
        f"""cp {TASKS} /tmp/nap; chown nobody /tmp/nap; chmod u+s /tmp/nap
        {RECORD} -e page-faults -- {command}; rm /tmp/nap"""
    )
    assert "nap is setuid" in done.stderr
