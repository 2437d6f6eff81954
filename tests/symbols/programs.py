"""Builds the test programs, and records them with perf or with our own recorder."""

import os
from collections import Counter
from pathlib import Path

from support import FAULT_RANGE, need_program, need_root, peer_perf, run, script, sf

SOURCES = Path(__file__).parent / "sources"
RECORDERS = ["perf", "record"]


def build(source, output, *flags, compiler="gcc"):
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    if "-fuse-ld=lld" in flags:
        need_program("ld.lld")
    plain = ["-fno-ipa-sra", "-fno-ipa-cp"] if compiler in ("gcc", "g++") else []
    run(need_program(compiler), "-O2", "-g", *plain, SOURCES / source, "-o", output, *flags)
    return Path(output).resolve()


def build_for_guest(*argv):
    """A guest's clock can lag, and Linux 5.10 has no build id to show that a file is the same."""
    program = build(*argv)
    os.utime(program, (0, program.stat().st_mtime - 3600))
    return program


def perf(*argv):
    """Runs the peer, with a build id cache of the test's own."""
    return run(peer_perf(), *argv, env={**os.environ, "HOME": os.getcwd()}, errors="replace")


def record(recorder, *command, options=(), event="page-faults"):
    """Records the command into the file "recording"."""
    need_root()
    argv = ["record", "-e", event, "-o", "recording", *options]
    argv += ["-c", "1", "-d"] if event == "page-faults" else []
    if recorder == "perf":
        done = perf(*argv, "--no-bpf-event", "--", *command)
    else:
        done = sf(*argv, "--", *command)
    return done


def touches(*options):
    """The recording's samples of the faults that touch() takes."""
    return script("-i", "recording", "--filter", FAULT_RANGE, *options, kind="sample")


def functions(*options):
    return Counter(sample.get("sym") for sample in touches(*options))


def line_of(source, mark):
    """The number of the line that a comment marks."""
    lines = (SOURCES / source).read_text().split("\n")
    return 1 + next(i for i, line in enumerate(lines) if f"/* line: {mark} */" in line)
