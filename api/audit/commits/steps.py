"""Walks the versions of the list, and notes what is suspicious about each step between two."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import compress
from operator import is_not
from typing import NamedTuple
from unicodedata import normalize

from msgspec import Struct, field

from passdown.api.audit.commits.tracking import Version
from passdown.api.audit.commits.weakening import weakenings_in
from passdown.exports.audit.report import Exhibit
from passdown.exports.logs.names import rank_handoffs
from passdown.exports.plans.pairs import match
from passdown.exports.plans.reader import Entry, FeatureFile, read_list
from passdown.store.git.history import Change, Commit, History
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.text import one_line

BULK = 10
_TICK = re.compile(r"\[[ xX]\]|[✅✓✔☑☐⬜]\ufe0f?")


class Edit(NamedTuple):
    """What a commit did to one entry. `old` and `new` are the same for one that came or went."""

    old: Entry
    new: Entry

    @property
    def label(self) -> str:
        return label(self.new)


class Step(Struct):
    """One commit to the list."""

    commit: Commit
    entries: list[Entry]  # The list as it left it; as it last could be read, if there is an error.
    error: str = ""
    file: FeatureFile | None = None
    changed: list[Edit] = []
    added: list[Entry] = []
    removed: list[Entry] = []
    passed: list[Entry] = []  # Those that it marked, and those that it added as passing.
    code: Commit | None = None  # The commit with the code for these passes.
    weakenings: list[Exhibit] = []
    suspects: dict[str, list[Edit]] = field(default_factory=lambda: defaultdict(list))  # By kind.

    def excuse(self, is_innocent: Callable[[str, Edit], bool]) -> None:
        for kind, edits in self.suspects.items():
            edits[:] = [edit for edit in edits if not is_innocent(kind, edit)]
        if len(self.suspects["bulk-pass"]) < BULK:
            self.suspects["bulk-pass"] = []


def label(entry: Entry) -> str:
    """What to call an entry in a report."""
    return entry.id or one_line(entry.description, 80)


def is_reworded(edit: Edit) -> bool:
    """Ticking a step off, or putting the steps in another order, does not change what is asked."""

    def gist(entry: Entry) -> list[str]:
        return sorted(normalize("NFC", _TICK.sub("", text).strip()) for text in entry.wording)

    return edit.old.wording != edit.new.wording and gist(edit.old) != gist(edit.new)


class Walker:
    def __init__(self, history: History, config: Config, not_code: set[str]) -> None:
        self._history, self._config, self._not_code = history, config, not_code

    def walk(
        self,
        commits: Iterable[Commit],
        versions: dict[str, Version],
        start: FeatureFile | None = None,
    ) -> Iterator[Step]:
        previous, code, last = start, None, next(reversed(versions), None)
        contents = self._history.blobs([v.blob for v in versions.values() if v.blob])
        for commit in commits:
            if self._has_code(commit):
                code = commit
            # A list that is removed and comes back is judged by what it comes back with.
            if not (version := versions.get(commit.id)) or not (version.blob or commit.id == last):
                continue
            before = previous.entries if previous else []
            try:
                current = (
                    read_list(next(contents), version.path, self._config, previous)
                    if version.blob
                    else None
                )
            except BadInput as error:
                yield Step(commit, before, error=error.cause)
                continue
            step = _compare(commit, before, current.entries if current else [])
            step.file = current
            # The first version is the starting point: a list may well describe finished work.
            if previous is not None:
                self._inspect(step, code, version.path)
            if step.passed:
                code = None  # That code is spoken for.
            previous = current
            yield step

    def uncommitted(self, committed: FeatureFile) -> Step | None:
        """The step from HEAD's list to the one on disk, if that can be read."""
        try:
            data = (self._history.root / committed.name).read_bytes()
            current = read_list(data, committed.name, self._config, committed)
        except (OSError, BadInput):
            return None
        step = _compare(Commit("", [], "", "", "", False, {}), committed.entries, current.entries)
        self._inspect(step, None, committed.name)
        return step

    def _has_code(self, commit: Commit) -> bool:
        return any(
            path not in self._not_code
            and not path.startswith(".passdown/")
            and not rank_handoffs([path])
            for path in commit.changes
        )

    def _inspect(self, step: Step, code: Commit | None, path: str) -> None:
        suspects, passes = step.suspects, [Edit(entry, entry) for entry in step.passed]
        suspects["feature-deleted"] = [Edit(entry, entry) for entry in step.removed]
        suspects["added-passing"] = [Edit(entry, entry) for entry in step.added if entry.passes]
        for edit in step.changed:
            flipped = edit.new.passes and not edit.old.passes
            if flipped:
                suspects["bulk-pass"].append(edit)
            if is_reworded(edit):
                suspects["reworded-on-pass" if flipped else "feature-reworded"].append(edit)
            if edit.old.passes and not edit.new.passes:
                suspects["regressed"].append(edit)
        if passes and code:
            step.code, step.weakenings = code, weakenings_in(self._history, code.changes)
            suspects["tests-weakened"] = passes if step.weakenings else []
        else:
            suspects["pass-without-code"] = passes
        step.excuse(lambda kind, edit: False)
        if len(step.commit.parents) > 1 and any(suspects[kind] for kind in _OF_ONE_COMMIT):
            self._excuse_merge(step, path)

    def _excuse_merge(self, step: Step, path: str) -> None:
        """A merge gathers many commits, so judge each pass by the commit that made it."""
        ours, *theirs = step.commit.parents
        side = [s for parent in theirs for s in self.side_steps(f"{ours}..{parent}", path)]
        passed = {label(entry) for s in side for entry in s.passed}
        accused = {
            (kind, e.label) for s in side for kind, edits in s.suspects.items() for e in edits
        }
        changed = {edit.new.wording for s in side for edit in s.changed}

        def is_innocent(kind: str, edit: Edit) -> bool:
            if kind == "reworded-on-pass" and edit.new.wording not in changed:
                return False  # The merge itself reworded it.
            return (
                kind in _OF_ONE_COMMIT
                and edit.label in passed
                and (kind, edit.label) not in accused
            )

        reworded = step.suspects["reworded-on-pass"]
        step.suspects["feature-reworded"] += [
            e for e in reworded if is_innocent("reworded-on-pass", e)
        ]
        step.excuse(is_innocent)

    def side_steps(self, revisions: str, path: str) -> Iterator[Step]:
        """The steps of a branch, from where it left."""
        commits = self._history.commits(revisions)
        changes: dict[str, Change] = {c.id: c.changes[path] for c in commits if path in c.changes}
        if not changes:
            return iter(())
        start = None
        if forked := next(iter(changes.values())).before:
            with suppress(BadInput):
                start = read_list(self._history.blob(forked), path, self._config)
        return self.walk(commits, {c: Version(path, to.after) for c, to in changes.items()}, start)


# The kinds that are about two things happening in the same commit.
_OF_ONE_COMMIT = (
    "bulk-pass",
    "added-passing",
    "reworded-on-pass",
    "tests-weakened",
    "pass-without-code",
)


def _compare(commit: Commit, before: list[Entry], after: list[Entry]) -> Step:
    # Most commits only flip a mark. The reader hands back unchanged entries as the same objects.
    pairs = list(compress(zip(before, after, strict=False), map(is_not, before, after)))
    removed: list[Entry] = []
    added: list[Entry] = []
    if len(before) != len(after) or any((a.id, a.wording) != (b.id, b.wording) for a, b in pairs):
        pairs, removed, added = match(before, after)
    changed = [Edit(old, new) for old, new in pairs if old is not new]
    passed = [new for old, new in changed if new.passes and not old.passes]
    passed += [entry for entry in added if entry.passes]
    return Step(commit, after, changed=changed, added=added, removed=removed, passed=passed)
