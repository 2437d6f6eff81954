#!/usr/bin/env python3
"""Runs work with known answers on this machine's own PMU, and prints a result for a bug report."""

import argparse
import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("SF_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()
DEVICES = Path("/sys/bus/event_source/devices")
REGION = 0x200000000000
IN_REGION = f"addr in {REGION:#x}..{REGION + (1 << 32):#x}"
LEAST_SAMPLES = 20
CALLS = 1000


class Absent(Exception):
    """This machine lacks what a check needs."""


class Wrong(Exception):
    """A result is not the known answer."""


def expect(holds, found):
    if not holds:
        raise Wrong(found)
    return found


def sf(*argv):
    command = [BUILD / "bin/trace-cmd-sample-filter", *map(str, argv)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    expect(not done.returncode, f"{argv[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout


def record(options, *command):
    """The samples and branches that are kept of `command`."""
    sf("record", *options, "--", *command)
    records = map(json.loads, sf("script", "--json").splitlines())
    return [each for each in records if each["kind"] in ("sample", "branch")]


def need(what, *patterns):
    if not any(any(DEVICES.glob(pattern)) for pattern in patterns):
        raise Absent(f"no {what}")


def loads(latency):
    """Intel samples only the loads that took longer than `latency`."""
    need("IBS or PEBS", "ibs_op", "*/events/mem-loads")
    event = "mem-loads" if (DEVICES / "ibs_op").exists() else f"mem-loads/ldlat={latency}/"
    return ["-F", 10000, "-e", event]


def share_of(records, is_right, least, words):
    expect(len(records) >= LEAST_SAMPLES, f"only {len(records)} samples")
    share = sum(map(is_right, records)) / len(records)
    return expect(share >= least, f"{share:.0%} of {len(records)} samples {words}")


def check_cycles(arguments):
    need("PMU of the cores", "cpu", "*/cpus")
    samples = record(["-e", "cycles:u"], arguments.workload, "spin")
    return share_of(samples, lambda each: each.get("sym") == "spin", 0.9, "in spin()")


def check_level(options, command, condition, levels, least):
    """The PMU, a filter in the kernel and the report must all find the loads at `levels`."""

    def is_right(each):
        return each.get("mem", {}).get("lvl") in levels

    samples = record([*options, "--filter", IN_REGION], *command)
    found = share_of(samples, is_right, least, f"have {condition}")
    right = list(filter(is_right, samples))
    rows = json.loads(sf("report", "--mem", "--json", "--filter", condition))["rows"]
    reported = sum(row["samples"] for row in rows)
    expect(reported == len(right), f"the report has {reported} of {len(right)} samples")
    kept = record([*options, "--filter", f"mem_op == load, {condition}, {IN_REGION}"], *command)
    expect(all(map(is_right, kept)), f"the filter kept samples without {condition}")
    expect(len(kept) >= len(right) / 10, f"the filter kept {len(kept)}, of about {len(right)}")
    return found, statistics.median(each.get("weight", 0) for each in right)


def check_hits(arguments):
    command = (arguments.workload, "chase", 8)
    return check_level(loads(3), command, "mem_lvl <= l1", {"l0", "l1"}, 0.9)[0]


def check_misses(arguments):
    command = (arguments.workload, "chase", arguments.megabytes * 1024)
    beyond = {"l3_miss", "l4", "any_cache", "msc", "ram", "pmem", "cxl", "io", "uncached"}
    found, latency = check_level(loads(30), command, "mem_lvl > l3", beyond, 0.5)
    return expect(latency >= 100, f"{found}, with a median latency of {latency:.0f} cycles")


def check_sharing(arguments):
    options = ["-d", "-e", "ibs_op//"] if (DEVICES / "ibs_op").exists() else loads(30)
    if len(os.sched_getaffinity(0)) < 2:
        raise Absent("only one CPU")
    record(options, arguments.workload, "share")
    lines = json.loads(sf("report", "--mem", "--json"))["contended"]
    expect(lines, "no line is contended")
    address, threads = lines[0]["cacheline"], lines[0]["threads"]
    found = f"the most contended line is {address}, with {threads} threads"
    return expect((int(address, 16), threads) == (REGION, 2), found)


def check_intel_pt(arguments):
    need("Intel PT", "intel_pt")
    options = ["-e", "intel_pt//u", "--itrace=be", "--filter", "sym == make_call"]
    calls = sum("s" in each["flags"] for each in record(options, arguments.workload, "calls"))
    return expect(calls == CALLS, f"{calls} of {CALLS} system calls")


CHECKS = {
    "cycles": check_cycles,
    "hits": check_hits,
    "misses": check_misses,
    "sharing": check_sharing,
    "intel-pt": check_intel_pt,
}


def describe_machine():
    keys = "model name|cpu family|model|stepping|microcode|CPU implementer|CPU part"
    facts = dict(re.findall(rf"^({keys})\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M))
    print(sf("--version").strip())
    print(f"Linux {platform.release()} on {platform.machine()}, as uid {os.geteuid()}")
    print(", ".join(f"{key} {value}" for key, value in facts.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", help=f"some of {', '.join(CHECKS)}; default: all")
    parser.add_argument("--workload", type=Path, default=BUILD / "tests/workloads/known")
    parser.add_argument("--megabytes", type=int, default=512, help="far more than the caches hold")
    arguments = parser.parse_args()
    arguments.workload = arguments.workload.resolve()
    for name in set(arguments.checks) - set(CHECKS):
        parser.error(f"no check '{name}'; there are {', '.join(CHECKS)}")
    describe_machine()
    failed = False
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name in arguments.checks or CHECKS:
            try:
                print(f"ok    {name}: {CHECKS[name](arguments)}")
            except Absent as reason:
                print(f"skip  {name}: {reason}")
            except Wrong as found:
                print(f"FAIL  {name}: {found}")
                failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main())
