"""This machine and a QEMU guest, behind one interface."""

import os
import select
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import BUILD, ROOT, SHARED, TRACE_CMD, run

HERE = Path(__file__).parent
PATH = f"{TRACE_CMD.parent}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
BOOT_SECONDS = 300
# An oops ends QEMU at once. The timer options keep a starved guest from distrusting its clocks.
KERNEL_OPTIONS = (
    "quiet oops=panic panic=-1 mitigations=off cryptomgr.notests "
    "no_timer_check tsc=reliable nowatchdog"
)


class Box:
    """Runs commands as root in the current directory. The launcher comes first in PATH."""

    def sh(self, script, **options):
        return self.run("sh", "-c", script, **options)

    def sf(self, *argv, **options):
        return self.run(TRACE_CMD, "sample-filter", *argv, **options)


class Host(Box):
    is_guest = False
    release = os.uname().release

    def run(self, *argv, env=None, **options):
        return run(*argv, env=env or {**os.environ, "PATH": PATH}, **options)


class Guest(Box):
    """Sees the host's files read-only, and those under `work` for writing too."""

    is_guest = True
    root = Path("/")
    machine = ("qemu-system-x86_64", "-serial", "file:console", "-serial", "stdio")
    ports = "console=ttyS0 agent=ttyS1"

    def __init__(self, kernel, work):
        self.kernel, self.work = kernel, work
        self.directory = Path(tempfile.mkdtemp(prefix=f"guest-{kernel.name}-", dir=work))
        self.qemu = self.release = None
        self.built, self.loaded = {}, []

    def find(self, program, path):
        for folder in path.split(":") if "/" not in program else ():
            if shutil.which(program, path=f"{self.root}/{folder}"):
                return f"{folder}/{program}"
        return program

    def write_initramfs(self):
        tree = Path(tempfile.mkdtemp(dir=self.directory))
        shutil.copytree(self.kernel.boot_modules, tree / "modules")
        (tree / "bin").mkdir()
        shutil.copy(self.root / self.find("busybox", PATH).lstrip("/"), tree / "bin")
        shutil.copy(HERE / "agent", tree)
        shutil.copy(HERE / "init", tree)
        (tree / "workdir").write_text(f"{self.work}\n")
        needed = {ROOT, BUILD, SHARED, Path(os.environ.get("PERF", "/")).parent}
        needed |= {path.resolve() for path in needed}
        hidden = sorted(path for path in needed if Path("/tmp") in path.parents and path.exists())
        hidden = hidden if self.root == Path("/") else []
        (tree / "trees").write_text("".join(f"{path}\n" for path in hidden))
        names = "".join(f"{path.relative_to(tree)}\n" for path in tree.rglob("*"))
        run("cpio", "-o", "-Hnewc", "-O../initramfs", input=names, cwd=tree)

    def start(self):
        if self.qemu:
            return
        self.write_initramfs()
        share = "local,security_model=none,multidevs=remap"
        command = [
            *("setpriv", "--pdeathsig", "KILL", *self.machine),
            # With a thread for each CPU, a kernel that patches its own code can oops.
            *("-accel", "tcg,thread=single", "-smp", "2", "-m", "2G"),
            *("-nodefaults", "-display", "none", "-nic", "none", "-no-reboot"),
            *("-kernel", self.kernel.image, "-initrd", "initramfs"),
            *("-append", f"{self.ports} {KERNEL_OPTIONS}"),
            *("-virtfs", f"{share},mount_tag=root,path={self.root},readonly=on"),
            *("-virtfs", f"{share},mount_tag=work,path={self.work}"),
        ]
        with open(self.directory / "qemu.log", "w") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.qemu = subprocess.Popen(command, bufsize=0, cwd=self.directory, **pipes)
        self.release = self.answer(BOOT_SECONDS)

    def stop(self):
        """Pulls the plug. The next command boots a fresh guest."""
        if self.qemu:
            self.qemu.kill()
            self.qemu.communicate()
        self.qemu, self.loaded = None, []

    def fail(self, reason):
        self.stop()
        logs = (self.directory / "qemu.log", self.directory / "console")
        text = "".join(log.read_text(errors="replace")[-6000:] for log in logs if log.exists())
        pytest.fail(f"the {self.kernel.name} guest {reason}\n{text}")

    def answer(self, seconds):
        line = b""
        while not line.endswith(b"\n"):
            if not select.select([self.qemu.stdout], [], [], seconds)[0]:
                self.fail(f"gave no answer in {seconds} s")
            line += self.qemu.stdout.read(4096) or self.fail("died")
        return line.decode().strip()

    def run(self, *argv, status=0, timeout=300, input="", cwd=".", env=None, errors="strict"):
        """As support.run(), but a command that signal N ended has the status 128 + N."""
        self.start()
        job = Path(tempfile.mkdtemp(dir=self.directory))
        env = env or {"PATH": PATH, "HOME": "/root", "LANG": "C.UTF-8"}
        # Given a bare name, the agent's busybox would run its own version of the program.
        words = [self.find(str(argv[0]), env.get("PATH", PATH)), *argv[1:]]
        stdin = job / "stdin" if input else Path("/dev/null")
        (job / "stdin").write_text(input)
        (job / "command").write_text(
            f"cd {shlex.quote(os.path.abspath(cwd))} &&\n"
            f"export {shlex.join(f'{key}={value}' for key, value in env.items())} &&\n"
            f"exec {shlex.join(map(str, words))} <{shlex.quote(str(stdin))}\n",
            errors="surrogateescape",
        )
        try:
            self.qemu.stdin.write(f"{job}\n".encode())
        except BrokenPipeError:
            self.fail("died")
        code = int(self.answer(timeout))
        if (job / "dmesg").exists():
            log = (job / "dmesg").read_text(errors="replace")
            self.fail(f"logged a warning\n{log[max(log.find('[ cut here ]'), 0) :][:6000]}")
        output = ((job / name).read_text("utf-8", errors) for name in ("stdout", "stderr"))
        done = subprocess.CompletedProcess(argv, code, *output)
        shutil.rmtree(job)
        assert status is None or code == status, (code, done.stderr)
        return done

    def load_module(self, source, **params):
        """Builds and loads the module in the C file `source`, until the test ends."""
        source = Path(source).resolve()
        if source not in self.built:
            directory = Path(tempfile.mkdtemp(dir=self.directory))
            self.built[source] = self.kernel.build_module(source, directory)
        module = self.built[source]
        self.run("insmod", module, *(f"{key}={value}" for key, value in params.items()))
        self.loaded.append(module.stem)

    def unload_modules(self):
        if self.loaded and self.run("rmmod", *reversed(self.loaded), status=None).returncode:
            self.stop()
        self.loaded = []
