"""Walks the versions of the plan file, and makes a step of each."""

from collections.abc import Iterator
from contextlib import suppress

from passdown.api.audit.commits.steps import Step, step_between
from passdown.api.audit.commits.suites import weakenings_in
from passdown.exports.logs.names import rank_handoffs
from passdown.exports.plans.reader import FeatureFile, read_list
from passdown.store.git.history import Commit, History
from passdown.store.git.versions import FileVersion, read_versions, versions_of
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput


class Walker:
    def __init__(self, history: History, config: Config, not_code: set[str]) -> None:
        self._history, self._config, self._not_code = history, config, not_code
        self.file: FeatureFile | None = None  # The latest version that could be read.

    def walk(self, commits: list[Commit], versions: list[FileVersion]) -> Iterator[Step]:
        ahead, code = iter(commits), None
        for (commit, path, blob), content in read_versions(self._history, versions):
            for earlier in ahead:
                code = earlier if self._has_code(earlier) else code
                if earlier is commit:
                    break
            before = self.file.entries if self.file else None
            try:
                self.file = read_list(content, path, self._config, self.file) if blob else None
            except BadInput as error:
                yield Step(commit, before or [], error=error.cause)
                continue
            step = step_between(commit, before, self.file.entries if self.file else [])
            if step.passes and len(commit.parents) > 1:
                self._split_merge(step, path)
            if step.passes and code:
                step.weakenings = weakenings_in(self._history, code.changes)
            if step.claimed:
                step.code, code = code, None  # That code is spoken for.
            yield step

    def branch_steps(self, revisions: str, path: str) -> Iterator[Step]:
        """The steps of a branch, from where it left."""
        commits = self._history.commits(revisions)
        versions = versions_of(path, commits)
        walker = Walker(self._history, self._config, self._not_code)
        if versions and (forked := versions[0].commit.changes[path].before):
            with suppress(BadInput):
                walker.file = read_list(self._history.blob(forked), path, self._config)
        return walker.walk(commits, versions)

    def uncommitted(self) -> Step | None:
        """The step from the last version to the one on disk, if that can be read."""
        with suppress(OSError, BadInput):
            if last := self.file:
                content = (self._history.root / last.name).read_bytes()
                entries = read_list(content, last.name, self._config, last).entries
                return step_between(Commit("", [], "", "", "", False, {}), last.entries, entries)
        return None

    def _has_code(self, commit: Commit) -> bool:
        return any(
            not (path in self._not_code or path.startswith(".passdown/") or rank_handoffs([path]))
            for path in commit.changes
        )

    def _split_merge(self, merge: Step, path: str) -> None:
        """A merge gathers many commits, so each pass is judged with the commit that made it."""
        ours, *theirs = merge.commit.parents
        side = [step for tip in theirs for step in self.branch_steps(f"{ours}..{tip}", path)]
        wordings = {edit.new.wording for step in side for edit in step.changed}
        own = [edit for edit in merge.reworded if edit.new.wording not in wordings]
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
