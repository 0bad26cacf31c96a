"""What passdown knows of a test runner, and the tools for reading one's output."""

import re
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from passdown.model.checks import Tests

NO_TESTS = Tests(0, 0, 0)
NUMBER = r"\d{1,9}"  # Longer ones are no counts, and might not fit in the journal.


class Sighting(Struct, frozen=True):
    """A stretch of output that reads as one run of tests."""

    tests: Tests
    start: int
    end: int
    lone: bool = False  # Only a summary was seen, which any program may print.
    start_unknown: bool = False  # What comes before it may be the output of its own tests.


class Runner(Struct, frozen=True, kw_only=True):
    name: str
    signs: tuple[str, ...]  # Output that has none of these is not worth reading.
    read: Callable[[str], Iterable[Sighting]]  # Gets text without colours.
    # Regular expressions for the ends of paths, from the start of a file's or a folder's name.
    tests: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()


def lines(pattern: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(pattern, text, re.MULTILINE)


def count(words: str, text: str) -> int:
    """`count("failed|errors", "2 failed, 1 passed, 3 errors")` is 5."""
    return sum(map(int, re.findall(rf"\b({NUMBER}) (?:{words})\b", text)))


def framed(
    openings: Iterable[re.Match[str]],
    summaries: Iterable[re.Match[str]],
    read: Callable[[str], Tests],
) -> Iterator[Sighting]:
    """Pairs summaries with the lines that open a run, as one pairs brackets."""
    ahead = [opening.start() for opening in openings][::-1]
    still_open: list[int] = []
    start = None
    for summary in summaries:
        while ahead and ahead[-1] <= summary.start():
            still_open.append(ahead.pop())
        tests = read(summary[0])
        if still_open:
            start = still_open.pop()
        elif start is None or tests == NO_TESTS:
            yield Sighting(tests, *summary.span(), lone=True)
            continue
        # With nothing open, this ends the last run again: the summary before was a test's output.
        yield Sighting(tests, start, summary.end())


def announced(pattern: str, text: str) -> Iterator[Sighting]:
    """The lines with which a runner says that it found no tests, or only listed them."""
    return (Sighting(NO_TESTS, *line.span(), lone=True) for line in lines(pattern, text))
