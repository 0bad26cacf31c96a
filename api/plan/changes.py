"""Changes to the plan. The model says whether a change has to wait."""

from msgspec import Struct

from passdown.api.sessions import lifecycle
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.model.errors import Refused
from passdown.store.model.event import Event
from passdown.store.model.facts import FeatureAdded, FeatureEdited, PlanProposed
from passdown.store.model.rules import proposals
from passdown.store.model.rules.plan import Add, Edit, Fields, PlanChange
from passdown.store.model.screen import screened


class Changed(Struct):
    summary: str
    features: list[str]  # The ids that it concerns.
    applied: bool = True
    proposal: str | None = None  # The id of what waits for a human.


def change(workspace: Workspace, command: PlanChange) -> Changed:
    with transaction(workspace, publish=True) as tx:
        lifecycle.join(tx)
        state, wanted = tx.state, command.change(tx.state)
        events = tx.execute(command)
        _require_unkept(tx, events)
        applied = any(not isinstance(event.data, PlanProposed) for event in events)
        done = screened(wanted)
        proposal = None if applied else proposals.waiting(state, wanted)
        if proposal:
            done = proposals.change_of(state.proposals[proposal])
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
            raise Refused(cause, "Edit the file yourself, or use `passdown start --task TEXT`.")
