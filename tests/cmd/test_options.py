"""Each verb's options: what --help shows, what the parser takes, and what the manual has."""

import re

import pytest
from support import ROOT, sf

VERBS = ["record", "script", "report", "import", "export", "check", "list", "recover"]
OPTION = r"(?<![\w-])--?[A-Za-z][\w-]*"
# An argument that the option takes, where "1" is none.
VALUES = {
    "-e": "cpu-clock",
    "--filter": "pid == 1",
    "--call-graph": "dwarf",
    "--color": "never",
    "--live": "mem",
    "--switch-output": "1h",
    "--trigger-after": "1s",
    "--symfs": "/",
    "--timeline": "1s",
    ("script", "-F"): "comm",
}
# These need tracefs, or an earlier --trace. Their own refusal shows that they were recognised.
REFUSED = {
    "--trace": ("cpu-clock:u", "--trace takes SYSTEM:EVENT"),
    "--trace-filter": ("1", "must follow the --trace"),
}


def shown(verb):
    """The options in the left column of --help, each with whether it has an argument."""
    spelling = rf"({OPTION})([ =](?:[A-Z][A-Z_:,\[\]]*(?<!,)|dwarf)(?![a-z]))?"
    found = []
    for line in sf(verb, "--help").stdout.splitlines():
        column = re.match(rf"  {spelling}(, {spelling})*", line)
        found += re.findall(spelling, column[0]) if column else []
    assert found
    return found


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_in_help_is_accepted(verb):
    usage = sf(verb, "--help").stdout
    for option, argument in shown(verb):
        if option in REFUSED:
            value, message = REFUSED[option]
            assert message in sf(verb, option, value, "-h", status=2).stderr
            continue
        value = VALUES.get((verb, option), VALUES.get(option, "1"))
        words = [option, value] if argument else [option]
        if argument.startswith("="):
            words = ["=".join(words)]
        # Options are taken in order, so -h is reached only if this one is accepted. The second
        # is for the -s of "-s, --sort KEYS", which takes the first as its argument.
        assert sf(verb, *words, "-h", "-h").stdout == usage, option


@pytest.mark.parametrize("verb", VERBS)
def test_every_option_in_help_is_in_the_man_page(verb):
    page = (ROOT / f"Documentation/trace-cmd-sample-filter-{verb}.1.txt").read_text()
    assert {option for option, _ in shown(verb)} - set(re.findall(OPTION, page)) == set()


@pytest.mark.parametrize(
    "words",
    [
        "record --dry --call-g fp",
        "record -PTNBv -z -z3 --compression-level --compression-level=3",
        "record --sample --no-b",  # ambiguous, but only among options that are ignored
        "report -n --stdio --itrace --input x",
        "script --inline --hide-call-graph",
    ],
)
def test_abbreviated_and_hidden_options_are_accepted(words):
    assert sf(*words.split(), "-h").stdout.startswith("usage: ")


@pytest.mark.parametrize(
    "words, message",
    [
        ("script -i", "-i needs a value; see --help"),
        ("script -x", "unknown option -x; see --help"),
        ("script --json=1", "--json takes no value; see --help"),
        ("report --chidren", "unknown option --chidren; did you mean --children?"),
        ("list --frobnicate", "unknown option --frobnicate; see --help"),
        ("record --dry-run -u a --uid b", "-u is given twice; use -a with"),
        ("record --dry-run --count x", "-c needs a whole number above 0, not 'x'"),
        ("record --dry-run -S", "perf's -S (--snapshot) is not supported; use --overwrite"),
        ("record --dry-run --clockid=raw", "perf's --clockid is not supported; the clock is"),
    ],
)
def test_a_bad_option_is_a_usage_error(words, message):
    assert sf(*words.split(), status=2).stderr.startswith(f"error: {message}")


def test_only_record_stops_at_the_first_operand():
    assert sf("list", "fields", "-h").stdout.startswith("usage: ")
    assert "usage: " not in sf("record", "--dry-run", "-e", "cpu-clock", "true", "-h").stdout


@pytest.mark.parametrize(
    "words, message",
    [
        (["--json", "-xy"], "unknown option -x"),
        (["--json=1"], "--json takes no value"),
        (["--hide-call-graph=1"], "--hide-call-graph takes no value"),
    ],
)
def test_the_option_at_fault_is_the_one_named(words, message):
    assert message in sf("script", *words, status=2).stderr
