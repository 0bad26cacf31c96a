"""What `verify` finds and `rebuild` mends."""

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
