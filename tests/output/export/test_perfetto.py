"""The timeline, as the trace engine of Chromium's Performance panel reads it."""

import json
from collections import Counter
from pathlib import Path

import pytest
from output.export.browser import chromium
from output.report import forge
from output.report.forge import MS, Recording, perf_record
from support import rows, sf, workload

# Gives each thread with the tree of slices that the engine built.
READ = """
    const [text, done] = arguments;
    const tree = (nodes) =>
        [...nodes].map((node) => ({ ...node.entry, children: tree(node.children) }));
    import("./models/trace/trace.js").then(async (engine) => {
        const model = engine.TraceModel.Model.createWithAllHandlers();
        await model.parse(JSON.parse(text).traceEvents);
        const parsed = model.parsedTrace(0);
        return [...(parsed.data ?? parsed).Renderer.processes].flatMap(([pid, { threads }]) =>
            [...threads].map(([tid, { name, tree: found }]) =>
                ({ pid, tid, name, slices: tree(found?.roots ?? []) })));
    }).then((threads) => done(JSON.stringify(threads)), (error) => done(error.stack));
"""


@pytest.fixture(scope="module")
def read():
    def export_and_read(*argv):
        sf("export", "--format", "perfetto", "-o", "trace.json", *argv)
        answer = driver.execute_async_script(READ, Path("trace.json").read_text())
        assert answer.startswith("["), answer
        return {thread["name"]: thread for thread in json.loads(answer)}

    with chromium() as driver:
        driver.get("devtools://devtools/bundled/trace_app.html")
        yield export_and_read


def events(phase):
    found = json.loads(Path("trace.json").read_text())["traceEvents"]
    return [event for event in found if event["ph"] == phase]


def shape(slices):
    return [(one["name"], round(one["dur"]), shape(one["children"])) for one in slices]


def test_samples_of_time_make_a_flame_chart(read):
    chart = read("-i", forge.service())["app 10: cpu-clock (ns)"]
    parse = ("parse", 6000, [("scan", 6000, [])])
    render = ("render", 4000, [("scan", 1000, [])])
    assert shape(chart["slices"]) == [("main", 10000, [parse, render])]
    assert (chart["pid"], chart["slices"][0]["ts"]) == (10, 1_000_000)


def test_jitter_joins_and_a_pause_parts(read):
    recording = Recording()
    event = recording.samples("cpu-clock", "ns")
    for after in [MS, MS + 9000, MS - 20000, 5 * MS]:
        recording.add(event, "main", after=after, period=MS)
    chart = read("-i", recording.write())["app 10: cpu-clock (ns)"]
    assert shape(chart["slices"]) == [("main", 3000, []), ("main", 1000, [])]


def test_waits_are_slices_on_their_thread(read):
    thread = read("-i", forge.service())["app"]
    waits = [one for one in thread["slices"] if one["cat"] == "offcpu"]
    assert (thread["pid"], thread["tid"]) == (10, 10)
    assert shape(waits) == [("take_lock", 30000, [])] + [
        ("save", n, []) for n in (2000, 3000, 5000)
    ]
    assert waits[0]["ts"] == 1_017_000
    lock = {"state": "S", "waker": "boss 7/7", "stack": "schedule\nfutex_wait\ntake_lock\nmain"}
    assert waits[0]["args"].items() > lock.items()
    assert (waits[1]["args"]["waker"], waits[3]["args"]["cut"]) == ("<interrupt>", "end")


def test_other_samples_have_their_period_and_add_to_a_counter(read):
    marks = [one for one in read("-i", forge.service())["app"]["slices"] if one["cat"] == "cycles"]
    assert [(one["name"], one["args"]["period"], one["args"]["unit"]) for one in marks] == [
        *[("scan", 100, "cycles")] * 3,
        ("render", 700, "cycles"),
    ]
    assert [one["args"] for one in events("C")] == [{"cycles": n} for n in (100, 200, 300, 1000)]
    notes = {one["name"]: one["args"] for one in events("I") if one["s"] == "g"}
    assert notes["lost"] == {"count": 4}
    assert (
        notes["cycles: kept 4 of 20 samples (20.00%), 12 filtered, 4 lost"]["filter"] == "pid == 10"
    )


def test_inputs_never_share_a_track(read):
    threads = read("-i", forge.service("a.dat"), "-i", forge.service("b.dat"))
    assert threads["app"]["pid"] != threads["app 10"]["pid"]
    assert shape(threads["app"]["slices"][4:]) == shape(threads["app 10"]["slices"][4:])
    names = {one["args"]["name"] for one in events("M") if one["name"] == "process_name"}
    assert names == {"app 10 in a.dat", "app 10 in b.dat"}


def test_hostile_names_stay_text(read):
    threads = read("-i", forge.hostile())
    wait = threads[forge.HOSTILE_COMM_SHOWN]["slices"][-1]
    assert wait["name"] == forge.HOSTILE_SHOWN
    assert forge.is_inert(Path("trace.json").read_text())


def self_times(slices):
    times = Counter()
    for one in slices:
        times[one["name"]] += one["dur"] - sum(child["dur"] for child in one["children"])
        times.update(self_times(one["children"]))
    return times


def test_a_real_charts_self_times_are_the_reports(read):
    data = perf_record("-e", "cpu-clock", "-F", 3000, "-g", workload("calls"), "tree", 4000)
    (chart,) = (thread for name, thread in read("-i", data).items() if name and "(ns)" in name)
    times = self_times(chart["slices"])
    named = [row for row in rows("-i", data, "--sort", "sym") if "sym" in row]
    assert len(named) > 3
    for row in named:
        assert times[row["sym"]] * 1000 == pytest.approx(row["period"], rel=1e-3), row


def test_a_tracepoint_has_its_fields(read):
    data = perf_record("-e", "syscalls:sys_enter_write", "sh", "-c", "echo abc")
    (write,) = read("-i", data)["sh"]["slices"]
    assert write["name"] == "syscalls:sys_enter_write"
    assert (write["args"]["fields.fd"], write["args"]["fields.count"]) == ("1", "4")
