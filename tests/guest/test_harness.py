"""What the other tests rely on a box for."""

from pathlib import Path

import pytest
from guest.fixtures import guests
from support import sf


def test_arguments_output_and_status_pass_unchanged(box):
    words = ["a b", "it's", "$HOME", "", "é\n"]
    assert box.run("printf", "[%s]", *words).stdout == "".join(f"[{word}]" for word in words)
    done = box.sh("cat; id -u >&2; exit 7", input="typed", status=7)
    assert (done.stdout, done.stderr) == ("typed", "0\n")
    with pytest.raises(AssertionError):
        box.run("false")


def test_files_cross_both_ways(box):
    for text in ("first", "the second"):
        Path("in").write_text(text)
        box.sh("tr a-z A-Z <in >new && mv new out")
        assert Path("out").read_text() == text.upper()


def test_the_product_is_the_one_just_built(box):
    assert box.sf("--version").stdout == sf("--version").stdout


def test_a_guest_runs_the_kernel_that_was_asked_for(guest):
    assert guest.run("uname", "-r").stdout.strip() == guest.release
    assert guest.kernel.name == "newest" or guest.release.startswith(f"{guest.kernel.name}.")
    assert guest.run("nproc").stdout == "2\n"
    assert guest.run("ls", "/sys/class/net").stdout == "lo\n"


def test_a_guest_has_the_usual_mounts_and_tools(guest):
    guest.sh(
        """set -e
        mkdir /sys/fs/cgroup/probe /tmp/small
        rmdir /sys/fs/cgroup/probe
        taskset -c 1 unshare -Upf setpriv --no-new-privs true
        mount -t tmpfs -o size=4k tmpfs /tmp/small"""
    )
    full = guest.sh("head -c 8192 /dev/zero >/tmp/small/file", status=1)
    guest.sh("umount /tmp/small && rmdir /tmp/small")
    assert "No space left" in full.stderr
    assert "Read-only" in guest.run("touch", "/etc/probe", status=1).stderr


def test_a_module_gets_its_parameters(guest):
    guest.load_module(Path(__file__).with_name("echo.c"), value=42)
    assert guest.run("cat", "/sys/module/echo/parameters/value").stdout == "42\n"


@guests("6.1")
def test_a_warning_of_the_kernel_fails_the_test(guest):
    with pytest.raises(pytest.fail.Exception, match="(?s)logged a warning.*a negative value"):
        guest.load_module(Path(__file__).with_name("echo.c"), value=-1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "script, seconds, reason",
    [("echo c >/proc/sysrq-trigger", 300, "died"), ("sleep 1000", 1, "gave no answer")],
)
def test_a_lost_guest_fails_one_command_and_boots_again(guest, script, seconds, reason):
    with pytest.raises(pytest.fail.Exception, match=reason):
        guest.sh(script, timeout=seconds)
    assert guest.run("echo", "back").stdout == "back\n"
