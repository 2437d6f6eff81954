"""The programs that the tests probe."""

from pathlib import Path

import pytest
from support import need_program, run, workload

SOURCES = Path(__file__).parent / "sources"
SPANS, SERVE = workload("spans"), workload("serve")
COMPILERS = {
    ".c": ("gcc", "-O2", "-g", "-fno-ipa-cp"),
    ".cpp": ("g++", "-O2", "-g"),
    ".rs": ("rustc", "-O", "-g"),
    ".go": ("go", "build"),
}


def build(source):
    """Gives the path of the program, in the test's directory."""
    source = SOURCES / source
    compiler, *flags = COMPILERS[source.suffix]
    if "<sys/sdt.h>" in source.read_text():
        if run("gcc", "-E", "-", input="#include <sys/sdt.h>", status=None).returncode:
            pytest.skip("needs sys/sdt.h, from systemtap-sdt-dev")
    run(need_program(compiler), *flags, "-o", source.stem, source)
    return Path(source.stem).resolve()
