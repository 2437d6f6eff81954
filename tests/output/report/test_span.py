"""report --span, against the records that script prints."""

import json
import math

import pytest
from probe.programs import SERVE, SPANS
from recordings import KNOWN_FAULTS
from support import need_root, script, sf

MS = 1000000


def report(*argv):
    return json.loads(sf("report", "--span", "--json", *argv).stdout)


@pytest.fixture
def durations():
    need_root()
    sf("record", "--span", f"{SERVE}:answer", SERVE, 1234, 1)
    return sorted(span["duration"] for span in script(kind="span"))


def percentiles(durations):
    ranks = {"p50": 50, "p90": 90, "p99": 99, "max": 100}
    return {name: durations[math.ceil(len(durations) * n / 100) - 1] for name, n in ranks.items()}


def test_the_figures_of_kept_spans_are_exact(durations):
    found = report()
    expected = {"samples": 1234, "duration": sum(durations), **percentiles(durations)}
    assert {key: found["rows"][0][key] for key in expected} == expected
    assert [span["duration"] for span in found["slowest"]] == durations[:-11:-1]
    assert all(span["retval"] == 2 * span["args"][0] for span in found["slowest"])
    for row in found["histogram"]:
        assert row["samples"] == row["kept"] == sum(row["from"] <= d < row["to"] for d in durations)


@pytest.mark.parametrize("kept", [0, 1, 600])
def test_dropped_spans_stay_in_the_percentiles_and_the_histogram(durations, kept):
    whole = report()
    sf("import", "trace.dat", "-o", "few.dat", "--filter", f"arg0 < {kept}")
    found = report("-i", "few.dat")
    row = found["rows"][0]
    assert (row["samples"], row["kept"], row["duration"]) == (1234, kept, sum(durations))
    for name, duration in percentiles(durations).items():
        assert row[name] == pytest.approx(duration, rel=0.032)
    assert [r["samples"] for r in found["histogram"]] == [r["samples"] for r in whole["histogram"]]


def test_a_cause_is_what_the_slow_spans_do_more():
    """Every call of outer() has the same faults, and one of the three sleeps."""
    need_root()
    spans = ("--span", f"{SPANS}:outer", "-e", f"span:{SPANS}:inner")
    sf("record", "-g", *KNOWN_FAULTS, "-e", "offcpu", *spans, SPANS, "nest")
    causes = [cause for cause in report()["causes"] if cause["event"].endswith(":outer")]
    assert (causes[0]["sym"], causes[0]["source"], causes[0]["others"]) == ("doze", "offcpu", 0)
    assert causes[0]["excess"] > 190 * MS and causes[0]["percent"] > 50
    assert "page-faults" not in {cause["source"] for cause in causes}


def test_a_span_holds_the_records_of_the_spans_inside_it():
    need_root()
    outer = ("--span", f"{SPANS}:outer", "--filter", "arg0 == 2")
    sf("record", *KNOWN_FAULTS, *outer, "-e", f"span:{SPANS}:inner", SPANS, "nest")
    causes = [cause for cause in report()["causes"] if cause["event"].endswith(":outer")]
    assert [(cause["sym"], cause["excess"]) for cause in causes] == [("inner", 2), ("outer", 1)]
    assert "record with -e offcpu" in sf("report", "--span").stdout


def test_a_recording_without_spans_is_refused():
    need_root()
    sf("record", "-e", "page-faults", "true")
    assert "record with --span" in sf("report", "--span", status=1).stderr
