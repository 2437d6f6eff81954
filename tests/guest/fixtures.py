"""The fixtures `box`, `guest` and `arm64`. SF_KERNELS names the guests, which boot once a run."""

import os
import platform

import pytest
from debian_archive import Unavailable
from guest.arm64 import Arm64Guest
from guest.boxes import Guest, Host
from guest.kernels import KERNELS, Kernel
from support import need_program, need_root

NAMED = os.environ.get("SF_KERNELS", "").replace(",", " ").split()
SELECTED = [name for name in NAMED if name != "arm64"]
GUESTS = [pytest.param(name, marks=pytest.mark.guest) for name in SELECTED]
NO_GUEST = pytest.param(
    "none", marks=[pytest.mark.guest, pytest.mark.skip("needs a guest; set KERNELS")]
)


def kernels(*names, always=()):
    """Parameters for those of `names` that are selected, and for `always` if any guest is."""
    chosen = [name for name in dict.fromkeys(SELECTED + list(always)) if name in names + always]
    marked = [pytest.param(name, marks=pytest.mark.guest) for name in chosen if SELECTED]
    return marked or [NO_GUEST]


def guests(*names, always=()):
    """A mark that gives the fixture `guest` only those kernels."""
    return pytest.mark.parametrize("guest", kernels(*names, always=always), indirect=True)


def pytest_configure():
    for name in set(NAMED) - set(KERNELS):
        raise pytest.UsageError(f"no kernel '{name}'; KERNELS takes {', '.join(KERNELS)}")


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """Gives the running guest for a kernel's name."""
    booted, reasons = {}, {}

    def running(name):
        if platform.machine() != "x86_64":
            pytest.skip("guests run this machine's programs, and need x86-64")
        kind = Arm64Guest if name == "arm64" else Guest
        for program in (kind.machine[0], "busybox", "cpio"):
            need_program(program)
        if name not in booted and name not in reasons:
            try:
                booted[name] = kind(Kernel(name), tmp_path_factory.getbasetemp())
            except Unavailable as error:
                reasons[name] = f"cannot fetch the {name} kernel: {error}"
        if name in reasons:
            pytest.skip(reasons[name])
        booted[name].start()
        return booted[name]

    yield running
    for each in booted.values():
        each.stop()


@pytest.fixture(params=GUESTS or [NO_GUEST])
def guest(request, boot):
    """Each guest. A test puts back what it changes there, or calls stop()."""
    running = boot(request.param)
    yield running
    running.unload_modules()


@pytest.fixture
def arm64(boot):
    if "arm64" not in NAMED:
        pytest.skip("needs the arm64 guest; add it to KERNELS")
    return boot("arm64")


@pytest.fixture(params=["host", *GUESTS])
def box(request, boot):
    """This machine, then each guest."""
    if request.param != "host":
        return boot(request.param)
    need_root()
    return Host()
