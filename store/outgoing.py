"""What leaves as a report, a page or a packet passes the project's masker once more.

The door cannot vouch for it. Much of it comes from git, and a value may have become known, or have
been redacted, since it was stored.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from passdown.model.errors import PassdownError
from passdown.model.event import Event
from passdown.model.masking import without_terminal_codes
from passdown.model.replacements import free_texts
from passdown.model.screen import is_hash
from passdown.store.journal import Journal
from passdown.store.secrets.known import KnownSecrets, is_surely_secret
from passdown.store.secrets.redacted import RedactedTexts
from passdown.store.workspace import Workspace
from passdown.system import config
from passdown.system.git.repository import Repository

T = TypeVar("T")

# The parts of a result refer to each other by these, so a pattern for hexadecimal keys spares them.
_ID_FIELDS = ("id", "commit", "event", "head", "packet", "sha256", "findings", "repeats")
_NO_TEXT_FIELDS = ("at", "cursor", "images")
_ID = re.compile("[0-9a-f]{7,64}")


class OutgoingMasker(KnownSecrets):
    """The project's masker, with the redacted texts. It needs no project."""

    def __init__(self, workspace: Workspace, journal: Journal | None = None) -> None:
        """A caller that has the journal open must pass it, since it cannot be opened twice."""
        home = workspace.home
        patterns: list[str] = []
        with suppress(OSError, PassdownError):  # `resume` works with no config, or a broken one.
            patterns = config.parse(home.config.read_bytes())[0].mask
        self.redacted = _redacted_texts(workspace, journal)
        super().__init__(str(home.root), patterns, [str(workspace.folder)], self.redacted)

    def mask_result(self, result: T) -> T:
        """A copy with every text masked, however deep it lies."""
        return _with_texts_changed(result, cache(self._mask_if_secret))

    def find_in_event(self, event: Event) -> str | None:
        """The kind of a secret that an event's free text holds."""
        found = self.find("\n\n".join(free_texts(event)))
        return found[1] if found else None

    def _mask_if_secret(self, text: str) -> str:
        """A text with no secret keeps its terminal codes, for a report to spell out."""
        return self.mask(text) if self._spans(without_terminal_codes(text)) else text

    def _is_in_git(self, git: Repository, value: str, name: str) -> bool:
        """A key that was committed by mistake is still a key, and reports travel."""
        return not is_surely_secret(name, value) and super()._is_in_git(git, value, name)


def _with_texts_changed(result: T, change: Callable[[str], str]) -> T:
    def walk(value: Any, field: str) -> Any:
        if isinstance(value, str):
            is_id = (field in _ID_FIELDS and _ID.fullmatch(value)) or is_hash(field, value)
            return value if is_id else change(value)
        if isinstance(value, list):
            return [walk(item, field) for item in value]
        if isinstance(value, dict):
            return {walk(key, "id"): walk(item, key) for key, item in value.items()}
        if isinstance(value, Struct):
            names = (name for name in value.__struct_fields__ if name not in _NO_TEXT_FIELDS)
            fields = {name: walk(getattr(value, name), name) for name in names}
            return structs.replace(value, **fields)
        return value

    return cast(T, walk(result, ""))


def _redacted_texts(workspace: Workspace, journal: Journal | None) -> RedactedTexts:
    if journal is not None:
        return RedactedTexts.of(workspace.home, workspace.git, journal)
    if workspace.home.is_set_up():
        # An audit must be able to report a journal that cannot be opened.
        with suppress(PassdownError), workspace.journal(damaged_ok=True) as opened:
            return RedactedTexts.of(workspace.home, workspace.git, opened)
    return RedactedTexts()
