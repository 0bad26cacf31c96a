"""The texts that were redacted, so that nothing brings them back from git's history.

No event names such a text, not even by a hash: anyone could test guesses against that. So a clone
learns it from the old journal files in its own history, or when it erases the text. From then on it
knows the text by a salted hash, which stays in its local folder.
"""

import os
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256

import msgspec
from msgspec import Struct

from passdown.model.event import Event
from passdown.model.masking import MASK, Span
from passdown.model.redactions import TextRedacted
from passdown.model.replacements import spellings, swaps
from passdown.store import in_git
from passdown.store.journal import Journal
from passdown.system.git.repository import Repository
from passdown.system.home import Home
from passdown.system.places import REDACTED_HASHES
from passdown.system.slot import PrivateSlot


class TextHash(Struct, frozen=True):
    """Recognises a text without holding it. Its first character keeps the search quick."""

    first: str
    length: int
    salt: str
    digest: str

    @classmethod
    def of(cls, text: str) -> "TextHash":
        salt = os.urandom(16).hex()
        return cls(text[0], len(text), salt, _digest(salt, text))

    def found_in(self, text: str) -> str | None:
        for match in re.finditer(re.escape(self.first), text):
            candidate = text[match.start() : match.start() + self.length]
            if _digest(self.salt, candidate) == self.digest:
                return candidate
        return None


class RedactedTexts:
    def __init__(self, texts: Iterable[str] = (), hashes: Iterable[TextHash] = ()) -> None:
        self._texts = spellings(texts)
        self._hashes = list(hashes)
        self._learn_from("\n".join(self._texts))

    @classmethod
    def of(cls, home: Home, git: Repository, journal: Journal) -> "RedactedTexts":
        redactions = list(journal.events.select(TextRedacted, everything=True))
        if not redactions:
            return cls()
        return cls(_texts_in_history(git, journal, redactions), _remembered(home))

    @classmethod
    def known_here(cls, home: Home) -> "RedactedTexts":
        """Those that this work tree has purged or learned. It needs neither the journal nor git."""
        return cls(hashes=_remembered(home))

    def __bool__(self) -> bool:
        return bool(self._texts or self._hashes)

    def spans(self, text: str) -> Iterator[Span]:
        self._learn_from(text)
        for redacted in self._texts:
            if redacted in text:
                yield from (match.span() for match in re.finditer(re.escape(redacted), text))

    def mask(self, text: str) -> str:
        """Exactly as the redaction did, so that an old file equals its redacted version."""
        self._learn_from(text)
        for redacted in self._texts:
            text = text.replace(redacted, MASK)
        return text

    def mask_bytes(self, content: bytes) -> bytes:
        is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = content.decode("utf-16", "replace") if is_wide else os.fsdecode(content)
        masked = self.mask(text)
        if masked == text:
            return content
        return masked.encode("utf-16") if is_wide else os.fsencode(masked)

    def _learn_from(self, text: str) -> None:
        """Once a text is found it is looked for as it is, which is far quicker than by its hash."""
        for text_hash in self._hashes.copy():
            if found := text_hash.found_in(text):
                self._hashes.remove(text_hash)
                self._texts = sorted({*self._texts, found}, key=len, reverse=True)


def learn_from_history(
    home: Home, git: Repository, journal: Journal, redactions: list[Event]
) -> None:
    """So that the door of a clone knows what was redacted before the clone was made."""
    ids = [event.id for event in redactions]
    if ids != journal.memory.get("redactions_learned", list[str], []):
        remember(home, _texts_in_history(git, journal, redactions))
        if not (git.usable and git.is_shallow):  # A later fetch can bring the old files.
            journal.memory.set("redactions_learned", ids)


def remember(home: Home, texts: Iterable[str]) -> None:
    hashes = _remembered(home)
    for text in spellings(texts):
        if not any(known.found_in(text) == text for known in hashes):
            hashes.append(TextHash.of(text))
    _slot(home).write(msgspec.json.encode(hashes))


def _remembered(home: Home) -> list[TextHash]:
    return _slot(home).load(list[TextHash]) or []


def _slot(home: Home) -> PrivateSlot:
    return PrivateSlot(home.local, REDACTED_HASHES)


def _digest(salt: str, text: str) -> str:
    return sha256((salt + text).encode(errors="replace")).hexdigest()


def _texts_in_history(git: Repository, journal: Journal, redactions: list[Event]) -> set[str]:
    old_files = in_git.sound_files(git, _files_only_in_git(git, journal))
    old = {event.id: event for events in old_files.values() for event in events}
    return swaps(redactions, lambda id: journal.events.get(id) or old.get(id)).texts


def _files_only_in_git(git: Repository, journal: Journal) -> Iterator[tuple[str, str]]:
    """The name and blob of each journal file of any commit that the database does not hold."""
    for change in in_git.changes(git, everywhere=True) if git.usable else []:
        for name, blob in change.added.items():
            if not journal.events.in_file(name):
                yield name, blob
