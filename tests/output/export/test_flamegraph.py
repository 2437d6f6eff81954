"""The flame graph, as Chromium shows it."""

import random
import shlex
from pathlib import Path

import pytest
from output.export.browser import chromium
from output.report import forge
from output.report.forge import Recording
from output.report.test_culprits import server  # noqa: F401
from output.report.test_diff import forged
from output.report.test_timeline import planted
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


def test_dragging_over_the_strip_narrows_the_graph_as_the_filter_that_it_shows(page):
    from selenium.webdriver import ActionChains

    page.open("-i", planted())
    whole, strip = page.frames(), page.find("#strip")[0]
    tenth = strip.size["width"] // 10
    drag = ActionChains(page.driver).move_to_element_with_offset(strip, -tenth, 0).click_and_hold()
    drag.move_by_offset(tenth // 2, 0).release().perform()
    narrowed, total, option = page.frames(), page.text("#about b"), shlex.split(page.text("#range"))
    assert dict((name, width) for name, _, width in narrowed)["storm"] > 80
    page.click("#whole")
    assert page.frames() == whole and not page.text("#range")
    page.open(*option)
    assert (page.frames(), page.text("#about b")) == (narrowed, total)


def test_a_comparison_shows_what_vanished_and_colours_by_change(page):
    forged("base.dat", {"main;gone": [50], "main;same": [25]})
    page.open(
        "-i", forged("trace.dat", {"main;fresh": [25], "main;same": [25]}), "--diff", "base.dat"
    )
    assert page.frames()[3:] == [("fresh", 0, 25), ("gone", 25, 50), ("same", 75, 25)]
    assert page.hover("gone")[-1] == "base: 50 cycles; -50 cycles (gone)"
    shade = (
        "const [r, g, b] = arguments[0].style.background.match(/\\d+/g); return Math.sign(r - b)"
    )
    names = ("gone", "same", "fresh")
    assert [page.driver.execute_script(shade, *page.find(".frame", n)) for n in names] == [-1, 0, 1]


def test_wakers_stand_on_their_waits(page):
    page.open("-i", forge.service(), "--filter", "event == offcpu")
    assert not page.find(".frame", "woken by boss")
    page.click("#wakers")
    assert {("futex_wait", 25, 75), ("woken by boss", 25, 75)} < set(page.frames())


def test_idle_threads_and_the_scheduler_are_left_out(page, server):  # noqa: F811
    page.open()
    assert not page.find(".frame", "pool") and not page.find(".frame", "schedule")
    assert page.find(".frame", "pipe_read") and "2 threads never ran" in page.text("#about")
    page.open("--idle")
    assert page.find(".frame", "pool")


@pytest.mark.unsanitized
def test_a_large_page_joins_thin_branches_and_keeps_every_total(page):
    chance, recording = random.Random(1), Recording()
    event = recording.samples("cycles")
    for number in range(24000):
        tail = [f"{chance.getrandbits(64):x}" * 12 for _ in range(2)]
        recording.add(event, ["main", "left" if number % 4 else "right", *tail], period=1)
    page.open("-i", recording.write())
    assert Path("flame.html").stat().st_size < 10_000_000
    assert "cycles: 24,000 events" in page.text("#about") and "branches under 1/" in page.text(
        "#about"
    )
    assert {("left", 0, 75), ("right", 75, 25), ("[thin branches]", 75, 25)} < set(page.frames())
