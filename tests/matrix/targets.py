"""The builds of the matrix. Each is made with warnings as errors, under build/matrix."""

import os
import shlex
import sys
from functools import cached_property
from pathlib import Path

import debian_root
from building import make
from support import BUILD, ROOT, SHARED, need_program, need_root, run

# Tests that a build cannot pass, by part of their name. qemu-user has no bpf().
LOAD_BPF = ("late_terms_share", "largest_filters_load", "a_live_cgroup")
NEED_ZYDIS = ("with_tnt", "notnt0")
# Stock trace-cmd, their reference, misreads their hand-made 64-bit little-endian file.
NEED_64_BITS = ("those_that_trace_cmd_reports",)
# On a big-endian machine, it also cannot read what it converted to uncompressed version 7.
NEED_LITTLE_ENDIAN = ("test_foreign", "keeps_everything[none]", "stands_alone[7]")


class Target:
    """`output` holds the build, and `programs` is the tree that tests take for it."""

    python = sys.executable
    can_record = True
    left_out = ()

    def __init__(self, name):
        self.name = name
        self.programs = self.output = BUILD / "matrix" / name

    def run(self, *argv, share=(), **options):
        return run(*argv, **options)

    def make(self, *argv, **options):
        self.output.mkdir(parents=True, exist_ok=True)
        make(
            f"O={self.output}",
            "WERROR=1",
            "CFLAGS=-O2",
            "--keep-going",
            *argv,
            runner=self.run,
            **options,
        )

    def trace_cmd(self, *argv, directory):
        return self.run(self.programs / "bin/trace-cmd", *argv, cwd=directory, share=[directory])

    def pytest(self, *argv):
        settings = (f"SF_BUILD={self.programs}", f"SF_SHARED={SHARED}", "SF_KERNELS=")
        command = (self.python, "-m", "pytest", "-c", "tests/pytest.ini", "-m", "not slow")
        argv = ("-k", " and ".join(f"not {name}" for name in self.left_out), *argv)
        return self.run("env", *settings, *command, *argv, cwd=ROOT, status=None, timeout=7200)


class Compiler(Target):
    def build(self):
        need_program(self.name)
        bpf = self.name if self.name.startswith("clang") else "clang"
        self.make(f"CC={self.name}", f"CLANG={bpf}", "test-programs")


class Suite(Target):
    """A Debian release, with its own compilers, libraries and trace-cmd."""

    python = "/usr/bin/python3"

    @cached_property
    def root(self):
        need_root()
        need_program("debootstrap")
        return debian_root.builder(self.name)

    def run(self, *argv, share=(), **options):
        trees = [path for path in (ROOT, BUILD, SHARED) if path.exists()]
        return self.root.run(*argv, share=[*trees, *share], **options)

    def build(self):
        self.make("test-programs", "doc")


class Cross(Target):
    """Runs under qemu-user through scripts, because binfmt_misc would change the whole machine."""

    can_record = False

    def __init__(self, name, triplet, left_out=()):
        super().__init__(name)
        self.triplet = triplet
        self.left_out = (*LOAD_BPF, *left_out)
        self.programs = self.output / "emulated"

    def build(self):
        compiler = need_program(f"{self.triplet}-gcc")
        qemu = need_program(f"qemu-{self.triplet.split('-')[0]}")
        sysroot = debian_root.sysroot(self.name)
        libraries = [f"{sysroot}{top}/{self.triplet}" for top in ("/usr/lib", "/lib")]
        env = {
            "PATH": os.environ["PATH"],
            "PKG_CONFIG_SYSROOT_DIR": str(sysroot),
            "PKG_CONFIG_LIBDIR": f"{libraries[0]}/pkgconfig:{sysroot}/usr/share/pkgconfig",
            "LDFLAGS": f"-Wl,-rpath-link,{':'.join(libraries)}",
        }
        self.make(f"CC={compiler} --sysroot={sysroot}", "test-programs", env=env)
        self.write_scripts(shlex.join([qemu, "-L", str(sysroot)]), sysroot)

    def write_scripts(self, emulate, sysroot):
        """qemu-user has no perf events, so this machine's build records, and runs the workloads."""
        run("rm", "-rf", self.programs)
        self.programs.mkdir()
        run("cp", "-rs", BUILD / "tests", BUILD / "lib", self.programs)
        for program in (*self.output.glob("tests/*/test-*"), *self.output.glob("tests/*/tool-*")):
            if not program.suffix:
                self.script(program.relative_to(self.output), f'exec {emulate} {program} "$@"')
        self.script(
            Path("bin/trace-cmd"),
            f"""
            if [ "$1" != sample-filter ]; then
                export TRACEEVENT_PLUGIN_DIR={self.output}/lib/traceevent/plugins
                exec {emulate} {sysroot}/usr/bin/trace-cmd "$@"
            fi
            shift
            case $1 in record | -*) exec {BUILD}/bin/trace-cmd-sample-filter "$@" ;; esac
            exec {emulate} {self.output}/bin/trace-cmd-sample-filter "$@"
            """,
        )

    def script(self, name, text):
        path = self.programs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)


TARGETS = [
    *map(Compiler, ("gcc", "clang-13", "clang-22")),
    *map(Suite, ("bookworm", "trixie", "sid")),
    Cross("arm64", "aarch64-linux-gnu"),
    Cross("armhf", "arm-linux-gnueabihf", NEED_64_BITS),
    Cross("s390x", "s390x-linux-gnu", NEED_ZYDIS + NEED_LITTLE_ENDIAN),
]
