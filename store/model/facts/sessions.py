"""A session opens, tells of its work, and closes."""

from typing import Any

from passdown.store.model.event import Event, Fact
from passdown.store.model.state import (
    Batch,
    Blocker,
    Decision,
    LastEntry,
    Notes,
    Session,
    State,
    session_number,
)
from passdown.store.model.task import Task
from passdown.store.model.tokens import Tokens

# How much of each growing list the state keeps. The journal has the rest.
STEPS_KEPT = 12
DECISIONS_KEPT = 12
BATCHES_KEPT = 100


class SessionStarted(Fact, frozen=True):
    """A session opens. Said again of an open session, it changes the feature or the branch."""

    TYPE = "session.started"
    agent: str
    worktree: str
    feature: str | None = None
    head: str | None = None
    ritual: bool = True  # False when a record opened the session, not `start`.
    role: str = ""
    takes_over: str | None = None
    kept_changes: list[str] = []
    task: str = ""  # A one-off task, in place of a feature.
    settings: dict[str, Any] | None = None  # For an agent: guarded settings not at their default.

    def describe(self) -> str:
        return self.agent + (f", taking over {self.takes_over}" if self.takes_over else "")

    def evolve(self, state: State, event: Event) -> None:
        if event.session is None:
            return
        session = state.session(event.session)
        if session is None:
            session = Session(
                event.session, self.agent, self.worktree, event.at, event.at, self.ritual
            )
            session.head, session.clock, session.settings = self.head, event.clock, self.settings
            state.sessions[session.id] = session
        session.agent = self.agent
        session.ritual |= self.ritual
        session.role = self.role or session.role
        if self.task or self.feature:
            session.task, session.feature = self.task, self.feature
        if feature := state.feature(self.feature):
            feature.begin(session)
        before = state.last_entry.unfinished if state.last_entry else None
        if before and before.id == self.takes_over != session.takes_over:
            session.takes_over = before.id
            session.steps = (before.steps + session.steps)[-STEPS_KEPT:]
            session.check = session.check or before.check
            session.red_checks = before.red_checks | session.red_checks
        state.current = session.id
        state.last_number = max(state.last_number, session_number(session.id))
        state.notes = Notes(state.notes.phase, state.notes.last_step, state.notes.next_step)


class SessionEnded(Fact, frozen=True):
    """A session closes. This is its whole progress entry, so the log needs no other event."""

    TYPE = "session.ended"
    COMPOSED = ("state", "next", "evidence", "decided", "broken")
    state: list[str]
    next: list[str]
    subject: str = "setup"  # The feature's id as people saw it then.
    feature: str | None = None
    evidence: list[str] = []
    decided: list[str] = []
    commits: list[str] = []
    broken: list[str] = []
    cut: str | None = None  # Why it was cut off; None when it ended itself.
    failed: list[str] = []  # Features left with a `fail` or a red latest check.
    head: str | None = None
    uncommitted: dict[str, str | None] = {}  # Path to blob id; None for a deleted file.
    fingerprint: str | None = None
    heeded: list[str] = []  # The verdicts that no later briefing needs.
    tokens: Tokens | None = None  # As the agent's transcript tells.
    cost: float | None = None  # In US dollars, where its tool states one.
    task: Task | None = None  # Only with `share_prompts`.

    def describe(self) -> str:
        return f"{' '.join(self.state)} Next: {'; '.join(self.next) or 'none'}"

    def evolve(self, state: State, event: Event) -> None:
        state.log_trace ^= event.trace
        session = state.sessions.pop(event.session or "", None)
        state.current = next(reversed(state.sessions), None) if session else state.current
        state.last_number = max(state.last_number, session_number(event.session or ""))
        state.last_entry = LastEntry(
            event.session, self.state, self.broken, self.next, self.commits, self.cut
        )
        state.last_entry.task = self.task
        state.uncommitted, state.fingerprint = self.uncommitted, self.fingerprint
        for verdict in self.heeded:
            state.verdicts.pop(verdict, None)
        if self.cut is not None:
            state.last_entry.unfinished = session
            return
        state.notes.last_step, state.notes.next_step = "; ".join(self.state), "; ".join(self.next)
        if self.feature not in self.failed and (spared := state.feature(self.feature)):
            spared.strikes = spared.strikes if spared.stuck else 0
        for feature in filter(None, map(state.feature, self.failed)):
            feature.strikes += 1


class NoteAdded(Fact, frozen=True):
    """The step just finished."""

    TYPE = "note.added"
    text: str
    next: str = ""
    role: str = ""
    phase: str = ""

    def describe(self) -> str:
        return self.text + (f" Next: {self.next}" if self.next else "")

    def evolve(self, state: State, event: Event) -> None:
        notes = state.notes
        notes.last_step = self.text
        if self.next:
            notes.next_step = self.next
        if session := state.sessions.get(event.session or ""):
            if self.phase and self.phase != notes.phase:
                session.closed_phase = notes.phase
            if self.role:
                session.role = self.role
            session.steps.append(self.text)
            del session.steps[:-STEPS_KEPT]
        if self.phase:
            notes.phase = self.phase


class DecisionMade(Fact, frozen=True):
    """A choice that later sessions should not make again."""

    TYPE = "decision.made"
    choice: str
    why: str
    revisit_if: str = ""
    feature: str | None = None  # The one that its session worked on.
    ruled_out: bool = False  # It is an approach that failed, and `choice` says so too.
    replaces: str | None = None

    def describe(self) -> str:
        return f"{self.choice} - {self.why}"

    def evolve(self, state: State, event: Event) -> None:
        state.decision_count += 1
        state.decision_trace ^= event.trace
        state.decisions[event.id] = decision = Decision(self.choice, self.why, self.revisit_if)
        _keep_latest(state.decisions, DECISIONS_KEPT)
        if session := state.session(event.session):
            session.decisions.append(decision)


class BlockerRaised(Fact, frozen=True):
    """Something stands in the way, of one feature or of all."""

    TYPE = "blocker.raised"
    text: str
    feature: str | None = None

    def describe(self) -> str:
        return self.text

    def evolve(self, state: State, event: Event) -> None:
        state.blockers[event.id] = Blocker(self.text, self.feature)


class Resolved(Fact, frozen=True):
    """A blocker is gone, or a decision no longer stands."""

    TYPE = "item.resolved"
    subject: str

    def describe(self) -> str:
        return self.subject[:7]

    def evolve(self, state: State, event: Event) -> None:
        state.blockers.pop(self.subject, None)
        state.decisions.pop(self.subject, None)
        state.decision_trace ^= event.trace


class CommitRecorded(Fact, frozen=True):
    """A git commit made during a session."""

    TYPE = "commit.recorded"
    commit: str
    subject: str

    def describe(self) -> str:
        return f"{self.commit[:7]} {self.subject}"

    def evolve(self, state: State, event: Event) -> None:
        if session := state.session(event.session):
            session.commits.append(self.commit)


class ResultStored(Fact, frozen=True):
    """One finished item of a batch."""

    TYPE = "result.stored"
    batch: str
    key: str
    value: str = ""
    total: int | None = None  # The size of the batch, where its worker knows it.
    again: bool = False  # It replaces an earlier result for the key, so the count stays.

    def describe(self) -> str:
        return f"{self.batch} {self.key}"

    def evolve(self, state: State, event: Event) -> None:
        before = state.batches.pop(self.batch, None) or Batch()
        count = before.count + (not self.again)
        state.batches[self.batch] = Batch(count, self.key, self.total or before.total)
        _keep_latest(state.batches, BATCHES_KEPT)


def _keep_latest(items: dict[str, Any], most: int) -> None:
    if len(items) > most:
        del items[next(iter(items))]
