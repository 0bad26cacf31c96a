"""Walks the versions of the plan, and sets each step beside the work that came with it."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import structs

from passdown.api.audit.commits.archives import archived_texts
from passdown.api.audit.commits.code import signs_of
from passdown.api.audit.commits.json_reader import JsonReader
from passdown.api.audit.commits.owned_reader import OwnedReader
from passdown.api.audit.commits.steps import PlanStep, step_between
from passdown.exports.plans.reader import Entry
from passdown.store.git.history import Change, Commit, History

PlanReader = JsonReader | OwnedReader

_NEARBY = 3


class Walker:
    """`inherited` gives, for a merge that brought in work which is not audited, where that ends."""

    def __init__(
        self, history: History, is_record: Callable[[str], bool], inherited: Mapping[str, str]
    ) -> None:
        self._history, self._is_record, self._inherited = history, is_record, inherited

    def walk(self, commits: list[Commit], reader: PlanReader) -> Iterator[PlanStep]:
        places = {commit.id: place for place, commit in enumerate(commits)}
        work: list[Commit] = []
        reached = 0
        for step in reader.steps(commits):
            place = places[step.commit.id]
            work += [code for c in commits[reached : place + 1] if (code := self._code(c)).changes]
            reached = place + 1
            step.nearby = commits[max(place - _NEARBY, 0) : place + 2]
            self._look_around(step, reader)
            if step.passes and work:
                passed = [edit.new for edit in step.passes]
                step.signs = signs_of(self._history, work[-1].changes, passed, work[-1].id)
            if step.claimed or step.parts:
                step.work, work = work, []  # That work is spoken for.
            yield step

    def branch_steps(self, revisions: str, reader: PlanReader) -> Iterator[PlanStep]:
        """The steps of a branch, from where it left."""
        if commits := self._history.commits(revisions):
            yield from self.walk(commits, reader.at(f"{commits[0].id}^"))

    def _look_around(self, step: PlanStep, reader: PlanReader) -> None:
        commit = step.commit
        if base := self._inherited.get(commit.id):
            step.keep_shared(step_between(commit, reader.at(base).entries, step.entries))
            step.error = step.error if reader.path in self._own(commit) else ""
        if len(commit.parents) > 1 and (step.passes or step.deleted):
            self._split_merge(step, reader)
        if step.deleted and not step.is_archived:
            texts = archived_texts(self._history, commit, reader.path)
            step.is_archived = _holds(texts, step.removed)

    def _own(self, commit: Commit) -> Mapping[str, Change]:
        if not (base := self._inherited.get(commit.id)):
            return commit.changes
        changes = commit.changes.items()
        return {path: c for path, c in changes if c.after != self._history.blob_at(base, path)}

    def _code(self, commit: Commit) -> Commit:
        """The commit, less its changes to the records of the work."""
        changes = {path: c for path, c in self._own(commit).items() if not self._is_record(path)}
        return structs.replace(commit, changes=changes)

    def _split_merge(self, merge: PlanStep, reader: PlanReader) -> None:
        """A merge gathers many commits, so each pass is judged with the commit that made it."""
        ours, *theirs = merge.commit.parents
        side = [step for tip in theirs for step in self.branch_steps(f"{ours}..{tip}", reader)]
        finished = {
            e.wording[0] for step in side for e in step.removed if e.passes or step.is_archived
        }
        merge.is_archived = all(
            e.passes or e.wording[0] in finished for e in merge.removed
        ) and bool(finished)
        wordings = {edit.new.wording for step in side for edit in step.changed}
        own = {edit for edit in merge.reworded if edit.new.wording not in wordings}
        gathered = {edit.label: edit for edit in merge.passes if edit not in own}
        for part in reversed([part for step in side for part in (*step.parts, step)]):
            part.passes = [edit for edit in part.passes if edit.label in gathered]
            for edit in part.passes:
                if (whole := gathered.pop(edit.label, None)) is not None:
                    merge.passes.remove(whole)
                    if edit in part.reworded and whole in merge.reworded:
                        merge.reworded.remove(whole)
            if part.passes:
                part.merge = merge.commit
                merge.parts.insert(0, part)


def _holds(texts: Iterable[str], entries: list[Entry]) -> bool:
    """Whether one of the texts has nearly all of these entries."""
    spellings = [(e.description, json.dumps(e.description)[1:-1]) for e in entries]
    return any(
        sum(plain in text or escaped in text for plain, escaped in spellings) >= 0.9 * len(entries)
        for text in texts
    )
