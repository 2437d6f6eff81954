"""make install, uninstall and dist, and what make says when something is missing."""

import os
import re
import tarfile
from pathlib import Path

from building import make
from support import BUILD, ROOT, TRACE_CMD, need_program, run, sf

# The tests run what is built already, so they name the directory as make does.
OUTPUT = f"O={BUILD.relative_to(ROOT) if BUILD.is_relative_to(ROOT) else BUILD}"


def files(directory):
    return {str(p.relative_to(directory)) for p in Path(directory).rglob("*") if not p.is_dir()}


def plugins_loaded(trace_cmd):
    log = run(trace_cmd, "options", env={**os.environ, "LD_DEBUG": "files"}).stderr
    return {Path(path).resolve() for path in re.findall(r"calling init: (.*/plugin_.*)", log)}


def test_the_default_prefix_puts_the_formatter_beside_libtraceevents_own():
    need_program("asciidoctor")
    make("install", OUTPUT, f"DESTDIR={Path.cwd()}")
    (own,) = [path for path in plugins_loaded(TRACE_CMD) if path.name == "plugin_hrtimer.so"]
    assert Path(f".{own.parent}/plugin_sample_filter.so").exists()
    assert {
        "bin/trace-cmd",
        "share/man/man1/trace-cmd-sample-filter-record.1",
        "share/man/man7/trace-cmd-sample-filter-language.7",
        "share/bash-completion/completions/trace-cmd.bash",
    } <= files("usr/local")
    make("uninstall", OUTPUT, f"DESTDIR={Path.cwd()}")
    assert not files(".")


def test_a_private_prefix_with_its_own_libdir_works_where_it_is_put():
    make("install", OUTPUT, f"DESTDIR={Path.cwd()}", "prefix=/opt/x", "libdir=/opt/x/lib64")
    installed = Path("opt/x/bin/trace-cmd")
    for verb in ("report", "export"):
        assert run(installed, "sample-filter", verb, "--help").stdout == sf(verb, "--help").stdout
    formatter = Path("opt/x/lib64/traceevent/plugins/plugin_sample_filter.so")
    assert formatter.resolve() in plugins_loaded(installed)


def test_the_real_trace_cmd_is_neither_overwritten_nor_removed():
    real = Path("usr/bin/trace-cmd")
    real.parent.mkdir(parents=True)
    real.write_text("the real one")
    where = (OUTPUT, f"DESTDIR={Path.cwd()}", "prefix=/usr")
    assert "belongs to trace-cmd" in make("install", *where, status=2).stderr
    make("uninstall", *where)
    assert files(".") == {str(real)}
    assert real.read_text() == "the real one"


def test_the_formatter_stays_small_enough_for_every_reader_to_load():
    formatter = BUILD / "lib/traceevent/plugins/plugin_sample_filter.so"
    needed = re.findall(r"NEEDED.*\[(lib[a-z]*)", run("readelf", "-d", formatter).stdout)
    assert set(needed) == {"libtraceevent", "libc"}
    exported = run("nm", "-D", "--defined-only", "-j", formatter).stdout.split()
    assert "tep_plugin_loader" in exported
    assert all(name.startswith("tep_plugin_") for name in exported)


def test_missing_libraries_are_named_with_their_packages():
    done = make(f"O={Path.cwd()}", "PKG_CONFIG_LIBDIR=/nonexistent", "CLANG=absent", status=2)
    advice = re.search("apt install (.*)", done.stderr)[1].split()
    assert {"clang", "libtracefs-dev", "libsqlite3-dev", "zlib1g-dev"} <= set(advice)


def test_the_tarball_makes_itself_again_byte_for_byte():
    make("dist", f"O={Path.cwd()}")
    (tarball,) = Path().glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        top = Path(os.path.commonpath(archive.getnames()))
    run("sh", "-c", f"umask 077; tar -xm --no-same-permissions -f {tarball}")
    make("dist", directory=top)
    assert (top / "build" / tarball).read_bytes() == tarball.read_bytes()
    assert {"README.md", "COPYING", ".ci/run"} <= files(top)


def test_every_file_names_the_same_version():
    version = sf("--version").stdout.split()[-1]
    assert (ROOT / "debian/changelog").read_text().split()[1] == f"({version})"
    spec = (ROOT / "debian/trace-cmd-sample-filter.spec").read_text()
    assert re.search(r"Version: *(.*)", spec)[1] == version
