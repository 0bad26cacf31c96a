"""The list, and one feature's card."""

import os

from msgspec import Struct

from passdown.exports.features import Attached, FullCard, PlanRow, plan_rows
from passdown.exports.history import LogEntry, feature_key
from passdown.exports.status import Card
from passdown.model.checks import CheckRan
from passdown.model.errors import BadInput, Refused
from passdown.model.event import Event
from passdown.model.features import (
    FeatureAdded,
    FeatureEdited,
    FeatureMoved,
    FeatureRestored,
    FeatureRetired,
    Fields,
)
from passdown.model.landings import LANDING_FACTS
from passdown.model.marks import FeatureFailed, FeaturePassed
from passdown.model.notes import BlockerRaised
from passdown.model.picking import Readiness, dependency_problems
from passdown.model.plan import Add, Edit, PlanChange
from passdown.model.plan_files import ClosePlan
from passdown.model.proposals import PlanProposed, Reviewed, change_of, waiting
from passdown.model.rechecks import ProofTried
from passdown.model.reviews import ReviewMade
from passdown.model.state import Feature
from passdown.model.text import one_line
from passdown.plans import adoption, followed, sources
from passdown.store import attachments
from passdown.store.journal import Journal
from passdown.store.workspace import Transaction, Workspace

_ABOUT_FEATURES = (
    FeatureAdded,
    FeatureEdited,
    FeatureMoved,
    FeatureRetired,
    FeatureRestored,
    FeaturePassed,
    FeatureFailed,
    ProofTried,
    CheckRan,
    BlockerRaised,
    Reviewed,
    ReviewMade,
    *LANDING_FACTS,
)


def feature_list(workspace: Workspace, retired: bool) -> list[Card]:
    with workspace.current_journal() as journal:
        state = journal.state
    for problem in dependency_problems(state):
        workspace.tell(problem)
    readiness = Readiness(state)
    return [Card.of(readiness, f) for f in (state.features.values() if retired else state.plan)]


def feature_show(workspace: Workspace, name: str) -> FullCard:
    with workspace.current_journal() as journal:
        state = journal.state
        feature = state.find(name)
        events = (e for e in journal.events.select(*_ABOUT_FEATURES) if e.id not in state.repeats)
        history = [
            LogEntry.of(state, e) for e in events if state.feature(feature_key(e)) is feature
        ]
        marks = [
            feature.check and feature.check.event,
            feature.best_pass and feature.best_pass.event,
        ]
        latest = [event for id in marks if id and (event := journal.events.get(id))]
        latest += filter(None, [journal.events.get(getattr(e.data, "check", None)) for e in latest])
        files = [
            Attached(a.name, a.sha256, a.bytes, attachments.sound_path(workspace.home, a))
            for a in attachments.of(latest)
        ]
        card = FullCard.around(
            Card.of(Readiness(state), feature), _evidence(journal, feature), history, files
        )
        basis = latest[-1].data if feature.best_pass and latest else None
        card.old_tests = basis.rewritten_tests if isinstance(basis, CheckRan) else None
        return card


def _evidence(journal: Journal, feature: Feature) -> str | None:
    event = journal.events.get(feature.best_pass.event) if feature.best_pass else None
    if not (event and isinstance(event.data, FeaturePassed)):
        return None
    check = journal.events.get(event.data.check)
    return "; ".join(item.data.describe() for item in (event, check) if item)


# Changes to the plan. The model says whether a change has to wait.


class Changed(Struct):
    summary: str
    features: list[str]  # The ids that it concerns.
    applied: bool = True
    proposal: str | None = None  # The id of what waits for a human.

    def render(self) -> str:
        lines = [f"{'Done' if self.applied else 'Proposed'}: {one_line(self.summary, 400)}"]
        if self.proposal:
            subject = "Its verify command" if self.applied else "It"
            lines.append(f"{subject} waits for a human to run `passdown approve {self.proposal}`.")
        return "\n".join(lines)


def change(workspace: Workspace, command: PlanChange) -> Changed:
    with workspace.transaction(publish=True) as tx:
        tx.join_session()
        state, wanted = tx.state, command.change(tx.state, tx.door)
        events = tx.execute(command)
        _require_unkept(tx, events)
        applied = any(not isinstance(event.data, PlanProposed) for event in events)
        done = tx.door.screened(wanted)
        proposal = None if applied else waiting(state, wanted, tx.door)
        if proposal:
            done = change_of(state.proposals[proposal])
        elif isinstance(command, Add):
            feature, verify = state.feature(events[0].id), wanted.add[0].verify
            if feature and feature.verify != verify:
                # A relayed request counts at once, and its command waits.
                proposal = tx.execute(Edit(feature.full_id, Fields(verify=verify)))[0].id
    made = [state.feature(event.id) for event in events if isinstance(event.data, FeatureAdded)]
    added = [feature.id for feature in made if feature] or [added.id for added in done.add]
    ids = sorted(added, key=lambda id: (len(id), id))
    ids = ids or [state.find(getattr(command, "feature", "")).id]
    return Changed(done.summary, ids, applied, proposal and proposal[:7])


def _require_unkept(tx: Transaction, events: list[Event]) -> None:
    """A change that a local project may not write into the plan's file would not last."""
    state = tx.state
    for event in events:
        is_journals = isinstance(event.data, FeatureEdited) and not (
            event.data.description or event.data.steps is not None
        )
        feature = state.feature(getattr(event.data, "feature", event.id))
        plan = state.plans.get(feature.plan) if feature and not is_journals else None
        if plan and tx.workspace.kept_as_they_are([plan.home.path]):
            cause = f"This project is local, so passdown does not write {plan.home.path}."
            raise Refused(
                cause,
                "Edit the file yourself, or use `passdown start --task TEXT`.",
                code="local-project",
            )


# Several plans: listed, added and closed.


def plan_list(workspace: Workspace, closed: bool) -> list[PlanRow]:
    with workspace.current_journal() as journal:
        return [row for row in plan_rows(journal.state, workspace.config) if closed or row.open]


def plan_add(workspace: Workspace, name: str | os.PathLike[str]) -> list[PlanRow]:
    config = workspace.require_project()
    places = followed.readable(workspace, sources.places(workspace, name), config)
    paths = {place.path for place in places}
    if paths & {config.progress, config.handoff}:
        raise BadInput(f"{name} is written by passdown.", "Name another file.")
    with workspace.transaction(publish=True) as tx:
        tx.join_session()
        if config.features not in paths:
            followed.add(tx, places)
        elif not tx.state.has_list and (source := sources.found(workspace, config.features)):
            adoption.first_list(tx, sources.as_list(workspace, source, config), source)
    return [row for row in plan_rows(tx.state, config) if row.open and row.path in paths]


def plan_close(workspace: Workspace, name: str) -> PlanRow:
    with workspace.transaction(publish=True) as tx:
        tx.join_session()
        rows = [row for row in plan_rows(tx.state, workspace.config) if row.open]
        name = next((row.name for row in rows if row.path == name), name)
        tx.execute(ClosePlan(name, "closed with `passdown plan close`"))
    return next(row for row in plan_rows(tx.state, workspace.config) if row.name == name)
