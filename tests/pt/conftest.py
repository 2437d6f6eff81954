import platform
from pathlib import Path

import pytest
from support import need_program, run


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A --symfs with the program that the traces with TNT follow."""
    if platform.machine() != "x86_64":
        pytest.skip("needs an x86-64 assembler")
    root = tmp_path_factory.mktemp("symfs")
    run(need_program("as"), "-o", root / "tiny.o", Path(__file__).parent / "data" / "tiny.s")
    run(need_program("ld"), "-Ttext=0x401000", "-o", root / "tiny", root / "tiny.o")
    return root
