"""Infers what a commit was for from the ticks in the plan's history, and from the log."""

from bisect import bisect_left
from collections import Counter, defaultdict

from passdown.audit.git.steps import Tick, words
from passdown.audit.git_reader import GitSide
from passdown.evidence.pass_commits import own_commits, task_names
from passdown.exports.audit.report import SessionRow
from passdown.system.git.history import History
from passdown.system.git.lines import Source
from passdown.system.progress import Track

_NEARBY = 3  # A commit further before a tick must speak of its task.


class InferredWork:
    def __init__(self, history: History, git: GitSide, track: Track) -> None:
        self._history, self._line = history, git.commits
        timeline = git.gather(track, everywhere=False)
        rows = git.sessions(timeline, lambda commit: False)
        self._rows = {c.id: row for row in rows if row.status == "logged" for c in row.commits}
        self._places = {commit.id: place for place, commit in enumerate(git.commits)}
        self._planned_at: dict[str, int] = {}  # By description.
        for change in reversed(git.sources.changes):
            place = self._places[change.commit.id]
            self._planned_at |= {entry.description: place for entry in change.added}
        self._sharers = Counter(tick.change.commit.id for tick in timeline.ticks)
        planned = (entry for change in git.sources.changes for entry in change.added)
        self._all_names = list({n for e in planned for n in task_names(e.id, e.description)})
        self._ticks: dict[str, list[Tick]] = defaultdict(list)  # By each commit that came with it.
        for tick in timeline.ticks:
            for commit in tick.work:
                self._ticks[commit.id].append(tick)

    def ticks_behind(self, source: Source) -> list[Tick]:
        commit = source.commit
        if commit not in self._ticks and commit not in self._places:
            commit = self._merge_of(commit)
        return [tick for tick in self._ticks.get(commit, []) if self._is_own(tick, commit, source)]

    def session_of(self, source: Source) -> SessionRow | None:
        return self._rows.get(source.commit)

    def _merge_of(self, commit: str) -> str:
        """The one that brought it onto the main line."""
        place = bisect_left(self._line, True, key=lambda c: self._history.is_ancestor(commit, c.id))
        return self._line[place].id

    def _is_own(self, tick: Tick, commit: str, source: Source) -> bool:
        """Code from before the task was planned is not its work, nor is another author's."""
        planned = self._planned_at.get(tick.entry.description, 0)
        ticked = tick.change.commit
        work = [
            each
            for each in tick.work
            if each.id == ticked.id or self._places.get(each.id, planned + 1) > planned
        ]
        names = task_names(tick.entry.id, tick.entry.description)
        own = own_commits(
            work,
            names,
            self._all_names,
            is_shared=self._sharers[ticked.id] > 1,
            foreign={c.id for c in work if c.author != ticked.author and len(c.parents) < 2},
        )
        own = [c for c in own if c in own[-_NEARBY:] or words([c.subject]) & words(names)]
        # The records of the work, such as the plan itself, are not among a commit's changes here.
        is_merged = commit != source.commit
        return any(each.id == commit and (is_merged or source.path in each.changes) for each in own)
