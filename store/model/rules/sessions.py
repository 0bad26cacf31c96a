"""How a session opens and closes, and what its progress entry says."""

import re
from itertools import islice

from passdown.store.model.custody import HANDED_OVER
from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import Refused
from passdown.store.model.facts import CommitRecorded, SessionEnded, SessionStarted
from passdown.store.model.masking import mask
from passdown.store.model.rules import guards, picking, verdicts
from passdown.store.model.state import Check, Decision, Evidence, Feature, Session, State
from passdown.store.model.task import Task
from passdown.store.model.text import accept, one_line, some
from passdown.store.model.tokens import Tokens

MOST_UNCOMMITTED = 200  # Beyond this, the fingerprint alone accounts for the tree.

Uncommitted = dict[str, str | None]


class Start(Intent, frozen=True, kw_only=True):
    """Opens the context's session, or gives it another feature."""

    ritual: bool
    feature: str | None = None
    agent: str | None = None
    head: str | None = None
    before: Session | None = None  # The one that it takes over.
    kept_changes: list[str] = []
    task: str | None = None

    def decide(self, state: State, context: Context) -> Facts:
        before, own = self.before, state.session(context.session)
        inherited = [session.feature for session in (before, own) if session]
        if (feature := state.feature(self.feature)) and self.feature not in inherited:
            picking.require_in_plan(feature)
            picking.require_unstuck(feature)
        started = SessionStarted(
            agent=context.actor.name if self.agent is None else accept(self.agent, "--agent"),
            worktree=context.worktree,
            feature=self.feature,
            head=(before and before.head) or self.head,
            ritual=self.ritual,
            role=before.role if before else "",
            takes_over=before.id if before else None,
            kept_changes=self.kept_changes[:MOST_UNCOMMITTED],
            task=accept(self.task, "--task") if self.task is not None else "",
            settings=guards.guarded(context.config) if context.actor.agent or self.agent else None,
        )
        return [started]


class Restart(Intent, frozen=True):
    """Says again that a session started, where git has hidden the first saying."""

    started: SessionStarted

    def decide(self, state: State, context: Context) -> Facts:
        return [] if state.session(context.session) else [self.started]


class RecordCommits(Intent, frozen=True):
    subjects: dict[str, str]  # By commit, oldest first.

    def decide(self, state: State, context: Context) -> Facts:
        """Each commit counts once: for this session, a parallel one, or the one it took over."""
        known = {commit for session in state.sessions.values() for commit in session.commits}
        known.update(state.last_entry.commits if state.last_entry else [])
        return [
            # A secret that is cut in two would no longer be recognised.
            CommitRecorded(commit, one_line(mask(subject), 200))
            for commit, subject in self.subjects.items()
            if commit not in known and not re.search(r"\blog:? session \d", subject)
        ]


class End(Intent, frozen=True, kw_only=True):
    said: list[str]
    next: list[str]
    broken: list[str] = []
    cut: str | None = None
    adds_loose_ends: bool = True
    # The checkout, as the session leaves it.
    uncommitted: Uncommitted = {}
    fingerprint: str | None = None
    head: str | None = None
    lost_commits: list[str] = []  # Amended or rebased away.
    # From its agent's chat.
    tokens: Tokens | None = None
    cost: float | None = None
    task: Task | None = None

    def decide(self, state: State, context: Context) -> Facts:
        if (session := state.session(context.session)) is None:
            raise Refused(f"Session {context.session} is not open.", "See `passdown status`.")
        feature = state.feature(session.feature)
        if feature is None and session.evidence and not session.task:
            feature = state.feature(session.evidence[0].feature)
        loose = _loose_ends(state, session, self.uncommitted) if self.adds_loose_ends else []
        ended = SessionEnded(
            state=self.said,
            next=self.next,
            subject=feature.id if feature else _task(session),
            feature=feature.key if feature else None,
            evidence=[_evidence(state, item, feature) for item in session.evidence],
            decided=[_decision(decision) for decision in session.decisions],
            commits=[commit for commit in session.commits if commit not in self.lost_commits],
            broken=[*self.broken, *loose],
            cut=self.cut,
            failed=[] if self.cut else _failed(session),
            head=self.head,
            uncommitted=dict(islice(self.uncommitted.items(), MOST_UNCOMMITTED)),
            fingerprint=self.fingerprint,
            heeded=[] if self.cut else verdicts.heeded_by(state, session),
            tokens=self.tokens,
            cost=self.cost,
            task=self.task,
        )
        return [ended]


def on_behalf(session: Session, why: str, next_step: str, opening: str = "") -> End:
    """The entry that a session could not write for itself."""
    opening = opening or f"{'Closed' if why.startswith(HANDED_OVER) else 'Cut off'}: {why}."
    said = [opening, *(f"It said: {step}" for step in session.steps[-3:])]
    return End(said=said, next=[next_step] if next_step else [], cut=why)


def require_explained(paths: list[str]) -> None:
    if paths:
        raise Refused(
            f"No session accounts for the changes in {some(paths)}.",
            "Commit or stash them, or accept them with `passdown start --keep-changes`.",
        )


def _evidence(state: State, item: Evidence, subject: Feature | None) -> str:
    feature = state.feature(item.feature)
    name = f"{feature.id} " if feature and feature is not subject else ""
    if item.grade is None:
        return f"{name}failed: {item.text}"
    ran = f"{_ran(item.check)}; " if item.check and item.grade in ("verified", "checked") else ""
    doubts = "".join(f"\n{name}doubt, {doubt.kind}: {doubt.message}" for doubt in item.doubts)
    return f"{name}{item.grade}: {ran}{item.text}{doubts}"


def _task(session: Session) -> str:
    return f"task: {one_line(session.task, 300)}" if session.task else "setup"


def _decision(decision: Decision) -> str:
    revisit = f" - revisit if {decision.revisit_if}" if decision.revisit_if else ""
    return f"{decision.choice} - {decision.why}{revisit}"


def _loose_ends(state: State, session: Session, uncommitted: Uncommitted) -> list[str]:
    ends = [f"failing: {_ran(check)}" for check in session.red_checks.values()]
    if session.base_check and not session.base_check.green:
        result = "fails" if session.base_check.red else "unknown"
        ends.append(f"base check {result}: {_ran(session.base_check)}")
    ends += [f"blocker {event[:7]}: {blocker.text}" for event, blocker in state.blockers.items()]
    ends += [
        f"proposal {event[:7]} waits for a human: {state.proposals[event].summary}"
        for event in session.proposals
        if event in state.proposals
    ]
    if uncommitted:
        ends.append(f"uncommitted: {some(list(uncommitted), 10)}")
    return ends


def _failed(session: Session) -> list[str]:
    last_grades = {item.feature: item.grade for item in session.evidence}
    set_back = [key for key, grade in last_grades.items() if grade is None]
    return sorted({*set_back, *session.red_checks} - {""})


def _ran(check: Check) -> str:
    return f"`{check.command}` {check.outcome}"
