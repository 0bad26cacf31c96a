"""Maven's Surefire and Failsafe. They name only the tests that failed."""

from collections.abc import Iterator

from passdown.evidence.runners.runner import (
    Case,
    Runner,
    Sighting,
    announced,
    framed,
    labelled,
    lines,
)
from passdown.model.checks import Tests

_LEVEL = r"^(?:\[[A-Z]+\] )?"
# The line for a single class goes on with its time.
_SUMMARY = _LEVEL + r"Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$"
_NOTHING = _LEVEL + r"(?:No tests to run|Tests are skipped)\.$"
_FAILURE = _LEVEL + r"(?!Tests run: )(\S.*?) (?:--)? Time elapsed: .*<<< (?:FAILURE|ERROR)!$"


def _read(output: str) -> Iterator[Sighting]:
    yield from framed(lines(_LEVEL + " T E S T S$", output), lines(_SUMMARY, output), _tests)
    yield from announced(_NOTHING, output)


def _tests(summary: str) -> Tests:
    failed, skipped = labelled("Failures|Errors", summary), labelled("Skipped", summary)
    return Tests(max(labelled("Tests run", summary) - failed - skipped, 0), failed, skipped)


def _cases(output: str) -> Iterator[Case]:
    return ((line[1], "failed") for line in lines(_FAILURE, output))


def _unloaded(output: str) -> Iterator[str]:
    """The path of an error is absolute, so it is given from its module's `src`."""
    pattern = r"^\[ERROR\] .*/(src/\S+\.(?:java|kt)): ?[\[(]\d+,"
    return (line[1] for line in lines(pattern, output))


MAVEN = Runner(
    name="maven",
    signs=("Tests run: ", "No tests to run.", "Tests are skipped.", "[ERROR] COMPILATION ERROR"),
    read=_read,
    cases=_cases,
    unloaded=_unloaded,
    tests=(r"src/test/.*\.(?:java|kt|groovy|scala)",),
    settings=(r"pom\.xml", r"\.mvn/maven\.config"),
)
