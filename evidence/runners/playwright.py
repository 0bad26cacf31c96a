"""Playwright Test. It names its tests as Jest does."""

from collections.abc import Iterator

from passdown.evidence.runners.runner import Runner, Sighting, announced, count, framed, lines
from passdown.model.checks import Tests

_OPENING = r"^Running \d+ tests? using \d+ workers?"
_OUTCOME = r"failed|interrupted|flaky|skipped|did not run|passed \([\d.]+\w+\)"
_SUMMARY = rf"(?:^  \d+ (?:{_OUTCOME})\n(?:    .*\n)*)+"


def _read(output: str) -> Iterator[Sighting]:
    for run in framed(lines(_OPENING, output), lines(_SUMMARY, output), _tests):
        if run.tests.passed or not run.lone:  # Any program may say "  2 skipped".
            yield run
    yield from announced(r"^Total: \d+ tests? in \d+ files?$", output)


def _tests(summary: str) -> Tests:
    told = "".join(line[0] for line in lines(r"^  \d.*\n", summary))  # Without the tests' titles.
    passed = count("passed|flaky", told)
    failed = count("failed|interrupted", told)
    return Tests(passed, failed, count("skipped|did not run", told))


PLAYWRIGHT = Runner(
    name="playwright",
    signs=(" worker", " passed (", "Listing tests:"),
    read=_read,
    settings=(r"playwright(?:-ct)?\.config\.[^/]*",),
    expected=(r"[^/]*-snapshots/.*",),
)
