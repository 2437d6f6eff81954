"""A guest on QEMU's arm64 machine, whose emulated PMU has cycles and overflow interrupts."""

import shutil
from pathlib import Path

import debian_root
from guest.boxes import Guest
from matrix.targets import Cross

PROGRAMS = Path("/tmp/build/bin")


class Arm64Guest(Guest):
    """Its root is Debian's arm64 packages, and PROGRAMS holds a cross build."""

    machine = (
        *("qemu-system-aarch64", "-machine", "virt", "-cpu", "cortex-a72"),
        *("-serial", "file:console", "-chardev", "stdio,id=agent"),
        *("-device", "pci-serial,chardev=agent"),
    )
    ports = "console=ttyAMA0 agent=ttyS0"

    def __init__(self, kernel, work):
        super().__init__(kernel, work)
        self.root = debian_root.sysroot("arm64")
        target = Cross("arm64", "aarch64-linux-gnu")
        target.build()
        for folder, place in {"bin": "bin", "lib": "lib", "tests/workloads": "bin"}.items():
            copy = self.directory / "build" / place
            shutil.copytree(target.output / folder, copy, dirs_exist_ok=True)

    def start(self):
        if not self.qemu:
            super().start()
            self.run("cp", "-r", self.directory / "build", PROGRAMS.parent)

    def sf(self, *argv, **options):
        return self.run(PROGRAMS / "trace-cmd-sample-filter", *argv, **options)
