"""The launcher finds the real trace-cmd, never loops, and leaves a workload's environment alone."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, TRACE_CMD, run


def place(path, program):
    """Copies a program, or writes a script."""
    path = Path(path).absolute()
    path.parent.mkdir(exist_ok=True)
    if isinstance(program, Path):
        shutil.copy(program, path)
    else:
        path.write_text(f"#!/bin/sh\n{program}\n")
        path.chmod(0o755)
    return path


def launch(*argv, path, program=TRACE_CMD, env=None, **options):
    env = {"PATH": ":".join(map(os.path.abspath, path)), **(env or {})}
    return run(program, *argv, env=env, timeout=60, **options)


def test_arguments_and_status_reach_the_first_real_one_in_path():
    place("first/trace-cmd", 'printf "[%s]" "$@"; exit 5')
    place("second/trace-cmd", "exit 6")
    done = launch("record", "a b", "", path=["absent", "first", "second"], status=5)
    assert done.stdout == "[record][a b][]"


def test_itself_its_copies_and_what_cannot_run_are_passed_over():
    run("strip", place("stripped/trace-cmd", TRACE_CMD))
    Path("link").symlink_to(TRACE_CMD.parent)
    Path("directory/trace-cmd").mkdir(parents=True)
    place("text/trace-cmd", "exit 9").chmod(0o644)
    place("real/trace-cmd", "echo real")
    path = [TRACE_CMD.parent, "stripped", "link", "directory", "text"]
    assert launch("list", path=[*path, "real"]).stdout == "real\n"
    assert "install" in launch("list", path=path, status=127).stderr


def test_a_wrapper_that_leads_back_runs_once():
    place("wrapper/trace-cmd", f'echo wrapper; exec "{TRACE_CMD}" "$@"')
    place("real/trace-cmd", "echo real")
    assert launch("list", path=["wrapper", "real"]).stdout == "wrapper\nreal\n"
    assert launch("list", path=["wrapper"], status=127).stdout == "wrapper\n"


def test_the_diverted_one_is_found_beside_any_launcher():
    installed = place("usr/trace-cmd", TRACE_CMD)
    place("usr/trace-cmd.distrib", "echo diverted")
    assert launch("list", path=["absent"], program=installed).stdout == "diverted\n"
    assert launch("list", path=["usr"]).stdout == "diverted\n"


@pytest.mark.parametrize("verb", ["record", "stream", "profile", "start", "set", "a-future-verb"])
def test_a_verb_that_may_start_a_workload_gets_the_environment_unchanged(verb):
    real = place("real/trace-cmd", Path(shutil.which("env")))
    place(f"real/{verb}", 'while IFS= read -r l || [ "$l" ]; do echo "$l"; done </proc/$$/environ')
    direct = launch(verb, path=["real"], program=real).stdout
    assert "PATH=" in direct
    assert launch(verb, path=["real"]).stdout == direct


def test_report_loads_the_formatter_that_was_just_built():
    """An installed one is loaded too, but the handlers of the later one are used."""
    done = run(TRACE_CMD, "options", env={**os.environ, "LD_DEBUG": "files"})
    loaded = re.findall(r"calling init: (.*/plugin_sample_filter.so)", done.stderr)
    assert BUILD.resolve() in Path(loaded[-1]).resolve().parents


def test_a_plugin_directory_that_the_user_chose_stays():
    place("real/trace-cmd", 'echo "$TRACEEVENT_PLUGIN_DIR"')
    ours = Path(launch("report", path=["real"]).stdout.strip())
    assert ours.samefile(BUILD / "lib/traceevent/plugins")
    assert launch("report", path=["real"], env={"TRACEEVENT_PLUGIN_DIR": "/x"}).stdout == "/x\n"


def test_a_missing_module_is_named():
    program = place("bin/trace-cmd-sample-filter", TRACE_CMD.with_name("trace-cmd-sample-filter"))
    assert "sample-filter.so" in run(program, "list", status=1).stderr
