"""Where a recording goes: what it may replace, and what it must never touch."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from recordings import FAULTS, KNOWN_FAULTS, RECORD, counts, files, quoted, recorder, started
from recordings import wait_for_file
from support import TRACE_CMD, need_program, need_root, run, sf
from files.tracedat.recordings import tour

KNOWN = quoted(KNOWN_FAULTS)
STRANGER = 4321
SUDO = {**os.environ, "SUDO_UID": str(STRANGER), "SUDO_GID": str(STRANGER)}
WRITERS = {
    "record": lambda path: ("record", "-o", path, *KNOWN_FAULTS, "true"),
    "import": lambda path: ("import", tour("in.dat"), "-o", path),
    "folded": lambda path: ("export", "-i", tour("in.dat"), "--format", "folded", "-o", path),
    "sqlite": lambda path: ("export", "-i", tour("in.dat"), "--format", "sqlite", "-o", path),
}


def directory(name, mode, owner=0):
    Path(name).mkdir()
    Path(name).chmod(mode)
    os.chown(name, owner, owner)
    return Path(name)


def plant(link, target):
    Path(link).symlink_to(Path(target).absolute())
    os.lchown(link, STRANGER, STRANGER)


@pytest.fixture
def victim():
    """A directory of root's, with a file that must stay as it is."""
    need_root()
    path = directory("etc", 0o755) / "passwd"
    path.touch()
    before = path.stat()
    yield path
    assert path.stat() == before and files("etc") == ["passwd"]


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("mode, owner", [(0o1777, 0), (0o777, 0), (0o755, STRANGER)])
@pytest.mark.parametrize("target", ["etc/passwd", "etc/nologin"])
def test_root_follows_no_strangers_link_to_what_is_not_theirs(victim, writer, mode, owner, target):
    plant(directory("open", mode, owner) / "out", target)
    done = sf(*WRITERS[writer]("open/out"), status=1, env=SUDO)
    assert f"user {STRANGER}" in done.stderr and "not followed" in done.stderr
    assert files("open") == ["out"]


@pytest.mark.parametrize("writer", WRITERS)
def test_a_strangers_link_to_a_directory_is_not_followed_in_a_shared_one(victim, writer):
    plant(directory("tmp", 0o1777) / "results", "etc")
    assert "not followed" in sf(*WRITERS[writer]("tmp/results/passwd"), status=1).stderr


@pytest.mark.parametrize("writer, make", [("record", os.mkfifo), ("sqlite", Path.touch)])
def test_nothing_is_written_into_what_a_stranger_left_in_a_shared_directory(writer, make):
    need_root()
    bait = directory("tmp", 0o1777) / "out"
    make(bait)
    os.chown(bait, STRANGER, STRANGER)
    assert f"user {STRANGER}" in sf(*WRITERS[writer](bait), status=1).stderr
    assert bait.stat().st_size == 0


def test_a_users_link_to_their_own_directory_is_followed():
    need_root()
    directory("disk", 0o755, STRANGER)
    plant(directory("home", 0o755, STRANGER) / "trace.dat", "disk/big.dat")
    sf("record", "-o", "home/trace.dat", *KNOWN_FAULTS, FAULTS, 3, env=SUDO)
    assert Path("home/trace.dat").is_symlink() and files("disk") == ["big.dat"]
    assert counts("page-faults", "-i", "disk/big.dat")[0] == 3


def test_links_made_during_the_recording_lead_nowhere(victim):
    directory("out", 0o777)
    links = "; ".join(
        f"ln -sfn {victim.absolute()} {name}"
        for name in ("trace.dat", "trace.dat.old", "$(echo *.spool-*)/output")
    )
    swap = f"(cd out; {links}); mv out moved; ln -s etc out"
    record = ("record", "-o", "out/trace.dat", *KNOWN_FAULTS, "sh", "-c", f"{FAULTS} 3; {swap}")
    assert "recover" in sf(*record, status=1, env=SUDO).stderr


def test_the_file_goes_to_the_directory_that_was_named_at_the_start(victim):
    directory("out", 0o777)
    swap = f"ln -s {victim.absolute()} out/passwd; mv out moved; ln -s etc out"
    sf("record", "-o", "out/passwd", *KNOWN_FAULTS, "sh", "-c", f"{FAULTS} 3; {swap}", env=SUDO)
    assert files("moved") == ["passwd"] and counts("page-faults", "-i", "moved/passwd")[0] == 3


def test_the_earlier_recording_is_kept_as_old():
    need_root()
    for pages in (1, 2, 3):
        sf("record", *KNOWN_FAULTS, FAULTS, pages)
    assert (counts()[0], counts("page-faults", "-i", "trace.dat.old")[0]) == (3, 2)
    assert files() == ["trace.dat", "trace.dat.old"]


def test_an_import_keeps_the_earlier_file_and_never_replaces_its_input():
    Path("trace.dat").write_text("earlier")
    sf("import", tour("in.dat"))
    assert Path("trace.dat.old").read_text() == "earlier"
    before = tour("trace.dat.old").read_bytes()
    assert "would be replaced" in sf("import", "trace.dat.old", status=2).stderr
    assert Path("trace.dat.old").read_bytes() == before


def test_a_guessed_verb_is_said_to_be_a_program():
    need_root()
    Path("trace.dat").write_text("earlier")
    done = sf("diff", "trace.dat", "trace.dat")
    assert "program diff is being recorded" in done.stderr
    assert Path("trace.dat.old").read_text() == "earlier"
    assert "being recorded" not in sf("record", "--", "diff", "trace.dat", "trace.dat").stderr


def test_the_file_is_on_the_disk_before_it_has_its_name_and_before_the_spool_goes():
    need_root()
    strace = (need_program("strace"), "-fy", "-o", "calls", "-e", "fsync,/rename.*,unlinkat")
    run(*strace, TRACE_CMD, "sample-filter", "record", *KNOWN_FAULTS, "true")
    calls = Path("calls").read_text()
    steps = [
        r"fsync\(\d+<.*/trace\.dat\.spool-\w{6}/output>\)",
        r'rename.*"trace\.dat"',
        rf"fsync\(\d+<{re.escape(os.getcwd())}>\)",
        r'unlinkat.*"manifest"',
    ]
    places = [re.search(step, calls).start() for step in steps]
    assert places == sorted(places)


LATE_FAILURE = """
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>
static int synced = -1;
static int fail(void) { errno = EIO; synced = -1; return -1; }
int fsync(int fd) { synced = fd; return IN_CLOSE ? 0 : fail(); }
int close(int fd) { return fd == synced ? fail() : syscall(SYS_close, fd); }
"""


@pytest.mark.parametrize("call", ["fsync", "close"])
def test_a_write_that_fails_late_leaves_the_old_file_and_the_spool(call):
    need_root()
    options = ("-shared", "-fPIC", f"-DIN_CLOSE={int(call == 'close')}", "-o", "late.so")
    run(need_program("cc"), *options, "-xc", "-", input=LATE_FAILURE)
    Path("trace.dat").write_text("earlier")
    env = {**os.environ, "LD_PRELOAD": "./late.so"}
    assert "Input/output" in sf("record", *KNOWN_FAULTS, FAULTS, 3, status=1, env=env).stderr
    assert Path("trace.dat").read_text() == "earlier"
    sf("recover")
    assert counts()[0] == 3


@pytest.mark.parametrize("output", ["- >x.dat", "/dev/stdout >x.dat", "- | cat >x.dat"])
def test_the_commands_output_stays_out_of_a_recording_on_standard_output(output):
    need_root()
    name, redirection = output.split(" ", 1)
    command = f"sh -c 'echo hello; {FAULTS} 3'"
    done = run("sh", "-c", f"{RECORD} -o {name} {KNOWN} -- {command} {redirection}")
    assert "hello\n" in done.stderr and counts("page-faults", "-i", "x.dat")[0] == 3


@pytest.mark.parametrize(
    "redirection, words", [(">x.dat 2>&1", "standard error"), ("2>x.dat >&-", "Bad file")]
)
def test_a_standard_output_that_cannot_take_a_recording_is_refused(redirection, words):
    need_root()
    done = run("sh", "-c", f"{RECORD} -o - -- touch ran {redirection}", status=None)
    assert done.returncode and words in Path("x.dat").read_text() and files() == ["x.dat"]


@pytest.mark.parametrize("verb", WRITERS)
def test_an_empty_name_is_refused_at_once(verb):
    need_root()
    assert "name is empty" in sf(*WRITERS[verb](""), status=2).stderr


def test_a_standard_error_that_nobody_reads_stops_nothing():
    need_root()
    reader, writer = os.pipe()
    os.close(reader)
    command = f"{FAULTS} 3; grep SigIgn /proc/self/status"
    argv = (TRACE_CMD, "sample-filter", "record", "-F", 10**9, *KNOWN_FAULTS, "sh", "-c", command)
    done = subprocess.run(list(map(str, argv)), stdout=subprocess.PIPE, stderr=writer, check=True)
    os.close(writer)
    assert not int(done.stdout.split()[-1], 16) >> (signal.SIGPIPE - 1) & 1
    assert files() == ["trace.dat"] and sum(counts()) > 0


def test_closed_streams_get_no_file_of_ours():
    need_root()
    command = f"sh -c '{FAULTS} 3; [ ! -e /proc/self/fd/2 ]'"
    run("sh", "-c", f"{RECORD} {KNOWN} --filter 'sym == touch' -- {command} <&- >&- 2>&-")
    assert counts()[0] == 3


def in_here():
    return {"env": {**os.environ, "TMPDIR": os.getcwd()}}


def test_a_pipe_gets_the_recording_when_its_reader_comes():
    need_root()
    os.mkfifo("pipe")
    with recorder("-o", "pipe", *KNOWN_FAULTS, FAULTS, 3, **in_here()) as process:
        assert "waiting for a program to read pipe" in process.stderr.readline()
        Path("trace.dat").write_bytes(Path("pipe").read_bytes())
        assert process.wait(60) == 0
    assert counts()[0] == 3 and files() == ["pipe", "trace.dat"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_wait_for_a_reader_and_the_spool_stays(number):
    need_root()
    os.mkfifo("pipe")
    record = (TRACE_CMD, "sample-filter", "record", "-o", "pipe", *KNOWN_FAULTS, FAULTS, 3)
    with started("env", "--default-signal", *record, **in_here()) as process:
        assert "waiting" in process.stderr.readline()
        process.send_signal(number)
        assert process.wait(60) == 1 and "recover" in process.stderr.read()
    assert "cut off" not in sf("recover").stderr and counts()[0] == 3


@pytest.mark.parametrize("options", [(), ("--overwrite",)])
def test_one_signal_is_enough_to_end_a_recorder_whose_pipe_has_no_reader(options):
    need_root()
    os.mkfifo("pipe")
    command = ("sh", "-c", f"{FAULTS} 3; touch ran; read -r line")
    with recorder("-o", "pipe", *options, *KNOWN_FAULTS, *command, **in_here()) as process:
        wait_for_file("ran")
        if options:
            process.send_signal(signal.SIGUSR2)
            assert "waiting" in process.stderr.readline()
        process.terminate()
        assert process.wait(60) == 1
    sf("recover")
    assert counts()[0] == 3


def test_a_signal_ends_a_write_to_a_reader_that_has_stalled():
    need_root()
    options = ("-o", "-", *KNOWN_FAULTS, FAULTS, 1000, 100)
    with recorder(*options, **in_here()) as process:
        os.read(process.stdout.fileno(), 1)
        process.terminate()
        assert process.wait(60) == 1
    sf("recover")
    assert counts()[0] + counts()[2] == 100000
