"""The part of an audit that needs nothing but git history."""

from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import structs

from passdown.audit.git.log_history import LogHistory, added_text, prose
from passdown.audit.git.log_sessions import LoggedSessions
from passdown.audit.git.sources import SourceFinder
from passdown.audit.git.steps import PlanChange, Tick
from passdown.audit.git.walker import PlanReader, Walker, commit_rows
from passdown.audit.pass_words import texts_of
from passdown.audit.timeline import Timeline
from passdown.exports.audit.report import Claim, SessionRow
from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.model.text import counted, some
from passdown.plans.file_names import rank_handoffs
from passdown.plans.formats.entries import Entry
from passdown.store.secrets.redacted import RedactedTexts
from passdown.system.git.history import Commit, History
from passdown.system.places import FOLDER, JOURNAL
from passdown.system.progress import Track


class RedactedHistory(History):
    """The past as if a redacted text had always been masked, which is how the journal tells it."""

    def __init__(self, root: Path, redacted: RedactedTexts) -> None:
        super().__init__(root)
        self._redacted = redacted

    def blob(self, blob: str) -> bytes:
        return self._redacted.mask_bytes(super().blob(blob))

    def commits(self, *revisions: str, first_parent: bool = True) -> list[Commit]:
        mask = self._redacted.mask
        return [
            structs.replace(commit, subject=mask(commit.subject), body=mask(commit.body))
            for commit in super().commits(*revisions, first_parent=first_parent)
        ]


class GitSide:
    def __init__(
        self,
        history: History,
        config: Config,
        list_name: str | None,
        log_name: str | None,
        folder: str,
    ) -> None:
        self._history = history
        self.head = history.commit_id("HEAD")
        self.commits = history.commits(self.head) if self.head else []
        self.sources = SourceFinder(history, self.commits, config, folder).find(list_name, log_name)
        self.reader = self.sources.reader
        self.inherited: dict[str, str] = {}
        self.walker = Walker(history, self._is_record, self.inherited)
        self.branches: list[list[PlanChange]] = []  # This one's steps, then those of unmerged ones.
        self.log = LogHistory(history)

    def gather(self, track: Track, everywhere: bool) -> Timeline:
        self.branches = [[]]
        if self.reader:
            # The bar counts all commits, since the work between two steps is read too.
            bar = iter(track(self.commits, "Reading history", len(self.commits)))
            for step in self.walker.walk(self.commits, self.reader):
                self.branches[0].append(step)
                next(commit for commit in bar if commit is step.commit)
            deque(bar, maxlen=0)
            self.branches += self._unmerged_steps(self.reader) if everywhere else []
        self.log.read(self.sources.log_versions, track)
        log = [step for step in self.log.steps if step.commit.id not in self.inherited]
        logged = {step.commit.id: step.added for step in log}
        timeline = Timeline(
            self.commits, [step for branch in self.branches for step in branch], log, logged
        )
        for step in (
            part for whole in timeline.changes for part in (*whole.parts, whole) if part.passes
        ):
            if step.merge or step.branch:  # The log was read along first parents only.
                logged |= {
                    commit.id: self._added_to_log(commit)
                    for commit in step.nearby
                    if self.sources.log_path in commit.changes
                }
        return timeline

    def sessions(self, timeline: Timeline, known: Callable[[str], bool]) -> list[SessionRow]:
        """Those of the log, then the commits outside them. A journal may have `known` a commit."""
        own, *unmerged = map(commit_rows, self.branches)
        logged = {commit: text for commit, text in timeline.logged.items() if not known(commit)}
        entries = [entry for entry in self.log.entries() if entry.commit.id in logged]
        timeline.history = self._history
        timeline.ticks[:0] = [
            _tick(claim, entry, step, timeline.logged)
            for steps, rows in zip(self.branches, (own, *unmerged), strict=True)
            for step in steps
            if step.claimed
            for entry, claim in zip(step.claimed, rows[step.commit.id].passes, strict=True)
        ]
        told = LoggedSessions(
            entries, own, logged, [row.number for row in timeline.reading.rows.values()]
        )
        told.share_out([commit for commit in self.commits if commit.id not in self.inherited])
        timeline.sessions[:0] = told.sessions
        return [*told.rows, *(row for rows in unmerged for row in rows.values())]

    def journal_removal(self) -> Commit | None:
        """For a project that has no journal: the commit that took the last one away."""
        for commit in reversed(self.commits):
            if changes := [
                c for path, c in commit.changes.items() if path.startswith(f"{JOURNAL}/")
            ]:
                return None if commit.is_revert or any(c.after for c in changes) else commit
        return None

    def _added_to_log(self, commit: Commit) -> str:
        change = commit.changes[self.sources.log_path or ""]
        return added_text(self._text(change.before), self._text(change.after))

    def _text(self, blob: str | None) -> str:
        return prose(self._history.blob(blob)) if blob else ""

    def text_of(self, path: str) -> str:
        """A file as HEAD has it."""
        return self._text(self.head and self._history.blob_at(self.head, path))

    def _is_record(self, path: str) -> bool:
        return (
            path in self.sources.paths
            or path.startswith(f"{FOLDER}/")
            or bool(rank_handoffs([path]))
        )

    def _unmerged_steps(self, reader: PlanReader) -> Iterator[list[PlanChange]]:
        """For each branch that HEAD does not contain, the steps that no earlier one has."""
        seen: set[str] = set()
        for branch, tip in self._history.unmerged_branches().items():
            walk = self.walker.branch_steps(f"HEAD..{tip}", reader)
            steps = [step for step in walk if step.commit.id not in seen]
            for step in steps:
                seen.add(step.commit.id)
                for part in (step, *step.parts):
                    part.branch = branch
            yield steps

    def remarks(self, everywhere: bool) -> list[str]:
        """The doubts about the latest plan file. With a journal, `init` has voiced them."""
        steps = self.branches[0]
        notes = self.reader.warnings[:3] if self.reader else []
        if all(step.error for step in steps):
            cause = f"No version of the list can be read. {steps[-1].error}"
            raise BadInput(cause, "Mend it, or see --features.")
        if steps[-1].error:
            notes = ["The latest list cannot be read; the counts are from the one before."]
        if others := self.sources.other_plans:
            notes.append(f"Other lists, for --features: {some(others, 3)}.")
        if not everywhere and (
            count := self._history.unmerged_changes(self.reader.path if self.reader else "")
        ):
            left_out = f"Left out: {counted(count, 'commit')} to the list on other branches."
            notes.append(f"{left_out} See `passdown audit --all`.")
        return notes


def _tick(claim: Claim, entry: Entry, step: PlanChange, logged: dict[str, str]) -> Tick:
    step = next((p for p in step.parts if any(e.label == claim.feature for e in p.passes)), step)
    said = texts_of(step, logged)
    return Tick(claim, entry, entry.path or step.path, step.commit, step.work, said, step)
