"""Names while the recording runs: files come and go, and generated code is named late."""

import os
import shutil
from pathlib import Path

import pytest
from recordings import CHURN, FAULTS, KNOWN_FAULTS, NEXT_TICK, RECORD, TASKS, quoted, recorder
from recordings import started, switched, wait_for_file, wait_until
from support import need_root, script, sf
from symbols.programs import build, functions, record, touches

KNOWN = quoted(KNOWN_FAULTS)
# Keeps the worker from looking at anything until the process is long gone.
STALL = f"{FAULTS} 1000 5 >/dev/null"


def names(*argv):
    return {sample.get("sym") for sample in script(*argv, kind="sample")}


@pytest.mark.parametrize(
    "program, meanwhile",
    [
        ("./memfd ./app", ":"),
        ("./app", "rm app"),
        ("./app", f"cp {FAULTS} new; mv new app"),
    ],
    ids=["memfd", "deleted", "replaced"],
)
def test_a_file_that_is_gone_before_its_samples_are_named_keeps_its_names(program, meanwhile):
    need_root()
    build("memfd.c", "memfd", "-D_GNU_SOURCE")
    shutil.copy(TASKS, "app")
    steps = f"{STALL}; {program} drip 600 & sleep 0.1; {NEXT_TICK}; {meanwhile}; wait; touch done"
    with recorder("--stream", "-o", "trace.dat", *KNOWN_FAULTS, "sh", "-c", steps) as process:
        wait_for_file("done")
        assert "warning" not in process.communicate()[1]
    assert names("--filter", "comm != worker") == {"drip"}


def test_a_process_whose_file_was_replaced_before_the_recording_has_its_names():
    need_root()
    shutil.copy(TASKS, "app")
    with started("./app", "crowd", 3) as crowd:
        crowd.stdout.readline()
        os.replace(shutil.copy(FAULTS, "new"), "app")
        with recorder(*KNOWN_FAULTS, "-p", crowd.pid) as process:
            assert "Ctrl-C" in process.stderr.readline()
            crowd.communicate("\n")
            assert process.wait(60) == 0
    assert names() == {"touch_one"}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_file_that_is_written_over_has_the_names_of_each_version(build_id):
    for name in ("first", "second"):
        build("named.c", name, f"-Dhidden={name}", f"-Wl,--build-id={build_id}")
    run_as_app = "cp {0} app; ./app; sleep 0.7"
    steps = "; ".join(run_as_app.format(name) for name in ("first", "second", "first"))
    record("record", "sh", "-c", f"{steps}; : >app; sleep 0.2")
    assert [sample.get("sym") for sample in touches()][::5] == ["first", "second", "first"]


def test_files_are_let_go_when_nothing_has_them_mapped():
    need_root()
    shutil.copy(TASKS, "app")

    def holds_app():
        return "/app" in Path(f"/proc/{process.pid}/maps").read_text() or any(
            "/app" in os.path.realpath(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()
        )

    with recorder(*KNOWN_FAULTS, "sh", "-c", "./app drip 500; rm app; read -r line") as process:
        wait_until(holds_app)
        wait_until(lambda: not holds_app())
        assert process.poll() is None


def test_a_held_file_does_not_keep_its_file_system_from_being_unmounted(guest):
    steps = f"mount -t tmpfs none m; cp {TASKS} m; m/tasks drip 1000; umount m && echo unmounted"
    done = guest.sh(f"mkdir m; {RECORD} {KNOWN} -- sh -c '{steps}'")
    assert "unmounted" in done.stdout and names() == {"drip"}


def test_names_stay_right_while_thousands_of_programs_come_and_go():
    need_root()
    sf(
        "record",
        "--switch-output=300ms",
        "--call-graph",
        "dwarf",
        *KNOWN_FAULTS,
        CHURN,
        "exec",
        5000,
    )
    samples = [sample for name in switched() for sample in script("-i", name, kind="sample")]
    assert len(samples) == 5000
    assert {(s["comm"], s["sym"], s["stack"][1]["sym"]) for s in samples} == {
        ("exe", "touch", "main")
    }


@pytest.fixture
def late_map():
    """Records the workload "jit", whose map is not in its place until a second after the sample."""
    paths = []

    def record_it(*options):
        build("jit.c", "jit", "-DLATE")
        done = record("record", "./jit", "a late name", options=options)
        paths.append(done.stdout.split()[0])
        return done

    yield record_it
    for path in paths:
        os.unlink(path)


@pytest.mark.parametrize("options", [(), ("--overwrite",), ("-g",)])
def test_generated_code_that_is_named_as_its_process_exits_has_that_name(late_map, options):
    path = late_map(*options).stdout.split()[0]
    assert [(sample["sym"], sample["dso"]) for sample in touches()] == [("a late name", path)]


def test_a_filter_that_came_before_such_a_name_says_so(late_map):
    done = late_map("--filter", 'sym == "a late name"')
    assert "got their names only after a filter had seen them" in done.stderr and not functions()
