"""Vitest. It finds its tests and snapshots as Jest does."""

from collections.abc import Iterator

from passdown.evidence.runners.runner import Runner, Sighting, announced, count, framed, lines
from passdown.model.checks import Tests

_SUMMARY = r"^(?: Test Files  .*\n)? +Tests  (?:no tests|\d+ [\w |]+ \(\d+\))$(?:\n +Errors  .*)?"


def _read(output: str) -> Iterator[Sighting]:
    yield from framed(lines(r"^ RUN  v\d", output), lines(_SUMMARY, output), _tests)
    yield from announced(r"^No test files found, exiting with code", output)


def _tests(summary: str) -> Tests:
    files, _, tests = summary.partition(" Tests  ")
    failed = count("failed|errors?", tests) or count("failed", files)  # A file may fail to load.
    return Tests(count("passed", tests), failed, count("skipped|todo|expected fail", tests))


VITEST = Runner(
    name="vitest",
    signs=(" Tests  ", "No test files found"),
    read=_read,
    settings=(r"(?:vitest[.-](?:config|setup|workspace)|vite\.config)\.[^/]*",),
)
