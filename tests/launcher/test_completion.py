"""Bash completion, as make install lays it out."""

import os
import shutil
from pathlib import Path

import pytest
from building import complete
from support import ROOT, TRACE_CMD, run


@pytest.fixture
def words():
    if not Path("/usr/share/bash-completion/bash_completion").exists():
        pytest.skip("needs bash-completion")
    directory = Path("bash-completion/completions")
    directory.mkdir(parents=True)
    shutil.copy(ROOT / "plugin/launcher/trace-cmd.bash", directory)
    name = "trace-cmd-sample-filter"
    shutil.copy(ROOT / f"plugin/launcher/{name}.bash", directory / name)
    env = {
        "PATH": f"{TRACE_CMD.parent}:{os.environ['PATH']}",
        "XDG_DATA_DIRS": f"{Path.cwd()}:/usr/share",
    }
    return lambda line: complete(run, line, env=env)


@pytest.mark.parametrize(
    "line, expected",
    [
        ("trace-cmd sam", {"sample-filter"}),
        ("trace-cmd repo", {"report"}),
        ("trace-cmd dump --summ", {"--summary"}),
        ("trace-cmd sample-filter re", {"record", "recover", "report"}),
        ("trace-cmd sample-filter --dry", {"--dry-run"}),
        ("trace-cmd sample-filter report --off", {"--off-cpu"}),
        ("trace-cmd sample-filter record -e page-f", {"page-faults"}),
        ("trace-cmd sample-filter script --filter mem_dt", {"mem_dtlb"}),
        ("trace-cmd sample-filter export --format f", {"flamegraph", "folded"}),
        ("trace-cmd sample-filter list f", {"features", "fields"}),
        ("trace-cmd sample-filter script -i bash-c", {"bash-completion"}),
        ("trace-cmd-sample-filter ex", {"export"}),
    ],
)
def test_completes(words, line, expected):
    assert words(line) == expected
