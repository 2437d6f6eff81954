"""Running make and bash's completion from a test."""

import os

from support import ROOT, run

COMPLETE = """
. /usr/share/bash-completion/bash_completion
COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=($1) COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_completion_loader "${COMP_WORDS[0]}"
function=$(complete -p "${COMP_WORDS[0]}" | sed 's/.*-F //; s/ .*//')
"$function" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def complete(runner, line, **options):
    """What Tab offers at the end of `line`."""
    return set(runner("bash", "-c", COMPLETE, "bash", line, **options).stdout.split())


def make(*argv, directory=ROOT, runner=run, **options):
    """Runs a make that takes nothing from the one that runs the tests."""
    unset = [f"-u{name}" for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "O")]
    command = ("env", *unset, "make", "-s", f"-j{os.cpu_count()}", "-C", directory, *argv)
    return runner(*command, timeout=7200, **options)
