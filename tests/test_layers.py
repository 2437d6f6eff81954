"""The check of the layers that make lint runs."""

import sys
from pathlib import Path

import pytest
from support import ROOT, run


@pytest.mark.parametrize(
    "path, header, status",
    [
        ("filter/a.c", '"model/record.h"', 0),
        ("filter/a.c", "<sys/stat.h>", 0),
        ("model/a.h", '"filter/filter.h"', 1),
        ("model/a.h", "<filter/filter.h>", 1),
        ("model/a.h", '"../filter/filter.h"', 1),
        ("event/a.c", '"filter/filter.h"', 1),
        ("record/plan/a.c", "<fcntl.h>", 1),
        ("output/report/a.c", '"pipeline/pipeline.h"', 1),
        ("unheard/a.c", '"base/util.h"', 1),
    ],
)
def test_an_include_that_goes_the_wrong_way_fails(path, header, status):
    source = Path("plugin", path)
    source.parent.mkdir(parents=True)
    source.write_text(f"#include {header}\n")
    done = run(sys.executable, ROOT / "tests/layers.py", source, status=status)
    assert (f"{source}:1: error" in done.stderr) == bool(status)
