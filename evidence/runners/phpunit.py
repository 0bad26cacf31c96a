"""PHPUnit. It names the tests that passed only with `--teamcity`."""

import re
from collections.abc import Iterator

from passdown.evidence.runners.runner import (
    Call,
    Case,
    Runner,
    Sighting,
    Verdict,
    count,
    found,
    framed,
    labelled,
    lines,
)
from passdown.model.checks import Tests

_OPENING = r"^PHPUnit \d\S* .*by Sebastian Bergmann"
_SUMMARY = r"^(?:OK \(\d+ tests?, \d+ assertions?\)|Tests: \d+, Assertions: .*|No tests executed!)"
_EVENT = r"^##teamcity\[test(?:Started .*\.php::\\(.+?)' flowId=|(Failed|Ignored) )"
_VERDICTS: dict[str, Verdict] = {"Failed": "failed", "Ignored": "skipped"}
_LISTS = r"^(?:There (?:was|were) \d+ (.+):$|\d+\) ([\w\\]+::.+))"


def _read(output: str) -> Iterator[Sighting]:
    return framed(lines(_OPENING, output), lines(_SUMMARY, output), _tests)


def _tests(summary: str) -> Tests:
    total = count("tests?", summary) + labelled("Tests", summary)
    failed, skipped = labelled("Errors|Failures", summary), labelled("Skipped|Incomplete", summary)
    return Tests(max(total - failed - skipped, 0), failed, skipped)


def _cases(output: str) -> Iterator[Case]:
    verdicts: dict[str, Verdict] = {}
    name = None
    for event in lines(_EVENT, output):
        name = event[1] or name
        if name:
            verdicts[name] = _VERDICTS.get(event[2], "passed")
    return iter(verdicts.items()) if verdicts else _failures(output)


def _failures(output: str) -> Iterator[Case]:
    heading = ""
    for line in lines(_LISTS, output):
        heading = line[1] or heading
        if line[2] and heading.startswith(("error", "failure")):
            # The values of a data set follow its number or its name.
            yield re.sub(r'( with data set (?:#\d+|"[^"]*")) \(.*', r"\1", line[2]), "failed"


def _focus(call: Call) -> list[str]:
    return [*call.arguments, "--teamcity"]


PHPUNIT = Runner(
    name="phpunit",
    signs=("PHPUnit", ", Assertions: ", " assertion"),
    read=_read,
    cases=_cases,
    program=r"(?:php (?:\S*/)?)?phpunit(?:\.phar)?",
    focus=_focus,
    unloaded=found(r"^(?:(?:PHP )?(?:Fatal|Parse) error|Location): .*/(\w+Test\.php)\b"),
    tests=(r"[^/]*Test\.php",),
    settings=(r"phpunit(?:\.dist)?\.xml(?:\.dist)?",),
)
