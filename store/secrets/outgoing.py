"""What leaves as a report, a page or a packet passes the project's masker once more.

The door cannot vouch for it. Much of it comes from git, and a value may have become known, or have
been redacted, since it was stored.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from passdown.model.errors import PassdownError
from passdown.model.masking import Span, without_terminal_codes
from passdown.store.journal import Journal
from passdown.store.secrets.known import KnownSecrets, is_surely_secret
from passdown.store.secrets.redacted import RedactedTexts
from passdown.store.workspace import Workspace
from passdown.system import config
from passdown.system.git.repository import Repository

T = TypeVar("T")

REDACTED = "a redacted text"

# The parts of a result refer to each other by these, so a pattern for hexadecimal keys spares them.
_ID_FIELDS = ("id", "commit", "event", "head", "packet", "sha256", "findings", "repeats")
_NO_TEXT_FIELDS = ("at", "images")
_ID = re.compile("[0-9a-f]{7,64}")


class OutgoingMasker(KnownSecrets):
    """The project's masker, with the redacted texts. It needs no project."""

    def __init__(self, workspace: Workspace) -> None:
        """This opens the journal, so the caller must not hold its lock."""
        home = workspace.home
        patterns: list[str] = []
        with suppress(OSError, PassdownError):  # `resume` works with no config, or a broken one.
            patterns = config.parse(home.config.read_bytes())[0].mask
        super().__init__(str(home.root), patterns, [str(workspace.folder)])
        self.redacted = _redacted_texts(workspace)

    def mask_result(self, result: T) -> T:
        """A copy with every text masked, however deep it lies."""
        return _with_texts_changed(result, cache(self._mask_if_secret))

    def _mask_if_secret(self, text: str) -> str:
        """A text with no secret keeps its terminal codes, for a report to spell out."""
        return self.mask(text) if self._spans(without_terminal_codes(text)) else text

    def _sure(self, text: str) -> Iterator[tuple[Span, str]]:
        yield from ((span, REDACTED) for span in self.redacted.spans(text))
        yield from super()._sure(text)

    def _is_in_git(self, git: Repository, value: str, name: str) -> bool:
        """A key that was committed by mistake is still a key, and reports travel."""
        return not is_surely_secret(name, value) and super()._is_in_git(git, value, name)


def without_redacted(workspace: Workspace, journal: Journal, result: T) -> T:
    """For events as they are stored. One from another branch can repeat a redacted text."""
    redacted = RedactedTexts.of(workspace.home, workspace.git, journal)
    return _with_texts_changed(result, redacted.mask) if redacted else result


def _with_texts_changed(result: T, change: Callable[[str], str]) -> T:
    def walk(value: Any, field: str) -> Any:
        if field in _NO_TEXT_FIELDS:
            return value
        if isinstance(value, str):
            return value if field in _ID_FIELDS and _ID.fullmatch(value) else change(value)
        if isinstance(value, list):
            return [walk(item, field) for item in value]
        if isinstance(value, dict):
            return {walk(key, "id"): walk(item, "") for key, item in value.items()}
        if isinstance(value, Struct):
            fields = {name: walk(item, name) for name, item in structs.asdict(value).items()}
            return structs.replace(value, **fields)
        return value

    return cast(T, walk(result, ""))


def _redacted_texts(workspace: Workspace) -> RedactedTexts:
    if workspace.home.is_set_up():
        # An audit must be able to report a journal that cannot be opened.
        with suppress(PassdownError), workspace.journal(damaged_ok=True) as journal:
            return RedactedTexts.of(workspace.home, workspace.git, journal)
    return RedactedTexts()
