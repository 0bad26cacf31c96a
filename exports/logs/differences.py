"""The prose that a log has and the journal has not.

Only letters and digits are compared, so a formatter's bullets, blanks and line breaks are no
difference. Entries are compared one by one, so neither is the order that a merge left.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from passdown.exports.logs.reader import ProgressEntry, read_log

_LONG_STRETCH = 40  # Lines. From a longer one, only those that changed are taken.


class Prose(NamedTuple):
    text: str
    within: ProgressEntry  # The entry that it is, or is part of.

    @property
    def is_whole(self) -> bool:
        return letters(self.text) == letters(self.within.text)


def letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", _by_number(text))


def new_prose(text: str, projection: str, taken: list[str]) -> list[Prose]:
    """`taken` holds passages that were adopted before, and may stand anywhere in the text."""
    if _blocks(text) <= _blocks(projection):  # As after most merges; reading a long log is slow.
        return []
    ours, theirs = _parts(projection), _parts(text)
    known, present = {letters(e.text) for e in ours}, {letters(e.text) for e in theirs}
    changed = {letters(e.title): e for e in reversed(ours) if letters(e.text) not in present}
    everything = letters("".join([projection, *taken]))
    found = []
    for entry in theirs:
        if (said := letters(entry.text)) in known or said in everything:
            continue
        old = changed.get(letters(entry.title))
        lines = _changed_lines(_lines(entry.text), _lines(old.text if old else ""))
        for passage in taken:
            lines = _without(lines, _lines(passage))
        if letters(prose := "".join(lines)):
            found.append(Prose(prose.lstrip("\ufeff\r\n"), entry))
    return found


def _by_number(text: str) -> str:
    """After a merge, a session may go by its full id."""
    return re.sub(r"(SESSION: \d+)-\w+", r"\1", text)


def _blocks(text: str) -> set[str]:
    """passdown's own entries, and whatever stands above the first."""
    return {block.strip() for block in f"\n{_by_number(text)}".split("\nSESSION: ")}


def _parts(text: str) -> list[ProgressEntry]:
    log = read_log(text)
    return [entry for entry in (log.preamble, *log.entries) if entry]


def _lines(text: str) -> list[str]:
    """The lines that say something, each with the blank lines and rules that follow it."""
    lines = text.splitlines(keepends=True)
    starts = [n for n, line in enumerate(lines) if letters(line)]
    return ["".join(lines[a:b]) for a, b in pairwise([0, *starts[1:], len(lines)])]


def _changed_lines(new: list[str], old: list[str]) -> list[str]:
    before, after = [letters(line) for line in old], [letters(line) for line in new]
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    lines, replaced = new[start : len(new) - end], set(before[start : len(old) - end])
    changed = [line for line in lines if letters(line) not in replaced]
    return changed if len(lines) > max(_LONG_STRETCH, 2 * len(changed)) or not changed else lines


def _shared(one: list[str], other: list[str]) -> int:
    """How many items both start with."""
    unequal = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _without(lines: list[str], passage: list[str]) -> list[str]:
    said, run = [letters(line) for line in lines], [letters(line) for line in passage]
    for start in range(len(said) - len(run) + 1):
        if said[start] == run[0] and said[start : start + len(run)] == run:
            return lines[:start] + lines[start + len(run) :]
    return lines
