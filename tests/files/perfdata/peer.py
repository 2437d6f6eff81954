"""What perf itself reads in a perf.data, and the same view of our records."""

import re
from collections import Counter

from support import peer_perf, run, script, sf

# perf's name for a field, its bit in sample_type, and how perf script prints it, in perf's order.
FIELDS = [
    ("pid,tid", "TID", r"(?P<pid>-?\d+)/(?P<tid>-?\d+)"),
    ("cpu", "CPU", r"\[(?P<cpu>\d+)\]"),
    ("time", "TIME", r"(?P<time>\d+\.\d{9}):"),
    ("period", "IP", r"(?P<period>\d+)"),
    ("event", "IP", r"(?P<event>\S+):"),
    ("addr", "ADDR", r"(?P<addr>[0-9a-f]+)"),
    ("data_src", "DATA_SRC", r"(?P<data_src>[0-9a-f]+) \|.*BLK +\S+"),
    ("weight", "WEIGHT", r"(?P<weight>\d+)"),
    ("ip", "IP", r"(?P<ip>[0-9a-f]+)"),
    ("phys_addr", "PHYS_ADDR", r"(?P<phys_addr>[0-9a-f]+)"),
]
HEXADECIMAL = ("ip", "addr", "data_src", "phys_addr")


def perf(*argv, **options):
    return run(peer_perf(), *argv, **options)


def value_of(key, text):
    if key == "event":
        return text
    return int(text.replace(".", ""), 16 if key in HEXADECIMAL else 10)


def perf_samples(path):
    """Each sample, with the fields that all sampling events of the file have."""
    events = perf("report", "--header-only", "-f", "-i", path).stdout
    types = re.findall(r"name = (?!dummy|intel_pt).*? sample_type = ([A-Z_|]+)", events)
    fields = [field for field in FIELDS if all(field[1] in bits.split("|") for bits in types)]
    pattern = re.compile(r"\s*" + r"\s*".join(field[2] for field in fields) + r"\s*")
    names = ",".join(field[0] for field in fields)
    text = perf("script", "-f", "-i", path, "--ns", "-G", "--no-itrace", "-F", names).stdout
    matches = [pattern.fullmatch(line) or line for line in text.splitlines()]
    return [{key: value_of(key, got) for key, got in m.groupdict().items()} for m in matches]


def as_perf_has_it(record, keys):
    """perf prints 0 for an address that a sample lacks."""
    return {
        key: int(record.get(key, "0"), 16) if key in HEXADECIMAL else record[key] for key in keys
    }


def assert_same_samples(expected, *argv):
    records = script(*argv, kind="sample")
    assert expected and len(records) == len(expected)
    got = [as_perf_has_it(record, expected[0]) for record in records]
    assert Counter(map(str, got)) == Counter(map(str, expected))
    times = [record["time"] for record in records]
    assert times == sorted(times)


def assert_read_and_imported(expected, path):
    assert_same_samples(expected, "-i", path)
    sf("import", path, "-o", "imported.dat")
    assert_same_samples(expected, "-i", "imported.dat")
