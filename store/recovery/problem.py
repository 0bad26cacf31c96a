"""What `verify` finds and `rebuild` mends."""

from itertools import groupby
from typing import Literal

from msgspec import Struct

from passdown.model.event import Event

Kind = Literal[
    "altered",  # A line of a journal file is not as it was written.
    "dropped",
    "inserted",
    "reordered",
    "doubled",  # Two branches have each redacted one event.
    "pointer",  # Git LFS has not fetched the file.
    "deleted",  # A whole journal file is gone, and no commit removed it.
    "removed",  # A commit removed it.
    "reverted",  # `git revert` did.
    "set-aside",  # It was removed, and no sound copy of it exists.
    "gap",  # An event follows one that this checkout never had.
    "database",
    "pending-copy",
    "config",
    "view",
    "stale",
    "signature",  # An act, or a change to the signers, lacks one that is valid.
    "newer",  # Events of a later version of passdown.
]

# Ordinary work with git leads to these, so they are named and raise no alarm.
_HARMLESS = ("reverted", "set-aside", "gap", "stale", "newer")
_LINES_A_FILE = 5
_MOST_LINES = 40


class Problem(Struct, frozen=True):
    kind: Kind
    file: str
    what: str
    line: int | None = None
    event: str | None = None
    session: str | None = None
    commit: str | None = None

    @classmethod
    def about(
        cls, event: Event, kind: Kind, file: str, line: int, what: str, commit: str | None = None
    ) -> "Problem":
        what = f"event {event.id[:12]} ({event.type}) {what}"
        return cls(kind, file, what, line, event.id, event.session, commit)

    @property
    def is_damage(self) -> bool:
        return self.kind not in _HARMLESS

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.what}"


def problem_lines(prefix: str, problems: list[Problem]) -> list[str]:
    """A line for each problem, as far as they fit a screen or two."""
    lines = []
    for file, group in groupby(problems, lambda problem: problem.file):
        same = list(group)
        lines += [f"{prefix}{problem}" for problem in same[:_LINES_A_FILE]]
        if rest := same[_LINES_A_FILE:]:
            lines.append(f"{prefix}{file}: and {len(rest):,} more; --json lists them")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"{prefix}and more; --json lists all {len(problems):,}"]
    return lines


def removal_hint(problems: list[Problem]) -> str | None:
    """State follows the commit, so what a commit removed comes back only when someone asks."""
    removed = next((problem for problem in problems if problem.kind == "removed"), None)
    if removed is None:
        return None
    name = removed.session or f"{removed.event:.12}"
    return f"A commit removed events; `passdown rebuild --restore {name}` brings them back."
