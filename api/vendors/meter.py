"""Counts the tokens that agents spend in a folder from now on. It needs no hooks."""

from pathlib import Path

from passdown.api.vendors.conversations import find, read_own
from passdown.store.transcripts import Search


class Meter:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._readings: dict[tuple[str, str], tuple[float, int]] = {}
        self._before = self._total()

    def spent(self) -> int:
        return self._total() - self._before

    def _total(self) -> int:
        """Only what has changed is read again."""
        search = Search(self._root, self._root)
        for found in find(search):
            key, at = (str(found.transcript.path), found.transcript.id), found.transcript.at
            if key not in self._readings or self._readings[key][0] != at:
                tokens = next((each.tokens for _, each in read_own([found], search)), None)
                self._readings[key] = at, tokens.total if tokens else 0
        return sum(total for _, total in self._readings.values())
