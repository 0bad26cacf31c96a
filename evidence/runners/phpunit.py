"""PHPUnit. Its usual output names only the tests that failed."""

import re
from collections.abc import Iterator

from passdown.evidence.runners.runner import (
    Case,
    Runner,
    Sighting,
    count,
    framed,
    labelled,
    lines,
)
from passdown.model.checks import Tests

_OPENING = r"^PHPUnit \d\S* .*by Sebastian Bergmann"
_SUMMARY = r"^(?:OK \(\d+ tests?, \d+ assertions?\)|Tests: \d+, Assertions: .*|No tests executed!)"
_LISTS = r"^(?:There (?:was|were) \d+ (.+):$|\d+\) ([\w\\]+::.+))"


def _read(output: str) -> Iterator[Sighting]:
    return framed(lines(_OPENING, output), lines(_SUMMARY, output), _tests)


def _tests(summary: str) -> Tests:
    total = count("tests?", summary) + labelled("Tests", summary)
    failed, skipped = labelled("Errors|Failures", summary), labelled("Skipped|Incomplete", summary)
    return Tests(max(total - failed - skipped, 0), failed, skipped)


def _cases(output: str) -> Iterator[Case]:
    heading = ""
    for line in lines(_LISTS, output):
        heading = line[1] or heading
        if line[2] and heading.startswith(("error", "failure")):
            # The values of a data set follow its number or its name.
            yield re.sub(r'( with data set (?:#\d+|"[^"]*")) \(.*', r"\1", line[2]), "failed"


def _unloaded(output: str) -> Iterator[str]:
    """The path of an error is absolute, so only the file's name is given."""
    pattern = r"^(?:(?:PHP )?(?:Fatal|Parse) error|Location): .*/(\w+Test\.php)\b"
    return (line[1] for line in lines(pattern, output))


PHPUNIT = Runner(
    name="phpunit",
    signs=("PHPUnit", ", Assertions: ", " assertion"),
    read=_read,
    cases=_cases,
    unloaded=_unloaded,
    tests=(r"[^/]*Test\.php",),
    settings=(r"phpunit(?:\.dist)?\.xml(?:\.dist)?",),
)
