"""Reads the versions of a plan: a JSON list, or the plans that another tool owns."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from operator import ne

from msgspec import DecodeError, Raw, json, structs

from passdown.audit.git.steps import PlanChange, step_between
from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.model.text import MAX_NESTING
from passdown.plans.formats.entries import Entry, read_entry
from passdown.plans.formats.format import NoTasks, PlanFile
from passdown.plans.formats.json_reader import FeatureFile, read_list
from passdown.plans.formats.registry import Place, archived_as
from passdown.system.git.history import (
    Commit,
    CommitFiles,
    FileVersion,
    History,
    read_versions,
    versions_of,
)

_MOST_PATCHED = 20


class JsonReader:
    """`versions` are those of the audited branch, under every name that the file has had."""

    def __init__(
        self, history: History, config: Config, path: str, versions: list[FileVersion] | None = None
    ) -> None:
        self._history = history
        self._config = config
        self._versions = versions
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

    def steps(self, commits: list[Commit]) -> Iterator[PlanChange]:
        versions = self._versions or versions_of(self.path, commits)
        for (commit, path, blob), content in read_versions(self._history, versions):
            self.path = path
            before = self._file.entries if self._file else None
            try:
                self._file = self._read(content) if blob else None
            except BadInput as error:
                yield PlanChange(commit, before or [], error=error.cause)
            else:
                step = step_between(commit, before, self.entries)
                step.path = path
                if step.deleted:
                    step.texts = {path: content.decode(errors="replace")}
                yield step

    def uncommitted(self) -> PlanChange | None:
        with suppress(OSError, BadInput):
            if last := self._file:
                content = (self._history.root / self.path).read_bytes()
                entries = read_list(content, self.path, self._config, last).entries
                return step_between(Commit("", [], "", "", "", False, {}), last.entries, entries)
        return None

    def _read(self, content: bytes) -> FeatureFile:
        """Most commits change one entry in place, and then only that one is decoded."""
        items = _items(content, self._file) if self._file else []
        entries = None
        if self._file and len(items) == len(self._items) > 0:
            entries = self._patched(items, self._file)
        if self._file and entries:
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


class OwnedReader:
    """Reads the plans that another tool owns. A tool's sibling plans count as one."""

    warnings: list[str] = []

    def __init__(self, history: History, config: Config, places: list[Place]) -> None:
        self._history = history
        self._config = config
        self._places = places
        first = places[0]
        self.path = first.folder if len(places) > 1 and first.folder else first.path
        self._tree = CommitFiles(history, {})
        self._plans: dict[Place, PlanFile] = {}

    @property
    def entries(self) -> list[Entry]:
        return [entry for plan in self._plans.values() for entry in plan.entries]

    def at(self, commit: str) -> "OwnedReader":
        reader = OwnedReader(self._history, self._config, self._places)
        reader._tree.blobs = self._history.files(commit) if self._history.commit_id(commit) else {}
        for place in self._places:
            with suppress(BadInput):
                reader._plans[place] = reader._read(place, place.path)
        return reader

    def steps(self, commits: list[Commit]) -> Iterator[PlanChange]:
        for commit in commits:
            self._tree.advance(commit)
            if touched := [p for p in self._places if p.format.sources(p.path, commit.changes)]:
                try:
                    yield self._step(commit, touched)
                except BadInput as error:
                    yield PlanChange(commit, self.entries, error=error.cause)

    def uncommitted(self) -> None:
        """The owning tool may change its plan, so that is no hand edit."""

    def _step(self, commit: Commit, touched: list[Place]) -> PlanChange:
        """A plan that opens is a starting point. One that is put away is read there a last time."""
        before = self.entries
        plans = self._plans.copy()
        opened: list[Entry] = []
        closed: list[Entry] = []
        shelved: set[str] = set()
        for place in touched:
            old = plans.get(place)
            is_there = place.format.sources(place.path, self._tree)
            archive = archived_as(place.path, commit.changes) if old and not is_there else None
            if archive and archive in self._tree:
                closed += self._read(place, archive).entries
            if not is_there:
                plans.pop(place, None)
                continue
            plans[place] = new = self._read(place, place.path)
            shelved |= new.shelved
            if old and old.part != new.part:
                closed += old.entries
            if not old or old.part != new.part:
                opened += new.entries
        # A plan that only moved has the words of one that went.
        went = {
            e.wording for place in self._plans.keys() - plans for e in self._plans[place].entries
        }
        opened = [entry for entry in opened if closed or entry.wording not in went]
        self._plans = plans
        step = step_between(commit, before + opened, self.entries + closed)
        step.entries = self.entries
        step.before = before
        step.closed = closed
        step.is_owned = True
        step.path = self.path
        step.texts = {path: text for plan in plans.values() for path, text in plan.texts.items()}
        step.added = step.added + opened
        step.claimed += [entry for entry in opened if entry.passes]
        step.deleted = [
            edit
            for edit in step.deleted
            if edit.old.id not in shelved and (step.replaces_the_plan or not edit.old.passes)
        ]
        return step

    def _read(self, place: Place, path: str) -> PlanFile:
        try:
            plan = place.format.read(self._tree, path, self._config)
        except NoTasks:
            return PlanFile(name=path, entries=[])
        if len(self._places) == 1:
            return plan
        entries = [structs.replace(e, id=e.id and f"{place.name}/{e.id}") for e in plan.entries]
        return PlanFile(name=path, entries=entries, texts=plan.texts)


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
