"""pytest."""

import re
from collections.abc import Iterator

from passdown.evidence.runners.runner import NO_TESTS, Runner, Sighting, count, framed, lines
from passdown.model.checks import Tests

_OUTCOME = r"\d+ (?:subtests )?(?:passed|failed|skipped|deselected|xfailed|xpassed|errors?)"
_FIRST = rf"{_OUTCOME}|\d+ warnings?|no tests (?:ran|collected)|[\d/]+ tests? collected"
_SUMMARY = (
    rf"(?:{_FIRST})(?:(?:, | \()[\w ,()]{{1,200}})? in [\d.]+(?:s| seconds)(?: \([\w :,]+\))?"
)
_BANNER = r"= test session starts =+$"
_QUIET_PROGRESS = r"(?<!%\]\n)^(?:[.,sxXFERu-]+ *\[ *\d+%\]\n)+"


def _read(output: str) -> Iterator[Sighting]:
    yield from framed(lines(_BANNER, output), lines(rf"^=+ {_SUMMARY} =+$", output), _tests)
    progress = list(lines(_QUIET_PROGRESS, output))
    for run in framed(progress, lines(rf"^{_SUMMARY}$", output), _tests):
        # With `-q -s` there are only the tests' own words and a mark for each, then the summary.
        is_marked = output.endswith(tuple(f"{mark}\n" for mark in ".sx"), 0, run.start)
        lone = run.lone and not is_marked
        yield Sighting(run.tests, run.start, run.end, lone, run.lone and run.tests != NO_TESTS)
    for marks in progress:  # With `-qq` there is nothing else. A summary's run encloses these.
        if marks[0].endswith("[100%]\n"):
            passed, failed, skipped = (
                len(re.findall(kind, marks[0])) for kind in ("[.X]", "[FE]", "[sx]")
            )
            yield Sighting(Tests(passed, failed, skipped), *marks.span())


def _tests(summary: str) -> Tests:
    failed = count("failed|errors?|subtests failed", summary)
    return Tests(count("passed|xpassed", summary), failed, count("skipped|xfailed", summary))


PYTEST = Runner(
    name="pytest",
    signs=(" in ", "[100%]"),
    read=_read,
    tests=(r"test_[^/]*\.py", r"[^/]*_test\.py"),
    settings=(
        r"(?:conftest|noxfile|sitecustomize|usercustomize)\.py",
        r"\.?pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|\.coveragerc|[^/]*\.pth",
    ),
    expected=(r"[^/]*\.ambr",),
)
