"""Gives each test a directory of its own, collects the C unit tests, and prints the totals."""

import os
import re
import signal

import pytest
from support import BUILD, ROOT, run

pytest_plugins = ["guest.fixtures"]
TEST_SECONDS = 900
# Only the tests that start a server of their own may ask one.
os.environ.pop("DEBUGINFOD_URLS", None)


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def time_limit(request):
    """A test that hangs fails, and the rest still run."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"took more than {TEST_SECONDS} s"))
    signal.alarm(0 if request.node.get_closest_marker("slow") else TEST_SECONDS)
    yield
    signal.alarm(0)


class UnitTest(pytest.Item):
    def runtest(self):
        program = BUILD / self.path.relative_to(ROOT).with_suffix("")
        done = run(program, self.name, status=None, cwd=ROOT, errors="replace")
        output = done.stdout + done.stderr
        reason = re.search(r"skip reason: (.*)", output)
        if reason and not done.returncode:
            pytest.skip(reason[1])
        if done.returncode or f"[       OK ] {self.name}" not in output:
            pytest.fail(output, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


class UnitFile(pytest.File):
    def collect(self):
        for name in re.findall(r"cmocka_unit_test\w*\(\s*(\w+)", self.path.read_text()):
            yield UnitTest.from_parent(self, name=name)


def pytest_collect_file(file_path, parent):
    if file_path.match("test-*.c"):
        return UnitFile.from_parent(parent, path=file_path)
    return None


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, broken, skipped = (
            len(reporter.stats.get(outcome, ()))
            for outcome in ("passed", "failed", "error", "skipped")
        )
        print(f"{passed} passed, {failed + broken} failed, {skipped} skipped")
