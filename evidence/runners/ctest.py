"""CTest."""

from collections import Counter
from collections.abc import Iterator

from passdown.evidence.runners.runner import Case, Runner, Sighting, announced, lines
from passdown.model.checks import Tests

_OPENING = r"^Test project .*"
_SUMMARY = r"^\d+% tests passed(?:, \d+ tests? failed)? out of \d+$"
_CASE = r"^ *(?:\d+/\d+ +)?Test +#\d+: (.+?) \.*(?:   (Passed)|\*\*\*(Skipped|Not Run \(Disabled)?)"


def _read(output: str) -> Iterator[Sighting]:
    """Counts each test's own line, since the summary takes a skipped test for a passed one."""
    start = 0
    for line in lines(f"({_OPENING})|{_SUMMARY}", output):
        if line[1]:
            start = line.start()
            continue
        told = Counter(verdict for _, verdict in _cases(output[start : line.end()]))
        if told:
            tests = Tests(told["passed"], told["failed"], told["skipped"])
            yield Sighting(tests, start, line.end())
        start = line.end()
    yield from announced(r"^No tests were found!!!$|^Total Tests: \d+$", output)


def _cases(output: str) -> Iterator[Case]:
    for line in {line[1]: line for line in lines(_CASE, output)}.values():  # The last try counts.
        yield line[1], "passed" if line[2] else "skipped" if line[3] else "failed"


CTEST = Runner(
    name="ctest",
    signs=("% tests passed", "No tests were found!!!", "Total Tests: "),
    read=_read,
    cases=_cases,
    settings=(r"CTest(?:Config|Custom)\.cmake",),
)
