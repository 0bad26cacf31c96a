"""What `--session` and `--since` leave of a report."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passdown.api.workspace import Workspace
from passdown.exports.audit.report import Finding, Report, SessionRow
from passdown.store import clock
from passdown.store.git.history import History
from passdown.store.model.errors import BadInput
from passdown.store.model.state import is_session

if TYPE_CHECKING:
    from passdown.api.audit.journal_side import JournalSide


class Scope:
    def __init__(
        self,
        workspace: Workspace,
        history: History,
        journal: JournalSide | None,
        session: str | None,
        since: str | None,
    ) -> None:
        self._history, self._journal, self._since = history, journal, since
        self._session = _find_session(journal, session) if session else None
        self._commits_before: set[str] = set()
        self._events_before: set[str] = set()
        self._start = ""
        if since:
            self._resolve(workspace, since)
        self._events = {
            event.id: event.session
            for event in (journal.chronicle.events if journal else [])
            if event.id not in self._events_before
            and event.at >= self._start
            and self._session in (None, event.session)
        }

    def has_event(self, event: str) -> bool:
        return event in self._events

    def narrow(self, report: Report) -> None:
        sessions = set(self._events.values())

        def shows(row: SessionRow) -> bool:
            if row.status != "commit":
                return row.id in sessions
            return not self._session and self._is_recent(row.commits[-1].id, row.at)

        report.findings = list(filter(self._has_finding, report.findings))
        report.sessions = list(filter(shows, report.sessions))
        limits = (
            self._session and f"only session {self._session}",
            self._since and f"since {self._since}",
        )
        report.scope = ", ".join(filter(None, limits))

    def _has_finding(self, found: Finding) -> bool:
        if found.at is None:
            return True  # It is about the present: damage, or an edit that is not committed.
        if self._session not in (None, found.session):
            return False
        if found.event:
            return found.event in self._events
        return self._is_recent(found.commit, found.at or "")

    def _is_recent(self, commit: str | None, at: str) -> bool:
        return commit not in self._commits_before and at >= self._start

    def _resolve(self, workspace: Workspace, point: str) -> None:
        carriers = self._journal.carriers.by_event if self._journal else {}
        if commit := self._history.commit_id(point):
            self._commits_before = self._history.ancestors(commit)
            self._events_before = {e for e, c in carriers.items() if c.id in self._commits_before}
        elif span := clock.span(point):
            self._start = span[0][:19]
        elif self._journal:
            from passdown.api.replay.points import events_at

            with workspace.journal(damaged_ok=True) as journal:
                events = list(events_at(workspace, journal, point))
            self._events_before = {event.id for event in events}
            if carrier := carriers.get(events[-1].id):
                self._commits_before = self._history.ancestors(carrier.id)
            else:
                self._start = events[-1].at[:19]
        else:
            raise BadInput(
                f"{point!r} is no git revision or time.", "Try `HEAD~10` or `2026-03-09`."
            )


def _find_session(journal: JournalSide | None, name: str) -> str:
    if journal is None:
        raise BadInput("Without a journal there are no sessions.", "Use --since REVISION instead.")
    matches = [session for session in journal.chronicle.rows if is_session(name, session)]
    if len(matches) > 1:
        raise BadInput(f"Session {name} can mean {' or '.join(matches)}.", "Give it in full.")
    if not matches:
        raise BadInput(f"There is no session {name} here.", "See `passdown audit --all`.")
    return matches[0]
