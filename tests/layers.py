#!/usr/bin/env python3
"""Fails on an include that goes against the layers. The arguments are C files under plugin/."""

import re
import sys
from pathlib import Path

# A folder includes only from itself, from include/ and from the folders before it here.
LAYERS = """
    base  model  print  host perf  event filter symbols probe pt
    files/tracedat files/perfdata files/spool  pipeline  record/plan record/store record/capture
    output/aggregate output/script output/report output/export  cmd  formatter launcher
""".split()
# Within that order, these includes are barred too: who, what, and why.
BARRED = [
    ("record/plan/", r"fcntl\.h|dirent\.h|base/(file|location)\.h", "the plan opens nothing"),
    ("(?!cmd/|pipeline/)", r"pipeline/.*", "only cmd/ joins a source to a sink"),
    ("output/", r"(files|record)/.*", "a sink knows no source"),
]


def problem(path, header, quoted):
    """Why the file at `path`, under plugin/, may not include `header`; or None."""
    folder, target = str(Path(path).parent), str(Path(header).parent)
    if folder not in LAYERS:
        return f"{folder}/ is not among the layers in tests/layers.py"
    for who, what, why in BARRED:
        if re.match(who, path) and re.fullmatch(what, header):
            return why
    if target == "." or (not quoted and target not in LAYERS):
        return None
    if target not in LAYERS or LAYERS.index(target) > LAYERS.index(folder):
        return f"{target}/ does not lie below {folder}/"
    return None


def main(paths):
    failed = False
    for path in paths:
        for number, line in enumerate(Path(path).read_text().splitlines(), 1):
            found = re.match(r'\s*#\s*include\s*([<"])([^>"]+)', line)
            why = found and problem(path.split("plugin/", 1)[1], found[2], found[1] == '"')
            if why:
                print(f"{path}:{number}: error: includes {found[2]}, but {why}", file=sys.stderr)
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
