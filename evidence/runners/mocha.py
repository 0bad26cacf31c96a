"""Mocha. It finds its tests in `test/`, as Node's runner does."""

from collections.abc import Iterator

from passdown.evidence.runners.runner import Runner, Sighting, count, lines
from passdown.model.checks import Tests

_SUMMARY = r"^  \d+ passing \(\d+\w+\)$(?:\n  \d+ pending$)?(?:\n  \d+ failing$)?"


def _read(output: str) -> Iterator[Sighting]:
    for summary in lines(_SUMMARY, output):
        tests = Tests(*(count(word, summary[0]) for word in ("passing", "failing", "pending")))
        yield Sighting(tests, *summary.span())


MOCHA = Runner(name="mocha", signs=(" passing (",), read=_read, settings=(r"\.mocharc[^/]*",))
