"""Reads the versions of the plans that another tool owns. A tool's sibling plans count as one."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from msgspec import structs

from passdown.api.audit.commits.steps import PlanStep, step_between
from passdown.exports.plans.entries import Entry
from passdown.exports.plans.format import NoTasks, PlanFile
from passdown.exports.plans.formats import Place, archived_as
from passdown.store.git.history import Commit, History
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput


class CommitFiles(Mapping[str, bytes]):
    """The files of one commit, read when they are asked for."""

    def __init__(self, history: History, blobs: dict[str, str]) -> None:
        self.blobs = blobs
        self._content = lru_cache(maxsize=4096)(history.blob)

    def __getitem__(self, path: str) -> bytes:
        return self._content(self.blobs[path])

    def __contains__(self, path: object) -> bool:
        return path in self.blobs

    def __iter__(self) -> Iterator[str]:
        return iter(self.blobs)

    def __len__(self) -> int:
        return len(self.blobs)

    def advance(self, commit: Commit) -> None:
        for path, change in commit.changes.items():
            if change.after:
                self.blobs[path] = change.after
            else:
                self.blobs.pop(path, None)


class OwnedReader:
    warnings: list[str] = []

    def __init__(self, history: History, config: Config, places: list[Place]) -> None:
        self._history, self._config, self._places = history, config, places
        self.path = (len(places) > 1 and places[0].folder) or places[0].path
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

    def steps(self, commits: list[Commit]) -> Iterator[PlanStep]:
        for commit in commits:
            self._tree.advance(commit)
            if touched := [p for p in self._places if p.format.sources(p.path, commit.changes)]:
                try:
                    yield self._step(commit, touched)
                except BadInput as error:
                    yield PlanStep(commit, self.entries, error=error.cause)

    def uncommitted(self) -> None:
        """The owning tool may change its plan, so that is no hand edit."""

    def _step(self, commit: Commit, touched: list[Place]) -> PlanStep:
        """A plan that opens is a starting point. One that is put away is read there a last time."""
        before, plans = self.entries, self._plans.copy()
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
        step.entries, step.before, step.closed, step.is_owned = self.entries, before, closed, True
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
        return PlanFile(name=path, entries=entries)
