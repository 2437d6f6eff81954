"""The packages and make install, in throwaway Debian 12 systems."""

import hashlib
import re
import shutil
from pathlib import Path

import debian_root
import pytest
from building import complete, make
from debian_archive import Apt
from support import FAULT_RANGE, ROOT, need_program, need_root, run, workload

pytestmark = pytest.mark.slow

SUITE = "bookworm"
PACKAGES = [
    "libtraceevent-plugin-sample-filter",
    "trace-cmd-sample-filter-launcher",
    "trace-cmd-sample-filter",
]


def unpack_source(directory):
    make("dist", f"O={directory}")
    (tarball,) = directory.glob("*.tar.gz")
    run("tar", "-xf", tarball, cwd=directory)
    return directory / tarball.name.removesuffix(".tar.gz")


@pytest.fixture(scope="module")
def builder():
    need_root()
    need_program("debootstrap")
    return debian_root.builder(SUITE)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return unpack_source(tmp_path_factory.mktemp("source"))


def build_debs(builder, source, **options):
    make("deb", directory=source, runner=builder.run, share=[source], **options)
    return [next(source.glob(f"build/deb/{name}_*.deb")) for name in PACKAGES]


@pytest.fixture(scope="module")
def debs(builder, source):
    return build_debs(builder, source)


def add_user(root):
    root.run("useradd", "--create-home", "--groups", "sudo", "user")
    (root.path / "etc/sudoers.d/user").write_text("user ALL=(ALL) NOPASSWD: ALL\n")


@pytest.fixture(scope="module")
def with_libraries(debs, tmp_path_factory):
    """A user's system, with only what the packages say that they depend on."""
    root = debian_root.minimal(SUITE).copy(tmp_path_factory.mktemp("libraries"))
    depends = ",".join(run("dpkg-deb", "-f", deb, "Depends").stdout for deb in debs)
    root.install(*{entry.split()[0] for entry in depends.split(",")} - set(PACKAGES))
    add_user(root)
    shutil.copy(workload("faults"), root.path / "home/user")
    yield root
    shutil.rmtree(root.path)


@pytest.fixture
def system(with_libraries, tmp_path):
    yield with_libraries.copy(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


def install(system, *debs):
    system.run("dpkg", "-i", *debs, share=[debs[0].parent])


def contents(system):
    paths = [path for top in ("usr", "etc") for path in (system.path / top).rglob("*")]
    paths.append(system.path / "var/lib/dpkg/diversions")
    return {
        path: (path.lstat().st_mode, path.is_file() and hashlib.sha1(path.read_bytes()).digest())
        for path in paths
    }


def check_it_works(system):
    """A user records under sudo, and reads the result without it."""
    done = system.run(
        *("runuser", "-u", "user", "--", "sh", "-ec"),
        "sudo trace-cmd sample-filter record -e page-faults -d -g "
        f"--filter '{FAULT_RANGE}' -- ./faults 64 10 1 >&2; LD_DEBUG=files trace-cmd report",
        cwd="/home/user",
    )
    assert len(re.findall(r"addr=(0x)?2000[0-9a-f]{8}\b", done.stdout)) == 640
    assert re.search(r"calling init: /usr/lib/.*/plugin_sample_filter.so", done.stderr)
    system.sh("trace-cmd sample-filter export --format sqlite -o out.db", cwd="/home/user")
    assert complete(system.run, "trace-cmd sample-filter imp") == {"import"}
    assert complete(system.run, "trace-cmd dump --summ") == {"--summary"}


def test_lintian_has_nothing_to_say(debs):
    (changes,) = debs[0].parent.glob("*.changes")
    done = run(need_program("lintian"), "--allow-root", changes, status=None)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_distributions_hardening_reaches_every_binary(debs):
    for deb in debs:
        run("dpkg-deb", "-x", deb, ".")
    binaries = [*Path("usr/bin").iterdir(), *Path("usr/lib").rglob("*.so")]
    assert len(binaries) == 5
    for binary in binaries:
        assert "BIND_NOW" in run("readelf", "-d", binary).stdout
        assert "__stack_chk_fail" in run("nm", "-D", binary).stdout


def test_a_build_elsewhere_and_later_gives_the_same_bytes(builder, debs, tmp_path):
    again = build_debs(builder, unpack_source(tmp_path), env={"TZ": "UTC-13", "LANG": "C"})
    for first, second in zip(debs, again):
        assert first.read_bytes() == second.read_bytes(), first.name


def test_install_upgrade_and_removal_leave_the_system_as_it_was(system, debs):
    before = contents(system)
    for _ in ("install", "upgrade"):
        install(system, *debs)
        check_it_works(system)
    system.run("dpkg", "--remove", *PACKAGES)
    assert contents(system) == before


def test_upgrading_trace_cmd_breaks_neither(system, debs, tmp_path):
    (current,) = Apt(tmp_path / "apt", SUITE, "amd64").download(["trace-cmd"])
    run("dpkg-deb", "-R", current, "newer")
    run("sed", "-i", "s/^Version: .*/&+newer/", "newer/DEBIAN/control")
    newer = Path("newer/usr/bin/trace-cmd")
    newer.write_bytes(newer.read_bytes().replace(b"not-a-git-repo", b"a-later-commit"))
    run("dpkg-deb", "-Znone", "-b", "newer", current)
    install(system, *debs)
    install(system, current)
    check_it_works(system)
    assert "a-later-commit" in system.run("trace-cmd", "--version", status=None).stdout
    system.run("dpkg", "--purge", *PACKAGES)
    assert (system.path / "usr/bin/trace-cmd").read_bytes() == newer.read_bytes()


def test_make_install_works_with_the_source_gone(builder, source, system):
    options = {"directory": source, "runner": builder.run, "share": [source, system.path]}
    make("install", f"DESTDIR={system.path}", **options)
    check_it_works(system)


def readme_command(heading):
    """The first block of code under that heading."""
    section = (ROOT / "README.md").read_text().split(f"\n## {heading}\n")[1]
    return re.search(r"(^    .*\n)+", section, re.M)[0]


@pytest.fixture
def newcomer(tmp_path, tmp_path_factory):
    """Runs a command as a user of a system that has sudo, the source, and nothing else."""
    need_root()
    need_program("debootstrap")
    root = debian_root.minimal(SUITE).copy(tmp_path / "root")
    root.run("apt-get", "purge", "-y", "--autoremove", "trace-cmd", "bash-completion")
    add_user(root)
    for name in ("etc/hosts", "etc/resolv.conf"):
        shutil.copyfile(f"/{name}", root.path / name)
    shutil.move(unpack_source(tmp_path_factory.mktemp("fresh")), root.path / "home/user/source")
    root.run("chown", "-R", "user:", "/home/user")
    options = {"cwd": "/home/user/source", "network": True, "timeout": 3600, "status": None}

    def type_in(command):
        done = root.run("runuser", "-u", "user", "--", "bash", "-c", command, **options)
        assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
        return done.stdout

    yield type_in
    shutil.rmtree(root.path)


def assert_tests_pass(printed):
    assert int(re.search(r"^(\d+) passed, 0 failed", printed, re.M)[1]) > 500


def test_the_readmes_test_command_passes_on_a_fresh_system(newcomer):
    assert_tests_pass(newcomer(readme_command("Test")))


def test_the_readmes_first_command_records_and_the_tests_still_pass(newcomer):
    assert re.search(r"page-faults.* mapping=heap", newcomer(readme_command("Install and record")))
    assert_tests_pass(newcomer(readme_command("Test")))


def test_the_rpms_build_and_their_programs_find_each_other(tmp_path):
    need_program("rpmbuild")
    make("rpm", f"O={tmp_path}")
    rpms = [next(tmp_path.glob(f"rpm/RPMS/*/{name}-[0-9]*.rpm")) for name in PACKAGES]
    for rpm in rpms:
        run("sh", "-c", 'rpm2cpio "$1" | cpio -id', "sh", rpm)
    (launcher,) = Path("usr").rglob("bin/trace-cmd")
    assert f"/{launcher.parent}" in next(Path("etc/profile.d").iterdir()).read_text()
    for command in ([launcher, "sample-filter"], ["usr/bin/trace-cmd-sample-filter"]):
        assert "--format" in run(*command, "export", "--help").stdout
    assert list(Path("usr").rglob("traceevent/plugins/plugin_sample_filter.so"))
