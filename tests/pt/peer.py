"""What perf makes of a trace, and our records in the same form."""

import re

from support import peer_perf, run

WORDS = {"call": "bc", "return": "br", "jcc": "bo", "jmp": "b", "int": "bci", "iret": "bri"}
WORDS |= {"syscall": "bcs", "sysret": "brs", "async": "by", "hw int": "bcyi", "tx abrt": "bA"}
WORDS |= {"tr strt": "bB", "tr end": "bE"}
BRANCH = re.compile(
    r"(\d+)\.(\d{9}):[ 1]+branches\S* +(.*?) +([0-9a-f]+) [^=\n]*=> +([0-9a-f]+)", re.M
)


def letters(text):
    """perf's words for flags, as its letters in alphabetical order."""
    found = set()
    for word in sorted(WORDS, key=len, reverse=True):
        if word in text:
            found |= set(WORDS[word])
            text = text.replace(word, "")
    return "".join(sorted(found | set(text) - set("() ")))


def perf_script(path, *options):
    return run(peer_perf(), "script", "-i", path, "--ns", *options).stdout


def perf_branches_in(text):
    return [
        (int(seconds + nanoseconds), int(ip, 16), int(addr, 16), letters(flags))
        for seconds, nanoseconds, flags, ip, addr in BRANCH.findall(text)
    ]


def perf_branches(path, *options):
    return perf_branches_in(perf_script(path, "-F+flags", *options))


def branches_in(records):
    return [
        (each["time"], int(each["ip"], 16), int(each["addr"], 16), "".join(sorted(each["flags"])))
        for each in records
        if each["kind"] == "branch"
    ]


def packets_in(dump):
    return re.findall(r"^\.  [0-9a-f]{8}: .*$", dump, re.M)
