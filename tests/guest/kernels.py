"""Fetches Debian's kernels, and builds modules against their headers."""

import lzma
import os
import re
import shutil
import struct
import tempfile
from pathlib import Path

from building import make
from debian_archive import Apt, cached, tool
from debian_root import module_builder
from support import need_root

# The suite of each kernel, and the flavour that its metapackages are named after.
KERNELS = {
    "5.10": ("bullseye", "amd64"),
    "6.1": ("bookworm", "amd64"),
    "6.12": ("bookworm-security", "6.12-amd64"),
    "newest": ("sid", "amd64"),
    "arm64": ("bookworm", "arm64"),
}
BOOT_MODULES = ("virtio_pci", "9pnet_virtio", "9p")
# Fields of the x86 boot header.
SETUP_SECTORS, PAYLOAD_OFFSET = 0x1F1, 0x248


def parts(apt, package, pattern):
    """The packages that match `pattern` and that `package` leads to."""
    found = [name for name in apt.depends(package) if re.match(pattern, name)]
    return sorted({*found, *(part for name in found for part in parts(apt, name, pattern))})


def write_boot_modules(unpacked, directory):
    """Numbers the files in the order to load them. A module without a file is built in."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in unpacked.rglob("*.ko*")}

    def write(name):
        path = files.pop(name, None)
        if not path:
            return
        code = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        for needed in re.search(rb"\0depends=([^\0]*)", code)[1].decode().split(","):
            write(needed.replace("-", "_"))
        (directory / f"{len(os.listdir(directory)):02}-{name}.ko").write_bytes(code)

    directory.mkdir()
    for name in BOOT_MODULES:
        write(name)


def quick_to_boot(image):
    """Emulated, xz takes longer than the boot itself. QEMU also starts the ELF file inside."""
    (offset,) = struct.unpack_from("<I", image, PAYLOAD_OFFSET)
    payload = image[(image[SETUP_SECTORS] + 1) * 512 + offset :]
    return lzma.LZMADecompressor().decompress(payload) if payload.startswith(b"\xfd7zXZ") else image


class Kernel:
    def __init__(self, name):
        self.suite, self.flavour = KERNELS[name]
        self.name, self.arch = name, self.flavour.split("-")[-1]
        directory = cached(f"kernel-{name}", self.fetch)
        self.image = directory / "image"
        self.boot_modules = directory / "modules"
        self.headers = directory / "headers"

    def fetch(self, directory):
        with tempfile.TemporaryDirectory() as work:
            apt, unpacked = Apt(work, self.suite, self.arch), Path(work, "unpacked")
            image = parts(apt, f"linux-image-{self.flavour}", r"linux-(image|binary|modules)-\d")
            for deb in apt.download(image):
                tool("dpkg-deb", "-x", deb, unpacked)
            vmlinuz = next(unpacked.rglob("vmlinuz*"))
            write_boot_modules(unpacked, directory / "modules")
            if self.arch != "amd64":
                shutil.copy(vmlinuz, directory / "image")
                return
            (directory / "image").write_bytes(quick_to_boot(vmlinuz.read_bytes()))
            headers = parts(apt, f"linux-headers-{self.flavour}", r"linux-(headers|kbuild|base)-\d")
            for deb in apt.download([name for name in headers if not name.endswith("-unsigned")]):
                tool("dpkg-deb", "-x", deb, directory / "headers")
        for makefile in directory.glob("headers/usr/src/*-amd64/Makefile"):
            text = makefile.read_text()
            makefile.write_text(text.replace("/usr/src/", f"{directory}/headers/usr/src/"))

    def build_module(self, source, directory):
        """Builds the C file `source` in `directory`, and returns the module's path."""
        name = source.name.split(".")[0].replace("-", "_")
        shutil.copy(source, directory / f"{name}.c")
        (directory / "Kbuild").write_text(f"obj-m := {name}.o\nccflags-y := -I{source.parent}\n")
        headers = next(self.headers.glob("usr/src/*-amd64"))
        argv = (f"M={directory}", "CC=gcc", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
        if self.suite == "sid":
            # Its kbuild programs need a newer C library than any release has.
            need_root()
            share = [self.headers, directory, source.parent]
            make(*argv, directory=headers, runner=module_builder("sid").run, share=share)
        else:
            make(*argv, directory=headers, env={"PATH": os.environ["PATH"]})
        return directory / f"{name}.ko"
