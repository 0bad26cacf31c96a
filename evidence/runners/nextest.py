"""`cargo nextest run`. Cargo's runner knows its files, and reads what failed to compile."""

import re
from collections.abc import Iterator

from passdown.evidence.runners.runner import (
    Call,
    Case,
    Runner,
    Sighting,
    Verdict,
    count,
    framed,
    lines,
)
from passdown.model.checks import Tests

_OPENING = r"^ +Starting \d+ tests? across \d+ binar"
_SUMMARY = r"^ +Summary \[[ \d.]+s\] [\d/]+ tests? run: .*"
_CASE = r"^ *(?:TRY \d+ )?([A-Z][A-Z+-]+)(?: \d+/\d+)? \[[ \d.s]+\] (?:\([^()\n]*\) )?(\S+) (.+)"
_VERDICTS: dict[str, Verdict] = {
    "PASS": "passed",
    "LEAK": "passed",
    "FLAKY": "passed",
    "TIMEOUT-PASS": "passed",
    "SKIP": "skipped",
}


def _read(output: str) -> Iterator[Sighting]:
    return framed(lines(_OPENING, output), lines(_SUMMARY, output), _tests)


def _tests(summary: str) -> Tests:
    failed = count("failed|exec failed|timed out", summary)
    return Tests(count("passed", summary), failed, count("skipped", summary))


def _cases(output: str) -> Iterator[Case]:
    """A failure has many labels, such as a signal's name. Of several tries, the last counts."""
    verdicts = {
        f"{line[2]}::{line[3]}": _VERDICTS.get(line[1], "failed")
        for line in lines(_CASE, output)
        if line[1] not in ("START", "RETRY", "DELAY", "SLOW", "SETUP")
    }
    yield from verdicts.items()


def _focus(call: Call) -> list[str]:
    if any(word == "--" or re.search("fail|status-level", word) for word in call.arguments):
        return call.arguments  # nextest refuses an option that is given twice.
    return [*call.arguments, "--no-fail-fast", "--status-level", "skip"]


NEXTEST = Runner(
    name="nextest",
    signs=(" Summary [",),
    read=_read,
    cases=_cases,
    program=r"cargo(?: \+\S+)? nextest (?:run|r)",
    focus=_focus,
)
