"""Changes to the plan, and a person's verdicts. The model says whether a change has to wait."""

from contextlib import suppress

from msgspec import Struct

from passdown.api.hub import coordination
from passdown.api.sessions import lifecycle
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import FeatureAdded, PlanProposed
from passdown.store.model.rules import proposals
from passdown.store.model.rules.plan import Add, Edit, Fields, PlanChange
from passdown.store.model.rules.reviews import Review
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
        applied = any(not isinstance(event.data, PlanProposed) for event in events)
        done = screened(wanted)
        proposal = None if applied else proposals.waiting(state, wanted)
        if proposal:
            done = proposals.change_of(state.proposals[proposal])
        elif (
            isinstance(command, Add) and wanted.add[0].verify != state.find(wanted.add[0].id).verify
        ):
            # A relayed request counts at once, and its command waits.
            verify = Edit(wanted.add[0].id, Fields(verify=wanted.add[0].verify))
            proposal = tx.execute(verify)[0].id
    ids = sorted((added.id for added in done.add), key=lambda id: (len(id), id))
    ids = ids or [state.find(getattr(command, "feature", "")).id]
    return Changed(done.summary, ids, applied, proposal and proposal[:7])


def review(workspace: Workspace, name: str, *, approved: bool, why: str) -> Changed:
    with transaction(workspace, publish=True) as tx:
        lifecycle.join(tx)
        state, stuck = tx.state, False
        with suppress(BadInput):  # It may be a proposal.
            if not ((feature := state.find(name)).passes or feature.stuck):
                stuck = coordination.is_stuck_elsewhere(workspace, state.project, feature)
        events = tx.execute(Review(name, approved, why, stuck))
    keys = [
        e.id if isinstance(e.data, FeatureAdded) else getattr(e.data, "feature", None)
        for e in events
    ]
    ids = [feature.id for feature in map(state.feature, keys) if feature]
    return Changed(events[0].data.describe(), list(dict.fromkeys(ids)))
