"""Debian systems in directories: native ones to run commands in, foreign ones to link against."""

import os
import re
import shlex
import tempfile
from pathlib import Path

from debian_archive import KEYRING, Apt, cached, mirror, tool
from support import ROOT, run

ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "DEBIAN_FRONTEND": "noninteractive",
}


def build_depends(arch="amd64"):
    field = re.search(r"^Build-Depends:\n((?: .*\n)+)", (ROOT / "debian/control").read_text(), re.M)
    entries = [line.strip(" ,") for line in field[1].splitlines() if f"!{arch}" not in line]
    return [entry.split()[0].removesuffix("-compat") for entry in entries]


class Root:
    """Commands here have no network unless they ask for it, and their mounts end with them."""

    def __init__(self, suite, path):
        self.suite, self.path = suite, Path(path)

    def run(self, *argv, share=(), cwd="/", env=None, network=False, **options):
        """Shows the host's directories in `share` at their own paths."""
        steps = []
        for outside in ("/proc", "/sys", "/dev", *share):
            inside = self.path / Path(outside).relative_to("/")
            inside.mkdir(parents=True, exist_ok=True)
            steps.append(["mount", "--rbind", Path(outside).resolve(), inside])
        steps.append(["exec", "chroot", self.path, "env", "-C", cwd, *argv])
        script = " && ".join(shlex.join(map(str, step)) for step in steps)
        unshare = (
            "unshare",
            "--mount",
            "--propagation",
            "private",
            *(() if network else ("--net",)),
        )
        return run(*unshare, "sh", "-c", script, env={**ENVIRONMENT, **(env or {})}, **options)

    def sh(self, script, **options):
        return self.run("bash", "-ec", script, **options)

    def install(self, *packages):
        """Takes names, and paths of .deb files."""
        status = self.path / "var/lib/dpkg/status"
        present = re.findall(r"^Package: (.*)\nStatus: install ok", status.read_text(), re.M)
        if set(packages) <= set(present):
            return
        files = [package for package in packages if isinstance(package, Path)]
        with tempfile.TemporaryDirectory() as work:
            arch = self.run("dpkg", "--print-architecture").stdout.strip()
            files += Apt(work, self.suite, arch, status).download_with_dependencies(packages)
            if files:
                apt = ("apt-get", "install", "-y", "--no-install-recommends")
                self.run(*apt, *files, share={file.parent for file in files}, timeout=3600)

    def copy(self, path):
        run("cp", "-a", "--reflink=auto", f"{self.path}/.", path)
        return Root(self.suite, path)


def minimal(suite):
    """A system as a user has it: trace-cmd, and no tools to build with. Change only a copy."""

    def bootstrap(path):
        tool("debootstrap", "--variant=minbase", f"--keyring={KEYRING}", suite, path, mirror(suite))
        Root(suite, path).install("trace-cmd", "bash-completion", "sudo")

    return Root(suite, cached(f"{suite}-minimal", bootstrap))


def builder(suite):
    """A system with the package's build dependencies, and what the tests need."""
    root = Root(suite, cached(f"{suite}-builder", lambda path: minimal(suite).copy(path)))
    root.install("build-essential", "python3-pytest", "libcmocka-dev", *build_depends())
    return root


def module_builder(suite):
    """A system with no more than a kernel's kbuild programs need."""
    root = Root(suite, cached(f"{suite}-modules", lambda path: minimal(suite).copy(path)))
    root.install("make", "gcc", "elfutils")
    return root


def sysroot(arch):
    """The libraries, the headers and some programs of Debian 12 for another architecture."""

    def unpack(path):
        libraries = [name for name in build_depends(arch) if name.endswith("-dev")]
        programs = ("trace-cmd", "busybox-static", "dash", "coreutils", "sqlite3")
        with tempfile.TemporaryDirectory() as work:
            apt = Apt(work, "bookworm", arch)
            for deb in apt.download_with_dependencies([*libraries, "libcmocka-dev", *programs]):
                tool("dpkg-deb", "-x", deb, path)
        for link in [file for file in path.rglob("*") if file.is_symlink()]:
            target = os.readlink(link)
            if target.startswith("/"):
                link.unlink()
                link.symlink_to(os.path.relpath(path / target[1:], link.parent))
        for mount_point in ("dev", "proc", "run", "sys", "tmp", "var/tmp"):
            (path / mount_point).mkdir(parents=True, exist_ok=True)

    return cached(f"root-{arch}", unpack)
