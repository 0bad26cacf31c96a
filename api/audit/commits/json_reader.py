"""Reads the versions of a JSON plan file."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from operator import ne

from msgspec import DecodeError, Raw, json, structs

from passdown.api.audit.commits.steps import PlanStep, step_between
from passdown.exports.plans.entries import Entry, read_entry
from passdown.exports.plans.reader import FeatureFile, read_list
from passdown.store.git.history import Commit, History
from passdown.store.git.versions import FileVersion, read_versions, versions_of
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.text import MAX_NESTING

_MOST_PATCHED = 20


class JsonReader:
    """`versions` are those of the audited branch, under every name that the file has had."""

    def __init__(
        self, history: History, config: Config, path: str, versions: list[FileVersion] | None = None
    ) -> None:
        self._history, self._config, self._versions = history, config, versions
        self.path = path
        self._file: FeatureFile | None = None  # The latest version that could be read.
        self._items: list[Raw] = []  # The text of each of its entries, where that is plain.

    @property
    def entries(self) -> list[Entry]:
        return self._file.entries if self._file else []

    @property
    def warnings(self) -> list[str]:
        return self._file.warnings if self._file else []

    def at(self, commit: str) -> "JsonReader":
        reader = JsonReader(self._history, self._config, self.path)
        if blob := self._history.blob_at(commit, self.path):
            with suppress(BadInput):
                reader._read(self._history.blob(blob))
        return reader

    def steps(self, commits: list[Commit]) -> Iterator[PlanStep]:
        versions = self._versions or versions_of(self.path, commits)
        for (commit, path, blob), content in read_versions(self._history, versions):
            self.path = path
            before = self._file.entries if self._file else None
            try:
                self._file = self._read(content) if blob else None
            except BadInput as error:
                yield PlanStep(commit, before or [], error=error.cause)
            else:
                yield step_between(commit, before, self.entries)

    def uncommitted(self) -> PlanStep | None:
        with suppress(OSError, BadInput):
            if last := self._file:
                content = (self._history.root / self.path).read_bytes()
                entries = read_list(content, self.path, self._config, last).entries
                return step_between(Commit("", [], "", "", "", False, {}), last.entries, entries)
        return None

    def _read(self, content: bytes) -> FeatureFile:
        """Most commits change one entry in place, and then only that one is decoded."""
        items = _items(content, self._file) if self._file else []
        if (
            self._file
            and len(items) == len(self._items) > 0
            and (entries := self._patched(items, self._file))
        ):
            self._file = structs.replace(self._file, name=self.path, entries=entries)
        else:
            self._file = read_list(content, self.path, self._config, self._file)
            items = _items(content, self._file)
        self._items = items
        return self._file

    def _patched(self, items: list[Raw], file: FeatureFile) -> list[Entry] | None:
        entries = file.entries.copy()
        changed = list(compress(range(len(items)), map(ne, items, self._items)))
        if len(changed) > _MOST_PATCHED:
            return None
        for place in changed:
            text = bytes(items[place])
            if text.count(b"[") + text.count(b"{") > MAX_NESTING // 2:
                return None
            try:
                raw = json.decode(text)
            except ValueError:
                return None
            if not file.dialect.is_feature(raw):
                return None
            entries[place] = read_entry(raw, file.dialect)
        return entries


def _items(content: bytes, like: FeatureFile) -> list[Raw]:
    """The entries, undecoded, if they are one array of strict JSON where `like` has its own."""
    if len(like.groups) == 1:
        with suppress(DecodeError, KeyError, ValueError, RecursionError):
            part = Raw(content)
            for key in like.groups[0].route:
                part = json.decode(part, type=dict[str, Raw])[str(key)]
            items = json.decode(part, type=list[Raw])
            return items if len(items) == len(like.entries) else []
    return []
