#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1
"""Prints the evt and iflag events of an Intel PT Event Trace. An example of reading the JSON:

    trace-cmd sample-filter script -i perf.data --itrace=I --json | ./print-pt-events.py
"""

import json
import sys
from typing import Iterable, Iterator, Literal, TypedDict


class Evd(TypedDict):
    type: str
    payload: str


class Record(TypedDict, total=False):
    """The keys used here. One that a record lacks is left out; new ones may appear."""

    kind: str
    time: int  # nanoseconds
    cpu: int
    comm: str
    ip: str  # "0x...", since a JSON number cannot hold every address
    type: str
    vector: int
    evd: list[Evd]
    iflag: Literal[0, 1]
    via_branch: bool
    reason: str


def describe(record: Record) -> str | None:
    if record["kind"] == "evt":
        words = ["evt", record["type"]]
        if "vector" in record:
            words.append(f"vector={record['vector']}")
        words += [f"{evd['type']}={evd['payload']}" for evd in record.get("evd", [])]
        return " ".join(words)
    if record["kind"] == "iflag":
        how = "via branch" if record["via_branch"] else "non branch"
        return f"iflag {1 - record['iflag']}->{record['iflag']} {how}"
    if record["kind"] == "gap":  # events are missing here
        return f"gap {record['reason']}"
    return None


def lines(json_lines: Iterable[str]) -> Iterator[str]:
    for line in json_lines:
        record: Record = json.loads(line)
        if what := describe(record):
            seconds, nanoseconds = divmod(record.get("time", 0), 10**9)
            # A traced program chooses its own name, so let repr() escape it.
            who = f"{record.get('comm', '?')!r:18} [{record.get('cpu', '-')}]"
            yield f"{who} {seconds}.{nanoseconds:09} {record.get('ip', '-'):>18} {what}"


if __name__ == "__main__":
    for text in lines(sys.stdin):
        print(text)
