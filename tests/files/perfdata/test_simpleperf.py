"""A recording by Android's simpleperf, which writes perf's format in its own way."""

from support import script, shared


def test_tracing_data_inside_its_record_is_read():
    path = shared("cases/simpleperf-tracepoints/perf_with_tracepoint_event.data")
    samples = script("-i", path, kind="sample")
    switches = [each["fields"] for each in samples if each["event"] == "sched:sched_switch"]
    assert len(samples) == 45 and "sleep" in {fields["prev_comm"] for fields in switches}
