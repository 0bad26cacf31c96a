"""Counts the tests in a command's output, whichever runners wrote it."""

import re
from collections import deque

from passdown.exports.runners.registry import RUNNERS
from passdown.exports.runners.runner import NO_TESTS, Sighting
from passdown.store.model.counts import Tests

KEPT_BYTES = 8 * 2**20  # At each end of the output.
_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\(B)"


class Tally:
    """Takes output as it comes. It keeps both ends, so time and memory have a bound."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_bytes = 0

    def feed(self, chunk: bytes) -> None:
        if len(self._head) < KEPT_BYTES:
            self._head += chunk
            return
        self._tail.append(chunk)
        self._tail_bytes += len(chunk)
        while self._tail_bytes - len(self._tail[0]) >= KEPT_BYTES:
            self._tail_bytes -= len(self._tail.popleft())

    def result(self, exit: int | None = 0) -> Tests | None:
        """None where no runner reported. `exit` is the command's status."""
        return tests_in(b"".join([self._head, *self._tail]).decode(errors="replace"), exit)


def tests_in(output: str, exit: int | None = 0) -> Tests | None:
    """Adds up the command's own runs, and leaves out what their tests printed."""
    output = re.sub(_ESCAPES, "", output).replace("\r\n", "\n").replace("\r", "\n") + "\n"
    seen = {
        run: runner.name
        for runner in RUNNERS
        if any(sign in output for sign in runner.signs)
        for run in runner.read(output)
    }
    runs = _outermost(list(seen))
    if exit == 0:  # The status vouches for a run that may be a test's own doing.
        vouched = max(
            (r.start for r in runs if r.start_unknown and not r.tests.objection), default=0
        )
        runs = [run for run in runs if run.start >= vouched or not run.tests.objection]
    whole = [run for run in runs if not run.lone]
    if not any(run.tests != NO_TESTS for run in whole):
        told = [run for run in runs if run.tests != NO_TESTS] or runs
        whole = [run for run in told if seen[run] == seen[told[-1]]]
    return sum((run.tests for run in whole), NO_TESTS) if whole else None


def _outermost(runs: list[Sighting]) -> list[Sighting]:
    outermost: list[Sighting] = []
    for run in sorted(runs, key=lambda run: (run.start, -run.end)):
        if not outermost or run.end > outermost[-1].end:
            outermost.append(run)
    return outermost
