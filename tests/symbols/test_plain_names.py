"""A function answers to its plain name, and a name that nothing has draws a warning."""

import pytest
from support import FAULT_RANGE, need_root, script, sf, stat, workload
from symbols.programs import build, record, touches


def test_a_function_answers_to_each_of_its_aliases(tmp_path):
    source = tmp_path / "aliases.c"
    source.write_text(
        """#include "touch.h"
        NOINLINE void first(void) { touch(3); }
        void second(void) __attribute__((alias("first")));
        void _third(void) __attribute__((weak, alias("first")));
        int main(void) { first(); }"""
    )
    build(source, "aliases", f"-I{__file__.rsplit('/', 1)[0]}/sources")
    record("record", "./aliases", options=["-g"])
    assert {sample["sym"] for sample in touches()} == {"second"}
    for name in ("first", "second", "_third"):
        assert len(touches("--filter", f"sym == {name} && stack == {name}")) == 3
        assert not touches("--filter", f"sym != {name} || stack != {name}")


def test_a_function_of_libc_answers_to_the_name_in_its_manual():
    """The workload's victim waits for a mutex, and its main thread sleeps."""
    need_root()
    sf("record", "-e", "offcpu", "--filter", "duration > 10ms", workload("lock"))
    waits = script("--filter", "stack == pthread_mutex_lock", kind="offcpu")
    assert {wait["comm"] for wait in waits} == {"victim"}
    assert script("--filter", "stack == clock_nanosleep && stack == main", kind="offcpu")


@pytest.mark.parametrize("recorder", ["record", "perf"])
def test_a_name_that_no_file_has_draws_the_nearest(recorder):
    build("calls.c", "calls")

    def warnings(name):
        wanted = ("--filter", f"{FAULT_RANGE} && sym == {name}")
        done = record(recorder, "./calls", options=wanted if recorder == "record" else ())
        done = done if recorder == "record" else sf("script", "-i", "recording", *wanted)
        return [line for line in done.stderr.split("\n") if "no function" in line]

    [warning] = warnings("realinged")
    assert "'realinged'" in warning and "the nearest names are: realigned" in warning
    # The last is the kernel's, and none of them has a sample.
    assert not warnings("realigned") + warnings("getpwnam") + warnings("vfs_read")


def test_a_file_of_a_process_that_is_long_gone_counts():
    build("calls.c", "calls")
    options = ("--filter", "addr == 1 && sym == realigned")
    done = record("record", "sh", "-c", "./calls; sleep 1.5", options=options)
    assert "no function" not in done.stderr
    assert stat("-i", "recording")["page-faults"]["kept"] == 0


def test_a_name_that_a_trace_lacks_draws_the_nearest():
    record("record", build("calls.c", "calls"), options=["-g"])
    done = sf("report", "-i", "recording", "--filter", "stack == outre")
    assert "no function 'outre' is in any frame of the recording" in done.stderr
    assert "the nearest names are: outer" in done.stderr
