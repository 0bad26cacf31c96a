"""Walks the versions of the plan: the work that came with each, and what became of its claims."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import groupby

from msgspec import structs

from passdown.audit.git.log_history import archived_texts
from passdown.audit.git.plan_versions import Plan, PlanReader
from passdown.audit.git.steps import PlanChange, label, step_between
from passdown.plans.file_names import is_foreign
from passdown.plans.formats.entries import Entry
from passdown.system.git.history import Change, Commit, History

# Settings and dependencies, which no feature is made of.
_TOOLING = re.compile(
    r"(^|/)(\.(?!github/workflows)[^/]+(/|$)|(eslint|prettier|biome|ruff|stylelint|tsconfig)[^/]*$)"
    r"|(\.lock|-lock\.\w+|\.sum)$"
)
_REPORT = re.compile(
    r"\.(md|txt|rst|log|out|jsonl?|csv|tsv|png|jpe?g|gif|webp|pdf|zip|db|sqlite3?|pid|tsbuildinfo)$"
    r"|(^|/)(screenshots?|reports?|[\w-]*-reports?|test-results|coverage)/|\.db-(wal|shm)$",
    re.IGNORECASE,
)
_NEARBY = 3  # How many commits before a step may hold its work or its entry.


class Walker:
    """`inherited` gives, for a merge that brought in work which is not audited, where that ends."""

    def __init__(
        self, history: History, is_record: Callable[[str], bool], inherited: Mapping[str, str]
    ) -> None:
        self._history = history
        self._is_record = is_record
        self._inherited = inherited
        self._commits = cache(history.commits)  # One merge may change many plans.

    def walk(self, commits: list[Commit], changes: list[PlanChange], reader: PlanReader) -> None:
        """Adds to each change what came with it."""
        places = {commit.id: place for place, commit in enumerate(commits)}
        work: list[Commit] = []
        reached = 0
        for place, together in groupby(changes, lambda change: places[change.commit.id]):
            since_last = map(self._code, commits[reached : place + 1])
            work += [code for code in since_last if code.changes]
            reached = place + 1
            steps = list(together)
            for step in steps:
                step.nearby = commits[max(place - _NEARBY, 0) : place + 2]
                self._add_context(step, reader)
                step.work = work if step.claimed else []
            if any(step.claimed for step in steps):
                work = []  # No later pass may count it again.

    def branch_steps(
        self, revisions: str, reader: PlanReader, plans: list[Plan]
    ) -> list[PlanChange]:
        """What a branch did to these plans, from where it left."""
        commits = self._commits(revisions)
        if not commits:
            return []
        reader = reader.at(f"{commits[0].id}^", plans)
        steps = reader.changes(commits)
        self.walk(commits, steps, reader)
        return steps

    def _add_context(self, step: PlanChange, reader: PlanReader) -> None:
        commit = step.commit
        if base := self._inherited.get(commit.id):
            at_base = reader.at(base, [reader.plans[step.plan]])
            theirs = [entry for plan in at_base.plans for entry in plan.entries]
            step.keep_shared(step_between(commit, theirs, step.entries or step.closed))
            if step.path not in self._own(commit):
                step.error = ""
        if len(commit.parents) > 1 and (step.claimed or step.deleted):
            self._split_merge(step, reader)
        if step.deleted and not step.is_archived:
            texts = archived_texts(self._history, commit, step.path)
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

    def _split_merge(self, merge: PlanChange, reader: PlanReader) -> None:
        """A merge gathers many commits, so each pass is judged with the commit that made it."""
        ours, *theirs = merge.commit.parents
        ranges, plans = (f"{ours}..{tip}" for tip in theirs), [reader.plans[merge.plan]]
        side = [step for commits in ranges for step in self.branch_steps(commits, reader, plans)]
        finished = {
            e.wording[0] for step in side for e in step.removed if e.passes or step.is_archived
        }
        all_finished = all(e.passes or e.wording[0] in finished for e in merge.removed)
        merge.is_archived = bool(finished) and all_finished
        wordings = {edit.new.wording for step in side for edit in step.changed}
        own = {edit for edit in merge.reworded if edit.new.wording not in wordings}
        kept = {edit.new for edit in own}
        gathered = {label(entry): entry for entry in merge.claimed if entry not in kept}
        for part in reversed([part for step in side for part in (*step.parts, step)]):
            part.passes = [edit for edit in part.passes if edit.label in gathered]
            made = {gathered.pop(edit.label, None) for edit in part.passes}
            told = {edit.label for edit in part.passes if edit in part.reworded}
            merge.passes = [edit for edit in merge.passes if edit.new not in made]
            merge.reworded = [e for e in merge.reworded if e.new not in made or e.label not in told]
            if part.passes:
                part.merge = merge.commit
                merge.parts.insert(0, part)


def is_work(path: str) -> bool:
    """Whether a feature could be made of this file: code, but also a page of the manual."""
    return not (_TOOLING.search(path) or is_foreign(path))


@lru_cache(maxsize=100_000)  # Each commit is asked about much the same paths.
def is_source(path: str) -> bool:
    return is_work(path) and not _REPORT.search(path)


def _holds(texts: Iterable[str], entries: list[Entry]) -> bool:
    """Whether one of the texts has nearly all of these entries."""
    spellings = [(e.description, json.dumps(e.description)[1:-1]) for e in entries]
    return any(
        sum(plain in text or escaped in text for plain, escaped in spellings) >= 0.9 * len(entries)
        for text in texts
    )
