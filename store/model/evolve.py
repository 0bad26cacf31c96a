"""Folds events into the state.

`evolve` never refuses: merged history holds things that no single writer would have allowed,
and a cherry-pick leaves events whose feature or session is missing.
"""

from collections.abc import Callable, Iterable
from typing import Any

from passdown.store.model import custody, facts
from passdown.store.model.event import Event
from passdown.store.model.state import (
    Batch,
    Blocker,
    Check,
    Evidence,
    Feature,
    LastEntry,
    Mark,
    Notes,
    Session,
    State,
    session_number,
)

# How much of each growing list the state keeps. The journal has the rest.
STEPS_KEPT = 12
DECISIONS_KEPT = 12
PASSES_KEPT = 5
BATCHES_KEPT = 100


def replay(events: Iterable[Event]) -> State:
    state = State()
    for event in events:
        evolve(state, event)
    return state


def evolve(state: State, event: Event) -> None:
    state.events += 1
    if state.heads == event.parents:
        state.heads = [event.id]
    else:
        state.heads = [head for head in state.heads if head not in event.parents] + [event.id]
    if session := state.sessions.get(event.session or ""):
        session.last_at = event.at
        state.current = session.id
    if handler := _HANDLERS.get(type(event.data)):
        handler(state, event, event.data)


def _session(state: State, event: Event) -> Session | None:
    return state.sessions.get(event.session or "")


def _unknown(state: State, event: Event, fact: facts.Unknown) -> None:
    state.unknown[event.type] = state.unknown.get(event.type, 0) + 1


def _project_created(state: State, event: Event, fact: facts.ProjectCreated) -> None:
    if state.project is None:
        state.project, state.name = event.id, fact.name


# Adopted files


def _list_adopted(state: State, event: Event, fact: facts.ListAdopted) -> None:
    state.layout = event.id


def _log_adopted(state: State, event: Event, fact: facts.LogAdopted) -> None:
    state.last_number = max(state.last_number, fact.last_number)
    if fact.state or fact.broken or fact.next:
        state.last_entry = LastEntry(None, fact.state, fact.broken, fact.next)
    if fact.next:
        state.notes.next_step = "; ".join(fact.next)


def _handoff_adopted(state: State, event: Event, fact: facts.HandoffAdopted) -> None:
    old = state.notes
    state.notes = Notes(
        phase=fact.phase or old.phase,
        last_step=fact.last_step or old.last_step,
        next_step=fact.next_step or old.next_step,
        feature=fact.feature,
        role=fact.role,
        failing=fact.failing,
        remarks=fact.notes,
    )


# Sessions


def _session_started(state: State, event: Event, fact: facts.SessionStarted) -> None:
    if event.session is None:
        return
    session = _session(state, event)
    if session is None:
        session = Session(event.session, fact.agent, fact.worktree, event.at, event.at, fact.ritual)
        session.head = fact.head
        state.sessions[session.id] = session
    session.agent = fact.agent
    session.ritual |= fact.ritual
    session.feature = fact.feature or session.feature
    session.role = fact.role or session.role
    before = state.last_entry.unfinished if state.last_entry else None
    if before and before.id == fact.takes_over != session.takes_over:
        session.takes_over = before.id
        session.steps = (before.steps + session.steps)[-STEPS_KEPT:]
        session.check = session.check or before.check
        session.red_checks = before.red_checks | session.red_checks
    state.current = session.id
    state.last_number = max(state.last_number, session_number(session.id))
    state.notes = Notes(state.notes.phase, state.notes.last_step, state.notes.next_step)


def _session_ended(state: State, event: Event, fact: facts.SessionEnded) -> None:
    session = state.sessions.pop(event.session or "", None)
    state.current = next(reversed(state.sessions), None) if session else state.current
    state.last_number = max(state.last_number, session_number(event.session or ""))
    state.last_entry = LastEntry(
        event.session, fact.state, fact.broken, fact.next, fact.commits, fact.cut
    )
    state.uncommitted, state.fingerprint = fact.uncommitted, fact.fingerprint
    if fact.cut is not None:
        state.last_entry.unfinished = session
        return
    state.notes.last_step, state.notes.next_step = "; ".join(fact.state), "; ".join(fact.next)
    if fact.feature not in fact.failed and (spared := state.feature(fact.feature)):
        spared.strikes = spared.strikes if spared.stuck else 0
    for feature in filter(None, map(state.feature, fact.failed)):
        feature.strikes += 1


def _note_added(state: State, event: Event, fact: facts.NoteAdded) -> None:
    notes = state.notes
    notes.last_step = fact.text
    notes.next_step = fact.next or notes.next_step
    if session := _session(state, event):
        if fact.phase not in ("", notes.phase):
            session.closed_phase = notes.phase
        session.role = fact.role or session.role
        session.steps.append(fact.text)
        del session.steps[:-STEPS_KEPT]
    notes.phase = fact.phase or notes.phase


def _decision_made(state: State, event: Event, fact: facts.DecisionMade) -> None:
    state.decision_count += 1
    state.decisions[event.id] = fact
    _keep_latest(state.decisions, DECISIONS_KEPT)
    if session := _session(state, event):
        session.decisions.append(fact)


def _blocker_raised(state: State, event: Event, fact: facts.BlockerRaised) -> None:
    state.blockers[event.id] = Blocker(fact.text, fact.feature)


def _resolved(state: State, event: Event, fact: facts.Resolved) -> None:
    state.blockers.pop(fact.subject, None)
    state.decisions.pop(fact.subject, None)


def _check_ran(state: State, event: Event, fact: facts.CheckRan) -> None:
    check = Check(event.id, fact.command, fact.exit)
    session = _session(state, event)
    if fact.base:
        state.base_check = check
        # A time-out says nothing new, so it does not lift a red result.
        if session and not (fact.exit is None and session.base_check and session.base_check.red):
            session.base_check = check
        return
    is_hollow = check.green and fact.cannot_fail
    if feature := state.feature(fact.feature):
        if not (is_hollow and feature.check and feature.check.red):
            feature.check = check
        if check.green and not is_hollow and fact.worktree == state.custody.worktree:
            state.custody.marked(feature.id)  # The new owner has now seen it work.
    if session:
        session.check = check
        if feature and not feature.passes and not session.ritual:
            session.feature = feature.key  # With no `start`, its checks say what it works on.
        if check.red:
            session.red_checks[fact.feature or ""] = check
        elif not is_hollow:
            session.red_checks.pop(fact.feature or "", None)


def _commit_recorded(state: State, event: Event, fact: facts.CommitRecorded) -> None:
    if session := _session(state, event):
        session.commits.append(fact.commit)


def _result_stored(state: State, event: Event, fact: facts.ResultStored) -> None:
    before = state.batches.pop(fact.batch, None) or Batch()
    count = before.count + (not fact.again)
    state.batches[fact.batch] = Batch(count, fact.key, fact.total or before.total)
    _keep_latest(state.batches, BATCHES_KEPT)


# The plan


def _feature_added(state: State, event: Event, fact: facts.FeatureAdded) -> None:
    name = fact.id
    if namesake := state.feature(state.keys.get(name)):
        if namesake.description == fact.description and not namesake.retired:
            state.aliases[event.id] = namesake.key
            return
        name = f"{name}-{event.id[:4]}"
    state.keys[name] = event.id
    state.features[event.id] = feature = Feature(
        key=event.id,
        id=name,
        description=fact.description,
        steps=fact.steps,
        category=fact.category,
        verify=fact.verify,
        depends_on=fact.depends_on,
        priority=fact.priority,
        on_hold=fact.on_hold,
        extra=fact.extra,
    )
    if anchor := state.feature(fact.after):
        _place(state, feature, anchor)


def _feature_edited(state: State, event: Event, fact: facts.FeatureEdited) -> None:
    if not (feature := state.feature(fact.feature)):
        return
    wording = (feature.description, feature.steps)
    for name in ("description", "steps", "category", "depends_on", "priority", "on_hold"):
        if (value := getattr(fact, name)) is not None:
            setattr(feature, name, value)
    if fact.verify is not None and (fact.verify or None) != feature.verify:
        feature.verify = fact.verify or None
        for mark in feature.marks:  # What was run is no longer the plan's command.
            mark.grade = "checked" if mark.grade == "verified" else mark.grade
    if (feature.description, feature.steps) != wording:
        feature.wording = event.id
    extra = feature.extra | fact.extra
    feature.extra = {key: value for key, value in extra.items() if key not in fact.dropped_keys}
    dropped = [key for key in feature.dropped_keys if key not in fact.extra]
    feature.dropped_keys = list(dict.fromkeys(dropped + fact.dropped_keys))


def _feature_moved(state: State, event: Event, fact: facts.FeatureMoved) -> None:
    feature, anchor = state.feature(fact.feature), state.feature(fact.after)
    if feature and feature is not anchor and (anchor or fact.after is None):
        _place(state, feature, anchor)


def _place(state: State, feature: Feature, anchor: Feature | None) -> None:
    order = [key for key in state.features if key != feature.key]
    order.insert(order.index(anchor.key) + 1 if anchor else 0, feature.key)
    state.features = {key: state.features[key] for key in order}


def _feature_retired(state: State, event: Event, fact: facts.FeatureRetired) -> None:
    if feature := state.feature(fact.feature):
        feature.retired = True


def _feature_passed(state: State, event: Event, fact: facts.FeaturePassed) -> None:
    if not (feature := state.feature(fact.feature)):
        return
    _mark(state, feature, Mark(event.id, event.clock, fact.grade, fact.wording), fact.supersedes)
    feature.strikes, feature.why_failed = 0, ""
    if fact.files:
        others = [key for key in state.recent_passes if key != feature.key]
        state.recent_passes = [*others, feature.key][-PASSES_KEPT:]
    if session := _session(state, event):
        check = feature.check if feature.check and feature.check.event == fact.check else None
        session.evidence.append(Evidence(feature.key, fact.grade, fact.observed, check))
        session.red_checks.pop(feature.key, None)


def _feature_failed(state: State, event: Event, fact: facts.FeatureFailed) -> None:
    if not (feature := state.feature(fact.feature)):
        return
    _mark(state, feature, Mark(event.id, event.clock, None), fact.supersedes)
    feature.why_failed = fact.why[:300]
    if session := _session(state, event):
        session.evidence.append(Evidence(feature.key, None, fact.why, None))


def _mark(state: State, feature: Feature, mark: Mark, supersedes: list[str]) -> None:
    feature.marks = [other for other in feature.marks if other.event not in supersedes] + [mark]
    feature.reviewed_by = None
    state.custody.marked(feature.id)


def _plan_proposed(state: State, event: Event, fact: facts.PlanProposed) -> None:
    state.proposals[event.id] = fact
    if session := _session(state, event):
        session.proposals.append(event.id)


def _reviewed(state: State, event: Event, fact: facts.Reviewed) -> None:
    if fact.of == "proposal":
        state.proposals.pop(fact.subject, None)
    elif fact.approved and (feature := state.feature(fact.subject)):
        if fact.of == "stuck":
            feature.strikes = 0
        else:
            feature.reviewed_by = event.actor.name


# Ownership


def _packet_offered(state: State, event: Event, fact: custody.PacketOffered) -> None:
    state.custody.offer(event.id, fact)


def _packet_answered(state: State, event: Event, fact: custody.PacketAnswered) -> None:
    state.notes.next_step = state.custody.answer(fact) or state.notes.next_step
    state.notes.feature = fact.feature or state.notes.feature
    state.fingerprint = fact.fingerprint or state.fingerprint
    state.uncommitted = state.uncommitted | fact.uncommitted


def _keep_latest(items: dict[str, Any], most: int) -> None:
    if len(items) > most:
        del items[next(iter(items))]


_HANDLERS: dict[type[facts.Fact], Callable[[State, Event, Any], None]] = {
    facts.Unknown: _unknown,
    facts.ProjectCreated: _project_created,
    facts.ListAdopted: _list_adopted,
    facts.LogAdopted: _log_adopted,
    facts.HandoffAdopted: _handoff_adopted,
    facts.SessionStarted: _session_started,
    facts.SessionEnded: _session_ended,
    facts.NoteAdded: _note_added,
    facts.DecisionMade: _decision_made,
    facts.BlockerRaised: _blocker_raised,
    facts.Resolved: _resolved,
    facts.CheckRan: _check_ran,
    facts.CommitRecorded: _commit_recorded,
    facts.ResultStored: _result_stored,
    facts.FeatureAdded: _feature_added,
    facts.FeatureEdited: _feature_edited,
    facts.FeatureMoved: _feature_moved,
    facts.FeatureRetired: _feature_retired,
    facts.FeaturePassed: _feature_passed,
    facts.FeatureFailed: _feature_failed,
    facts.PlanProposed: _plan_proposed,
    facts.Reviewed: _reviewed,
    custody.PacketOffered: _packet_offered,
    custody.PacketAnswered: _packet_answered,
}
