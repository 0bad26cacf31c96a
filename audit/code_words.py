"""Which of a task's words the code has. That shows where work is missing, not that it is right."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from passdown.audit.git.steps import words
from passdown.audit.git.walker import is_source
from passdown.audit.timeline import Timeline
from passdown.system.git.history import Commit

_LARGEST = 300_000  # Bytes. A larger file is generated, and has every word.
_PART_OF_A_NAME = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class CodeWords:
    """The words of some source files, given by path and blob id. Files are read when asked for."""

    def __init__(self, timeline: Timeline, blobs: Mapping[str, str | None]) -> None:
        self._timeline = timeline
        self._blobs = {path: blob for path, blob in blobs.items() if blob and is_source(path)}

    @classmethod
    def changed_by(cls, timeline: Timeline, commits: Iterable[Commit]) -> "CodeWords":
        return cls(timeline, {path: c.after for one in commits for path, c in one.changes.items()})

    def __len__(self) -> int:
        return len(self._blobs)

    def lacks(self, wanted: set[str]) -> set[str]:
        """Those that no file has."""
        for path in self._blobs:
            if not wanted:
                break
            wanted = wanted - self._words(path)
        return wanted

    def has_together(self, wanted: set[str], share: float) -> bool:
        """Whether one file has this share of them."""
        return any(len(wanted & self._words(path)) >= share * len(wanted) for path in self._blobs)

    def _words(self, path: str) -> set[str]:
        known, key = self._timeline.words_of_files, (path, self._blobs[path])
        if key not in known:
            content = self._timeline.blob(self._blobs[path]) or b""
            is_text = len(content) <= _LARGEST and b"\0" not in content
            known[key] = _words_in(path.encode(errors="replace") + b" " + content * is_text)
        return known[key]


def code_like(texts: Iterable[str]) -> set[str]:
    """The words of a task that code could have too: `saveDraft` is two, and Chinese is none."""
    return _words_in(" ".join(texts).encode(errors="replace"))


def _words_in(content: bytes) -> set[str]:
    return set().union(*map(_stem, set(_PART_OF_A_NAME.findall(content))))


@cache
def _stem(word: bytes) -> set[str]:
    return words([word.decode()])
