"""What a session's progress entry says."""

from passdown.store.model.custody import HANDED_OVER
from passdown.store.model.facts import DecisionMade, SessionEnded
from passdown.store.model.state import Check, Evidence, Feature, Session, State
from passdown.store.model.text import some

MOST_UNCOMMITTED = 200  # Beyond this, the fingerprint alone accounts for the tree.

Uncommitted = dict[str, str | None]


def entry(
    state: State,
    session: Session,
    *,
    said: list[str],
    next_steps: list[str],
    broken: list[str],
    uncommitted: Uncommitted,
    cut: str | None = None,
) -> SessionEnded:
    feature = state.feature(session.feature)
    if feature is None and session.evidence:
        feature = state.feature(session.evidence[0].feature)
    return SessionEnded(
        state=said,
        next=next_steps,
        subject=feature.id if feature else "setup",
        feature=feature.key if feature else None,
        evidence=[_evidence(state, item, feature) for item in session.evidence],
        decided=[_decision(decision) for decision in session.decisions],
        commits=session.commits,
        broken=[*broken, *_loose_ends(state, session, uncommitted)],
        cut=cut,
        failed=[] if cut else _failed(session),
        uncommitted=dict(list(uncommitted.items())[:MOST_UNCOMMITTED]),
    )


def cut_entry(state: State, session: Session, why: str, uncommitted: Uncommitted) -> SessionEnded:
    """The entry that a session could not write for itself."""
    how = "Closed" if why.startswith(HANDED_OVER) else "Cut off"
    said = [f"{how}: {why}.", *(f"It said: {step}" for step in session.steps[-3:])]
    next_steps = [state.notes.next_step] if state.notes.next_step else []
    return entry(
        state,
        session,
        said=said,
        next_steps=next_steps,
        broken=[],
        uncommitted=uncommitted,
        cut=why,
    )


def _evidence(state: State, item: Evidence, subject: Feature | None) -> str:
    feature = state.feature(item.feature)
    name = f"{feature.id} " if feature and feature is not subject else ""
    if item.grade is None:
        return f"{name}failed: {item.text}"
    ran = f"{_ran(item.check)}; " if item.check and item.grade in ("verified", "checked") else ""
    return f"{name}{item.grade}: {ran}{item.text}"


def _decision(decision: DecisionMade) -> str:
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
