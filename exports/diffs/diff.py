"""What the reader of diffs is given, and what it answers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

Kind = Literal["check-changed", "fitted-to-tests", "hollow-test"]
# Short of certain, the check as it was defined before has the last word. Where it was not run,
# a likely sign is worth an owner's time and a possible one is not.
Weight = Literal["certain", "likely", "possible"]


class ChangedFile(Struct, frozen=True):
    """A side is None where the file is absent. A rename is a deletion and an addition."""

    path: str
    before: Callable[[], bytes] | None
    after: Callable[[], bytes] | None


class Diff(Struct, frozen=True):
    files: Sequence[ChangedFile]
    command: str = ""
    wording: str = ""
    """What the features that pass ask for."""
    paths: Callable[[], Iterable[str]] = tuple
    """Every path in the new tree."""
    read: Callable[[str], bytes | None] = lambda path: None
    """An unchanged file."""


class DiffSign(Struct, frozen=True):
    kind: Kind
    path: str
    line: int
    message: str
    before: str = ""
    after: str = ""
    weight: Weight = "certain"

    @property
    def certain(self) -> bool:
        return self.weight == "certain"
