"""Jest."""

from collections.abc import Iterator

from passdown.evidence.runners.runner import Runner, Sighting, announced, count, lines
from passdown.model.checks import Tests

_SUMMARY = r"^(Test Suites: .*\n)?Tests: +((?:\d+ \w+, )*\d+ total)$(\nSnapshots: )?"


def _read(output: str) -> Iterator[Sighting]:
    for summary in lines(_SUMMARY, output):
        files = summary[1] or ""
        tests = summary[2]
        failed = count("failed", tests) or count("failed", files)  # A file may fail to load.
        found = Tests(count("passed", tests), failed, count("skipped|todo", tests))
        yield Sighting(found, *summary.span(), lone=not (files and summary[3]))
    yield from announced(r"^No tests found(?:, exiting with code| related to files)", output)


JEST = Runner(
    name="jest",
    signs=("Tests: ", "No tests found"),
    read=_read,
    tests=(r"(?:[^/]*\.)?(?:test|spec)\.[cm]?[jt]sx?", r"__tests__/.*\.[cm]?[jt]sx?"),
    settings=(r"package\.json", r"(?:jest[.-](?:config|setup)|setupTests)\.[^/]*", "__mocks__/.*"),
    expected=("__snapshots__/.*", r"[^/]*\.snap"),
)
