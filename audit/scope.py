"""What `--session` and `--since` leave of a report."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from passdown.audit.git.steps import Tick
from passdown.exports.audit.report import Claim, Finding, Report, SessionRow
from passdown.model.errors import BadInput, EnvironmentFailed
from passdown.model.event import Event
from passdown.model.state import is_session
from passdown.store.workspace import Workspace
from passdown.system import clock
from passdown.system.git.history import Commit, History

if TYPE_CHECKING:
    from passdown.audit.journal_reader import JournalSide

_SHALLOW = EnvironmentFailed(
    "This clone is shallow, so the history to audit is not all here.",
    "Run `git fetch --unshallow`. In GitHub Actions, check out with `fetch-depth: 0`.",
)


class Scope:
    def __init__(self, history: History, journal: JournalSide | None, since: str | None) -> None:
        self._history, self._journal, self._since = history, journal, since
        self._base: str | None = None  # The last commit that is left out.
        self._commits_before: set[str] = set()
        self._events_before: set[str] = set()
        self._start = ""
        self._session: str | None = None
        self._session_passes: list[Claim] = []
        self._after_session = ""
        self.inherited: dict[str, str] = {}  # From a merge to the part of the base that it brought.

    def resolve(self, workspace: Workspace, commits: list[Commit]) -> None:
        if self._since:
            self._find_point(workspace, self._since)
        if self._history.is_shallow:
            self._require_whole()
        for commit in commits:
            if self._base and len(commit.parents) > 1 and commit.id not in self._commits_before:
                shared = self._history.merge_base(commit.id, self._base)
                if shared and not self._history.is_ancestor(shared, commit.parents[0]):
                    self.inherited[commit.id] = shared

    @property
    def is_a_range_of_commits(self) -> bool:
        return self._base is not None

    def place_among(self, rows: list[SessionRow], session: str | None) -> None:
        """What can be resolved only once the log's sessions are known."""
        if self._after_session:
            last = self._row(self._after_session, rows)
            self._leave_out(last.commits[-1].id)
        if session:
            row = self._row(session, rows)
            self._session, self._session_passes = row.id, row.passes

    def _row(self, name: str, rows: list[SessionRow]) -> SessionRow:
        named = [
            row
            for row in rows
            if row.status != "commit" and (name == row.id or is_session(name, row.id))
        ]
        # A number means the journal's session before the log's, and an id means itself.
        matches = [row.id for row in named if row.id == name]
        matches = (
            matches
            or [row.id for row in named if row.status != "logged"]
            or [row.id for row in named]
        )
        if len(matches) > 1:
            raise BadInput(
                f"Session {name} can mean {' or '.join(matches)}.",
                "Give it in full.",
                code="ambiguous",
            )
        if not matches:
            raise BadInput(
                f"There is no session {name} here.",
                "See `passdown audit --full --all`.",
                code="unknown-session",
            )
        return next(row for row in named if row.id == matches[0])

    def has_event(self, event: Event) -> bool:
        is_recent = event.id not in self._events_before and (
            not self._start or event.at >= self._start
        )
        return is_recent and self._session in (None, event.session)

    def has_tick(self, tick: Tick) -> bool:
        is_recent = self._is_recent(tick.commit.id if tick.commit else None, tick.claim.at)
        return is_recent and (not self._session or tick.claim in self._session_passes)

    def narrow(self, report: Report) -> None:
        events = self._journal.reading.events if self._journal else []
        sessions = {event.session for event in events if self.has_event(event)}
        by_id = self._journal.reading.by_id if self._journal else {}

        def is_shown(event: str) -> bool:
            return event in by_id and self.has_event(by_id[event])

        def has_row(row: SessionRow) -> bool:
            if row.status not in ("commit", "logged"):
                return row.id in sessions
            return self._session in (None, row.id) and self._is_recent(row.commits[-1].id, row.at)

        def has_finding(found: Finding) -> bool:
            if (
                found.at is None
            ):  # It is about the present: damage, or an edit that is not committed.
                return found.commit not in self._commits_before
            if self._session not in (None, found.session):
                return False
            return is_shown(found.event) if found.event else self._is_recent(found.commit, found.at)

        report.findings = list(filter(has_finding, report.findings))
        report.sessions = list(filter(has_row, report.sessions))
        report.plan_changes = [change for change in report.plan_changes if is_shown(change.event)]
        limits = (
            self._session and f"only session {self._session}",
            self._since and f"since {self._since}",
        )
        report.scope = ", ".join(filter(None, limits))

    def _is_recent(self, commit: str | None, at: str) -> bool:
        return commit not in self._commits_before and at >= self._start

    def _find_point(self, workspace: Workspace, point: str) -> None:
        carriers = self._journal.carriers.by_event if self._journal else {}
        if commit := self._history.commit_id(point):
            self._leave_out(commit)
            self._events_before = {e for e, c in carriers.items() if c.id in self._commits_before}
        elif span := clock.span(point):
            self._start = span[0][:19]
        elif self._history.is_shallow:
            raise _SHALLOW
        elif not self._journal and re.fullmatch("session:.+", point):
            self._after_session = point.removeprefix("session:")
        elif self._journal:
            from passdown.store.points import events_at

            with workspace.journal(damaged_ok=True) as journal:
                events = list(events_at(workspace, journal, point))
            self._events_before = {event.id for event in events}
            if carrier := carriers.get(events[-1].id):
                self._leave_out(carrier.id)
            else:
                self._start = events[-1].at[:19]
        else:
            raise BadInput(
                f"{point!r} is no git revision or time.",
                "Try `HEAD~10` or `2026-03-09`.",
                code="unknown-point",
            )

    def _leave_out(self, commit: str) -> None:
        self._base, self._commits_before = commit, self._history.ancestors(commit)

    def _require_whole(self) -> None:
        """What a commit changed cannot be told without its parent."""
        for root in self._history.roots("HEAD"):
            header = self._history.blob(root).partition(b"\n\n")[0]
            if b"\nparent " in header and root not in self._commits_before:
                [commit] = self._history.commits(root)
                if commit.at >= self._start:
                    raise _SHALLOW
