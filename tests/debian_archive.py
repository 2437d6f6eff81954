"""Debian's packages, from the mirror that this machine's apt uses, and a cache for the results."""

import contextlib
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "trace-cmd-sample-filter"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class Unavailable(Exception):
    """This machine cannot get what was asked for."""


def tool(*argv, **options):
    """Runs a program that fetches or unpacks, and returns its output."""
    argv = [str(word) for word in argv]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, **options)
    except FileNotFoundError:
        raise Unavailable(f"needs {argv[0]}") from None
    if done.returncode:
        raise Unavailable(f"{argv[0]} failed: {(done.stdout + done.stderr)[-2000:]}")
    return done.stdout


def mirror(suite):
    label = "Debian-Security" if suite.endswith("-security") else "Debian"
    found = tool("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Label: {label}").split()
    if not found:
        raise Unavailable(f"needs a {label} source in apt; run apt-get update")
    return found[0]


def cached(name, fill):
    """A directory of the cache. fill(directory) makes it once, however many runs ask at a time."""
    path, done = CACHE / name, CACHE / f"{name}.done"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and path.exists()):
            done.unlink(missing_ok=True)
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(path)
            path.mkdir()
            fill(path)
            done.touch()
    return path


class Apt:
    """An apt with its own state in `directory`. It only downloads, so it needs no root."""

    def __init__(self, directory, suite, arch, installed=os.devnull):
        self.directory = Path(directory)
        for name in ("lists/partial", "archives/partial", "empty"):
            (self.directory / name).mkdir(parents=True)
        shutil.copyfile(installed, self.directory / "status")
        (self.directory / "sources.list").write_text(
            f"deb [signed-by={KEYRING}] {mirror(suite)} {suite} main\n"
        )
        settings = {
            "APT::Architecture": arch,
            "APT::Architectures": arch,
            "APT::Install-Recommends": "false",
            "APT::Default-Release": "",
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
            "Dir::Cache": self.directory,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::State": self.directory,
            "Dir::State::status": self.directory / "status",
            "Dir::Etc::SourceList": self.directory / "sources.list",
            "Dir::Etc::SourceParts": self.directory / "empty",
            "Dir::Etc::PreferencesParts": self.directory / "empty",
        }
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        self.get("update", "--error-on=any")

    def get(self, *argv, **options):
        return tool("apt-get", "-qq", *self.options, *argv, **options)

    def depends(self, package):
        """What the newest version of `package` depends on, without alternatives."""
        lines = tool("apt-cache", *self.options, "depends", "--important", package).splitlines()
        return [line.split()[-1] for line in lines if line.startswith("  Depends:")]

    def download(self, packages):
        """The files of just these packages."""
        self.get("download", *packages, cwd=self.directory)
        return [next(self.directory.glob(f"{package}_*.deb")) for package in packages]

    def download_with_dependencies(self, packages):
        """The files that installing these packages would take."""
        self.get("install", "--download-only", "-y", *packages)
        return sorted(self.directory.glob("archives/*.deb"))
