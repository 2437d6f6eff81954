"""The fixtures `box` and `guest`. SF_KERNELS names the guests, which boot once a run."""

import os
import platform

import pytest
from debian_archive import Unavailable
from guest.boxes import Guest, Host
from guest.kernels import KERNELS, Kernel
from support import need_program, need_root

SELECTED = os.environ.get("SF_KERNELS", "").replace(",", " ").split()
GUESTS = [pytest.param(name, marks=pytest.mark.guest) for name in SELECTED]
NO_GUEST = pytest.param(
    "none", marks=[pytest.mark.guest, pytest.mark.skip("needs a guest; set KERNELS")]
)


def pytest_configure():
    for name in set(SELECTED) - set(KERNELS):
        raise pytest.UsageError(f"no kernel '{name}'; KERNELS takes {', '.join(KERNELS)}")


@pytest.fixture(scope="session")
def boot(tmp_path_factory):
    """Gives the running guest for a kernel's name."""
    guests, reasons = {}, {}

    def running(name):
        if platform.machine() != "x86_64":
            pytest.skip("guests run this machine's programs, and need x86-64")
        for program in ("qemu-system-x86_64", "busybox", "cpio"):
            need_program(program)
        if name not in guests and name not in reasons:
            try:
                guests[name] = Guest(Kernel(name), tmp_path_factory.getbasetemp())
            except Unavailable as error:
                reasons[name] = f"cannot fetch the {name} kernel: {error}"
        if name in reasons:
            pytest.skip(reasons[name])
        guests[name].start()
        return guests[name]

    yield running
    for each in guests.values():
        each.stop()


@pytest.fixture(params=GUESTS or [NO_GUEST])
def guest(request, boot):
    """Each guest. A test puts back what it changes there, or calls stop()."""
    running = boot(request.param)
    yield running
    running.unload_modules()


@pytest.fixture(params=["host", *GUESTS])
def box(request, boot):
    """This machine, then each guest."""
    if request.param != "host":
        return boot(request.param)
    need_root()
    return Host()
