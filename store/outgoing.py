"""What leaves as a report, a page or a packet passes the project's masker once more.

The door cannot vouch for it. Much of it comes from git, and a value may have become known, or have
been redacted, since it was stored.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from typing import TypeVar

from msgspec import Struct, json, structs

from passdown.model.errors import PassdownError
from passdown.model.event import Event
from passdown.model.masking import secrets_in, without_terminal_codes
from passdown.model.replacements import free_texts
from passdown.model.screen import with_texts_changed
from passdown.store.journal import Journal
from passdown.store.secrets.known import KnownSecrets, is_surely_secret
from passdown.store.secrets.redacted import RedactedTexts
from passdown.store.workspace import Workspace
from passdown.system import config
from passdown.system.git.repository import Repository

T = TypeVar("T")

_AT_ONCE = 200  # Texts in one scan.
# Ids, cursors and times are most of a journal, and none looks like a secret.
_ID_OR_TIME = re.compile(r"[0-9a-f]+|\d+-[0-9a-f]+|[\d:.TZ+-]+")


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
        masked = {text: self.mask(text) for text in self._secret_texts(_texts_in(result))}
        return with_texts_changed(result, lambda t: masked.get(t, t)) if masked else result

    def suspects(self, stored: object) -> bool:
        """A quick look at many stored events. Only if it says yes need each one be read."""
        return bool(self._secret_texts(_texts_in_json(json.encode(stored))))

    def _secret_texts(self, texts: set[str]) -> set[str]:
        """Those that hold a secret. They are scanned many at once, for speed."""
        # These patterns can be tied to the start of a text, and terminal codes can reach past it.
        suspects = {text for text in texts if "\x1b" in text or "PRIVATE KEY" in text}
        for pattern in self._patterns:
            suspects.update(filter(re.compile(pattern).search, texts))
        whole = "\n".join(texts)
        known = [*self.redacted.spans(whole), *(span for span, _, _ in self._values_in(whole))]
        for secret in {whole[start:end] for start, end in known}:
            suspects.update(text for text in texts if secret in text)
        prose = sorted(filterfalse(_ID_OR_TIME.fullmatch, texts))
        for start in range(0, len(prose), _AT_ONCE):
            some = prose[start : start + _AT_ONCE]
            if any(secrets_in("\n;\n".join(some))):
                suspects.update(some)
        return {text for text in suspects if self._spans(without_terminal_codes(text))}

    def find_in_event(self, event: Event) -> str | None:
        """The kind of a secret that an event's free text holds."""
        found = self.find("\n\n".join(free_texts(event)))
        return found[1] if found else None

    def _is_in_git(self, git: Repository, value: str, name: str) -> bool:
        """A key that was committed by mistake is still a key, and reports travel."""
        return not is_surely_secret(name, value) and super()._is_in_git(git, value, name)


def _texts_in(result: object) -> set[str]:
    texts = set()

    def gather(values: Iterable[object]) -> None:
        for value in values:
            if isinstance(value, str):
                texts.add(value)
            elif isinstance(value, dict):
                gather(value.keys())
                gather(value.values())
            elif isinstance(value, list):
                gather(value)
            elif isinstance(value, Struct):
                gather(structs.astuple(value))

    gather([result])
    return texts


def _texts_in_json(content: bytes) -> set[str]:
    """Its distinct strings, without the cost of building its objects."""
    # With these two escapes respelled, every quote that is left begins or ends a string.
    pieces = content.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022").split(b'"')
    return json.decode(b'["%b"]' % b'","'.join(set(pieces[1::2])), type=set[str])


def _redacted_texts(workspace: Workspace, journal: Journal | None) -> RedactedTexts:
    if journal is not None:
        return RedactedTexts.of(workspace.home, workspace.git, journal)
    if workspace.home.is_set_up():
        # An audit must be able to report a journal that cannot be opened.
        with suppress(PassdownError), workspace.journal(damaged_ok=True) as opened:
            return RedactedTexts.of(workspace.home, workspace.git, opened)
    return RedactedTexts()
