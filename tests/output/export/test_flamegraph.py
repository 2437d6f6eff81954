"""The flame graph, as Chromium shows it."""

from pathlib import Path

import pytest
from output.export.browser import chromium
from output.report import forge
from output.report.forge import Recording
from support import sf


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, *argv):
        sf("export", "--format", "flamegraph", "-o", "flame.html", *argv)
        self.driver.get(Path("flame.html").resolve().as_uri())

    def find(self, selector, text=None):
        found = self.driver.find_elements("css selector", selector)
        return [item for item in found if text in (None, item.get_attribute("textContent"))]

    def text(self, selector):
        return self.find(selector)[0].get_attribute("textContent")

    def click(self, selector, text=None):
        self.find(selector, text)[0].click()

    def search(self, text):
        self.find("#search")[0].clear()
        self.find("#search")[0].send_keys(text)
        return self.text("#matched")

    def hover(self, name):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).move_to_element(self.find(".frame", name)[0]).perform()
        return [line.text for line in self.find("#tip p")]

    def frames(self, selector=".frame"):
        """(name, left, width) of what is drawn, in percent of the graph, from the root on."""
        script = """
            const graph = document.getElementById("graph").getBoundingClientRect();
            const percent = (pixels) => Math.round(100 * pixels / graph.width);
            return [...document.querySelectorAll(arguments[0])].map((frame) => {
                const box = frame.getBoundingClientRect();
                return [frame.textContent, percent(box.left - graph.left), percent(box.width)];
            });"""
        return [tuple(frame) for frame in self.driver.execute_script(script, selector)]


@pytest.fixture(scope="module")
def driver():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(driver):
    yield Page(driver)
    # The page's policy forbids loading anything, so an attempt would show here too.
    assert driver.get_log("browser") == []


def test_width_follows_period(page):
    page.open("-i", forge.service())
    page.click("#views button", "cycles")
    assert page.frames() == [
        ("cycles", 0, 100),
        ("app", 0, 100),
        ("main", 0, 100),
        ("parse", 0, 30),
        ("render", 30, 70),
        ("scan", 0, 30),
    ]
    about = page.text("#about")
    assert "cycles: 1,000 cycles" in about and "kept 4 of 20 samples" in about
    assert "filter: pid == 10" in about
    assert page.hover("parse") == ["parse", "/bin/app", "300 cycles, 30.00% of cycles", "3 samples"]


def test_on_and_off_cpu_stand_side_by_side_at_one_scale(page):
    page.open("-i", forge.service())
    views = [button.text for button in page.find("#views button")]
    assert views == ["on- and off-CPU", "cpu-clock", "cycles", "offcpu"]
    assert page.frames()[:2] == [
        ("cpu-clock (on-CPU time)", 0, 20),
        ("offcpu (off-CPU time)", 20, 80),
    ]
    assert page.hover("take_lock")[2:] == ["30.00 ms, 75.00% of offcpu", "1 wait"]
    page.click("#views button", "offcpu")
    assert {("save", 0, 25), ("take_lock", 25, 75)} < set(page.frames())


def test_different_units_get_half_each(page):
    page.open("-i", forge.service(), "--filter", 'event != "cpu-clock"')
    assert [width for _, _, width in page.frames()[:2]] == [50, 50]
    assert "each half has a scale of its own" in page.text("#about")


def test_zoom(page):
    page.open("-i", forge.service(), "--filter", 'event == "cpu-clock"')
    whole = page.frames()
    page.click(".frame", "render")
    assert page.frames(".frame:not(.above)") == [("render", 0, 100), ("scan", 0, 25)]
    page.click(".frame", "main")
    assert ("render", 60, 40) in page.frames()
    page.click("#reset")
    assert page.frames() == whole
    page.click(".frame", "parse")
    page.find("body")[0].send_keys("\ue00c")  # Escape
    assert page.frames() == whole


def test_zoom_shows_what_was_too_narrow(page):
    recording = Recording()
    event = recording.samples("cycles")
    for stack, period in [("big", 100000), ("small", 10000), ("small;tiny", 10)]:
        recording.add(event, stack, period=period)
    page.open("-i", recording.write())
    assert len(page.frames()) == 4
    assert page.search("tiny") == "Matched 0.01% of cycles"
    page.click(".frame", "small")
    assert len(page.find(".match")) == 1


def test_search_counts_each_stack_once(page):
    page.open("-i", forge.service())
    assert page.search("SCAN") == "Matched 70.00% of cpu-clock, 0.00% of offcpu"
    assert [name for name, *_ in page.frames(".match")] == ["scan", ""]
    assert page.search("^(parse|scan|save)$") == "Matched 70.00% of cpu-clock, 25.00% of offcpu"
    assert page.search("(") == "Matched 0.00% of cpu-clock, 0.00% of offcpu"


def test_bottom_up_joins_a_functions_callers(page):
    page.open("-i", forge.service(), "--filter", 'event == "cpu-clock"')
    page.click("#invert")
    assert page.frames()[1:5] == [
        ("scan", 0, 70),
        ("render", 70, 30),
        ("parse", 0, 60),
        ("render", 60, 10),
    ]


def test_hostile_names_stay_text(page):
    Path(forge.hostile()).rename("<i>.dat")
    page.open("-i", "<i>.dat")
    assert page.hover(forge.HOSTILE_SHOWN)[0] == forge.HOSTILE_SHOWN
    assert page.find(".frame", forge.HOSTILE_COMM_SHOWN)
    assert forge.HOSTILE_SHOWN in page.text("#about") and "<i>.dat" in page.text("#about")
    page.click("#views button", forge.HOSTILE_SHOWN)
    assert not page.find("img, #graph b, #about i") and len(page.find("script")) == 2
    assert forge.is_inert(Path("flame.html").read_text().replace("\t", ""))


def test_no_samples(page):
    page.open("-i", forge.service(), "--filter", "pid == 99")
    assert page.text("#details") == "There are no samples."
