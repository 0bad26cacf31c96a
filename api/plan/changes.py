"""Changes to the plan. Each is made at once, or proposed, by the one rule in `carry_out`."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct, structs

from passdown.api.hub import coordination
from passdown.api.sessions import lifecycle
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.views.history import describe_edit, summarize
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import (
    FeatureAdded,
    FeatureEdited,
    FeatureMoved,
    FeatureRetired,
    PlanProposed,
)
from passdown.store.model.rules import marks, picking, plan
from passdown.store.model.state import Feature, State
from passdown.store.model.text import accept


class Changed(Struct):
    summary: str
    features: list[str]  # The ids that it concerns.
    applied: bool = True
    proposal: str | None = None  # The id of what waits for a human.


class Fields(Struct):
    """What a caller says of a feature. None means "not given"."""

    description: str | None
    steps: Sequence[str] | None
    verify: str | None
    depends_on: Sequence[str] | None
    priority: int | None
    category: str | None

    def as_edit(self, state: State, key: str) -> FeatureEdited:
        if self.priority is not None and abs(self.priority) > 10**9:
            raise BadInput(f"The priority {self.priority} is out of range.", "Use a small number.")
        steps, needs, verify = self.steps, self.depends_on, self.verify
        plan.require_real_verify(verify)
        return FeatureEdited(
            key,
            None if self.description is None else accept(self.description, "The description"),
            None if steps is None else [accept(step, "A step") for step in steps],
            None if self.category is None else accept(self.category, "--category"),
            None if verify is None else accept(verify, "--verify", required=False),
            None if needs is None else [state.find(name).id for name in needs if name],
            self.priority,
        )


def add(
    workspace: Workspace, fields: Fields, id: str | None, after: str | None, asked_by: str
) -> Changed:
    with transaction(workspace, publish=True) as tx:
        state = tx.state
        given, anchor = fields.as_edit(state, ""), state.find(after) if after else None
        added = FeatureAdded(
            id=accept(id, "--id") if id is not None else next(plan.free_ids(state)),
            description=given.description or "",
            steps=given.steps or [],
            category=given.category,
            verify=given.verify or None,
            depends_on=given.depends_on or [],
            priority=anchor.priority if anchor and given.priority is None else given.priority,
            after=anchor.key if anchor else None,
            asked_by=accept(asked_by, "--asked-by", required=False),
        )
        plan.require_addable(state, added)
        command = f", verified by `{added.verify}`" if added.verify else ""
        summary = f"add {added.id}: {added.description}"
        if added.asked_by and not plan.may_change(state, tx.actor, workspace.config):
            return _relay(tx, added, summary)
        return carry_out(tx, PlanProposed(summary + command, add=[added]), [added.id])


def edit(workspace: Workspace, name: str, fields: Fields) -> Changed:
    with transaction(workspace, publish=True) as tx:
        feature = _on_list(tx.state, name)
        edited = fields.as_edit(tx.state, feature.key)
        if edited == FeatureEdited(feature.key):
            raise BadInput("Nothing to change was given.", "See `passdown feature edit --help`.")
        plan.require_no_cycle(tx.state, feature, edited.depends_on or [])
        if plan.rewords(feature, edited):
            marks.require_set_back_allowed(feature, workspace.config)
        change = PlanProposed(f"edit {feature.id}: {describe_edit(edited)}", edit=[edited])
        return carry_out(tx, change, [feature.id])


def split(workspace: Workspace, name: str, parts: list[str]) -> Changed:
    if len(parts) < 2:
        raise BadInput("A split needs at least two parts.", "Give a description for each.")
    with transaction(workspace, publish=True) as tx:
        state = tx.state
        old = _on_list(state, name)
        ids = [id for id, _ in zip(plan.free_ids(state), parts, strict=False)]
        added = [
            FeatureAdded(
                id,
                accept(part, "A part"),
                category=old.category,
                depends_on=old.depends_on,
                priority=old.priority,
                after=old.key,
            )
            for id, part in zip(ids, parts, strict=True)
        ]
        rewired = [
            FeatureEdited(other.key, depends_on=[d for d in other.depends_on if d != old.id] + ids)
            for other in state.plan
            if old.id in other.depends_on
        ]
        into = "; ".join(f"{part.id} {part.description}" for part in added)
        change = PlanProposed(
            f"split {old.id} into {into}",
            add=added[::-1],  # Each goes directly behind the old one, so the last goes in first.
            edit=rewired,
            retire=[FeatureRetired(old.key, f"split into {', '.join(ids)}")],
        )
        return carry_out(tx, change, ids)


def move(workspace: Workspace, name: str, after: str | None, before: str | None) -> Changed:
    if after and before:
        raise BadInput("--after and --before exclude each other.", "Give one of them.")
    with transaction(workspace, publish=True) as tx:
        state = tx.state
        feature = _on_list(state, name)
        others = [other for other in state.plan if other is not feature]
        neighbour = _on_list(state, beside) if (beside := after or before) else None
        if neighbour is feature:
            raise BadInput(f"{feature.id} cannot move next to itself.", "Name another feature.")
        place = others.index(neighbour) + bool(after) if neighbour else 0
        # Priorities outrank the list's order, so the feature takes on that of its new place.
        ranks = [
            f.priority for f in ([neighbour] if neighbour else others) if f.priority is not None
        ]
        reranked = ranks and min(ranks) != feature.priority
        where = f"{'after' if after else 'before'} {neighbour.id}" if neighbour else "to the top"
        change = PlanProposed(
            f"move {feature.id} {where}",
            edit=[FeatureEdited(feature.key, priority=min(ranks))] if reranked else [],
            move=[FeatureMoved(feature.key, others[place - 1].key if place else None)],
        )
        return carry_out(tx, change, [feature.id])


def retire(workspace: Workspace, name: str, why: str) -> Changed:
    why = accept(why, "--why")
    with transaction(workspace, publish=True) as tx:
        feature = _on_list(tx.state, name)
        change = PlanProposed(
            f"retire {feature.id}: {why}", retire=[FeatureRetired(feature.key, why)]
        )
        return carry_out(tx, change, [feature.id])


def review(workspace: Workspace, name: str, *, approved: bool, why: str) -> Changed:
    why = accept(why, "--why", required=not approved)
    with transaction(workspace, publish=True) as tx:
        state = tx.state
        plan.require_may_review(name, approved, tx.actor, workspace.config)
        stuck_elsewhere = partial(coordination.is_stuck_elsewhere, tx)
        facts = plan.review(state, name, approved, why, workspace.config, stuck_elsewhere)
        lifecycle.join(tx)
        subjects = [state.feature(getattr(fact, "feature", None)) for fact in facts]
        ids = [fact.id for fact in facts if isinstance(fact, FeatureAdded)]
        for fact in facts:
            tx.record(fact)
    ids += [feature.id for feature in subjects if feature]
    return Changed(summarize(facts[0]), list(dict.fromkeys(ids)))


def carry_out(tx: Transaction, change: PlanProposed, ids: list[str]) -> Changed:
    lifecycle.join(tx)
    state = tx.state
    if plan.may_change(state, tx.actor, tx.workspace.config):
        for fact in plan.apply(state, change):
            tx.record(fact)
        return Changed(change.summary, ids)
    event = _propose(tx, change)
    standing = state.proposals[event]
    ids = sorted(added.id for added in standing.add) or ids
    return Changed(standing.summary, ids, applied=False, proposal=event[:7])


def _relay(tx: Transaction, added: FeatureAdded, summary: str) -> Changed:
    """A person's request counts at once, but a command that passdown would run needs a human."""
    lifecycle.join(tx)
    event = tx.record(structs.replace(added, verify=None))
    if added.verify is None:
        return Changed(summary, [added.id])
    verify = FeatureEdited(event.id, verify=added.verify)
    change = PlanProposed(f"verify {added.id} with `{added.verify}`", edit=[verify])
    return Changed(summary, [added.id], proposal=_propose(tx, change)[:7])


def _propose(tx: Transaction, change: PlanProposed) -> str:
    """Returns the id of the proposal's event. One that is open already is not made again."""
    for event, proposed in tx.state.proposals.items():
        if plan.is_same_change(proposed, change):
            return event
    return tx.record(change).id


def _on_list(state: State, name: str) -> Feature:
    feature = state.find(name)
    picking.require_on_list(feature)
    return feature
