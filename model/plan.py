"""The commands that change the plan, and the ids that new features get.

Each command describes its change. `proposals.settle` decides whether that is made or must wait.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import structs

from passdown.model import picking
from passdown.model.decide import Command, Context, Facts
from passdown.model.errors import BadInput, Refused
from passdown.model.features import (
    FeatureAdded,
    FeatureEdited,
    FeatureMoved,
    FeatureRetired,
    Fields,
)
from passdown.model.outline import Ids, Outline
from passdown.model.proposals import (
    PlanProposed,
    carry_out,
    may_make,
    pinned,
    require_no_secret,
    rewired,
    settle,
)
from passdown.model.screen import Door
from passdown.model.state import Feature, State
from passdown.model.text import accept


class PlanChange(Command, frozen=True):
    def change(self, state: State, door: Door) -> PlanProposed:
        raise NotImplementedError

    def decide(self, state: State, context: Context) -> Facts:
        return settle(state, self.change(state, context.door), context)


class Add(PlanChange, frozen=True):
    fields: Fields
    id: str | None = None
    after: str | None = None
    asked_by: str = ""

    def change(self, state: State, door: Door) -> PlanProposed:
        fields = self.fields.checked().resolved(state)
        anchor = state.find(self.after) if self.after else None
        plan = _plan_to_add_to(state, anchor)
        fields = _with_named_needs(state, plan, fields)
        [free_id], is_made_up = _new_ids(state, plan, 1)
        outline, tasks = Outline(state, plan), state.tasks(plan)
        sibling = anchor or (outline.lineage(tasks[-1])[-1] if tasks else None)
        added = fields.as_addition(
            accept(self.id, "--id") if self.id is not None else free_id,
            plan=plan,
            made_up_id=is_made_up or (bool(plan) and self.id is not None),
            priority=anchor.priority if anchor and fields.priority is None else fields.priority,
            after=outline.family(anchor)[-1].key if anchor else None,
            context=sibling.context if sibling and plan else [],
            asked_by=accept(self.asked_by, "--asked-by", required=False),
        )
        require_free(state, [added.id], plan)
        command = f", verified by `{added.verify}`" if added.verify else ""
        return PlanProposed(f"add {added.id}: {added.description}{command}", add=[added])

    def decide(self, state: State, context: Context) -> Facts:
        """A person's request counts at once. A command that passdown would run does not."""
        change = self.change(state, context.door)
        if context.actor.agent and not state.features:
            change.add[0] = structs.replace(change.add[0], begins_draft=True)
        if not change.add[0].asked_by or may_make(state, change, context):
            return settle(state, change, context)
        require_no_secret(change, context.door)
        carry_out(state, change, context.config)  # Only for its refusals.
        return [pinned(state, structs.replace(change.add[0], verify=None))]


class Edit(PlanChange, frozen=True):
    feature: str
    fields: Fields

    def change(self, state: State, door: Door) -> PlanProposed:
        feature = picking.in_plan(state, self.feature)
        if self.fields == Fields():
            raise BadInput(
                "Nothing to change was given.", "See `passdown feature edit --help`.", code="usage"
            )
        fields = self.fields.checked().resolved(state)
        edited = _with_named_needs(state, feature.plan, fields, feature).as_edit(feature.key)
        # Screened first, since quoting a secret as JSON would hide it from the door.
        summary = f"edit {feature.id}: {door.screened(edited).describe()}"
        edits = [edited]
        if edited.description:  # The context of its children has its title.
            depth = len(feature.context)
            for task in Outline(state, feature.plan).family(feature):
                if len(task.context) > depth:
                    context = [*task.context]
                    context[depth] = context[depth].removesuffix(feature.description)
                    context[depth] += edited.description
                    edits.append(FeatureEdited(task.key, context=context))
        return PlanProposed(summary, edit=edits)


class Split(PlanChange, frozen=True):
    feature: str
    parts: Sequence[str]

    def change(self, state: State, door: Door) -> PlanProposed:
        if len(self.parts) < 2:
            raise BadInput(
                "A split needs at least two parts.", "Give a description for each.", code="usage"
            )
        old = picking.in_plan(state, self.feature)
        ids, is_made_up = _new_ids(state, old.plan, len(self.parts))
        added = [
            FeatureAdded(id, accept(part, "A part"), after=old.key, made_up_id=is_made_up)
            for id, part in zip(ids, self.parts, strict=True)
        ]
        split = PlanProposed(
            f"split {old.id} into {'; '.join(f'{new.id} {new.description}' for new in added)}",
            add=added[::-1],  # Each goes directly behind the old one, so the last goes in first.
            retire=[FeatureRetired(old.key, f"split into {', '.join(ids)}")],
        )
        return rewired(state, split)


class Move(PlanChange, frozen=True):
    """Next to another feature or, with none given, to the top. Its children go along."""

    feature: str
    after: str | None = None
    before: str | None = None

    def change(self, state: State, door: Door) -> PlanProposed:
        after, before = self.after, self.before
        if after and before:
            raise BadInput(
                "--after and --before exclude each other.", "Give one of them.", code="usage"
            )
        feature = picking.in_plan(state, self.feature)
        beside = after or before
        neighbour = picking.in_plan(state, beside) if beside else None
        if neighbour is feature:
            raise BadInput(f"{feature.id} cannot move next to itself.", "Name another feature.")
        if neighbour and neighbour.plan != feature.plan:
            raise BadInput(f"{neighbour.id} is in another plan.", "Name a feature of the same.")
        where = f"{'after' if after else 'before'} {neighbour.id}" if neighbour else "to the top"
        outline = Outline(state, feature.plan)
        family = outline.family(feature)
        moving = {task.key for task in family}
        others = [other for other in state.tasks(feature.plan) if other.key not in moving]
        siblings = [other for other in others if outline.parent(other) is outline.parent(feature)]
        # Priorities outrank the plan's order, so the feature takes on that of its new place.
        ranks = [
            f.priority for f in ([neighbour] if neighbour else others) if f.priority is not None
        ]
        reranked = ranks and min(ranks) != feature.priority
        edits = [FeatureEdited(task.key, priority=min(ranks)) for task in family if reranked]
        sibling = _sibling(outline, feature, neighbour) if neighbour else (*siblings, feature)[0]
        if sibling.context != feature.context:  # It comes under another heading.
            edits += [
                FeatureEdited(t.key, context=sibling.context + t.context[len(feature.context) :])
                for t in family
            ]
        keys = [None, *(other.key for other in others)]
        if after:
            anchor: str | None = outline.family(sibling)[-1].key
        elif sibling is feature:
            parent = outline.parent(feature)
            anchor = parent.key if parent else None
        else:
            anchor = keys[keys.index(sibling.key) - 1]
        anchors = [anchor, *(task.key for task in family)]
        moves = [FeatureMoved(task.key, key) for task, key in zip(family, anchors, strict=False)]
        return PlanProposed(f"move {feature.id} {where}", edit=edits, move=moves)


def _sibling(outline: Outline, feature: Feature, neighbour: Feature) -> Feature:
    """The neighbour, or the parent of it that is on the feature's level. No task changes parent."""
    parent = outline.parent(feature)
    for task in outline.lineage(neighbour):
        if task is feature:
            raise BadInput(f"{neighbour.id} is part of {feature.id}.", "Name another feature.")
        if outline.parent(task) is parent:
            return task
    assert parent
    raise BadInput(
        f"{feature.id} is part of {parent.id}, and moves only among its parts.",
        f"Move {parent.id}, or move the lines in the plan's file.",
    )


class Retire(PlanChange, frozen=True):
    feature: str
    why: str

    def change(self, state: State, door: Door) -> PlanProposed:
        why = accept(self.why, "--why")
        feature = picking.in_plan(state, self.feature)
        return PlanProposed(
            f"retire {feature.id}: {why}", retire=[FeatureRetired(feature.key, why)]
        )


class Revise(PlanChange, frozen=True):
    """A change in a file's or a script's own words. Features that exist are named by key."""

    summary: str
    add: dict[str, Fields] = {}  # By id.
    after: str | None = None  # Where the additions go, if not at the end.
    edit: dict[str, Fields] = {}
    move: dict[str, str | None] = {}  # Behind which feature each goes.
    retire: dict[str, str] = {}  # With the reason.

    def change(self, state: State, door: Door) -> PlanProposed:
        return PlanProposed(
            self.summary,
            [fields.as_addition(id, after=self.after) for id, fields in self.add.items()],
            [fields.as_edit(key) for key, fields in self.edit.items()],
            [FeatureMoved(*move) for move in self.move.items()],
            [FeatureRetired(*retirement) for retirement in self.retire.items()],
        )


class AdoptPlan(Command, frozen=True):
    """The first plan file is taken as it is: to refuse one entry would be to refuse them all."""

    features: dict[str, Fields]  # By id.

    def decide(self, state: State, context: Context) -> Facts:
        if state.has_list:
            raise Refused(
                "There is a plan already.", "Add to it with `passdown import`.", code="plan-exists"
            )
        return [fields.as_addition(id) for id, fields in self.features.items()]


def free_ids(state: State, plan: str = "") -> Iterator[str]:
    """New ids in the style of the last numbered one: F08 after F07, US-004 after US-003."""
    # Only a plan file may number its tasks as 1.2 and 1.3.
    prefixes = r"(\D*|[\d.]+\.)" if plan else r"(\D*)"
    matches = (re.fullmatch(prefixes + "([0-9]{1,18})", name) for name in taken_ids(state, plan))
    numbered = [match for match in matches if match]
    prefix, digits = numbered[-1].groups() if numbered else ("F", "00")
    number = max((int(match[2]) for match in numbered if match[1] == prefix), default=0)
    width = len(digits) if digits.startswith("0") else 1
    while True:
        number += 1
        yield f"{prefix}{number:0{width}}"


def require_free(state: State, ids: list[str], plan: str = "") -> None:
    taken = set(map(str.casefold, taken_ids(state, plan)))
    for id in ids:
        if not re.fullmatch(r"[^\s|-][^\s|]{0,79}", id):
            raise BadInput(f"{id!r} cannot be an id.", "Use one short word, such as F12.")
        if id.casefold() in taken:
            raise Refused(
                f"The id {id} is taken.",
                "Leave out --id to get the next free one.",
                code="id-taken",
            )
        taken.add(id.casefold())


def taken_ids(state: State, plan: str = "") -> list[str]:
    """An id that passdown made up counts as taken in every plan, so that no two share it."""
    features = [f for f in state.features.values() if f.plan == plan or f.made_up_id]
    own_last = sorted(features, key=lambda feature: feature.plan == plan)
    proposed = [id for proposal in state.proposals.values() for id in proposal.ids]
    return [*(feature.own_id for feature in own_last), *proposed]


def _with_named_needs(
    state: State, plan: str, fields: Fields, old: Feature | None = None
) -> Fields:
    """In a checklist, `(depends on F02)` counts whether it is typed in the file or in a command."""
    if not plan or fields.depends_on or not fields.description:
        return fields
    ids = Ids([task.own_id for task in state.tasks(plan)])
    named = [f"{plan}/{name}" for name in ids.needed_by(fields.description)]
    is_changed = named or (old and ids.needed_by(old.description))
    return structs.replace(fields, depends_on=named) if is_changed else fields


def _new_ids(state: State, plan: str, count: int) -> tuple[list[str], bool]:
    """With whether they are made up, since the plan file numbers no tasks."""
    tasks = state.tasks(plan)
    is_made_up = bool(plan) and (not tasks or tasks[-1].made_up_id)
    return [*islice(free_ids(state, plan), count)], is_made_up


def _plan_to_add_to(state: State, anchor: Feature | None) -> str:
    """The plan at hand, if passdown can write tasks there. Else the JSON list."""
    session = state.session(state.current)
    in_hand = state.feature(session.feature) if session else None
    last = state.plan[-1] if state.plan else None
    feature = anchor or in_hand or picking.upcoming(state) or last
    plan = state.plans.get(feature.plan) if feature and (anchor or not state.listed) else None
    return plan.name if plan and plan.is_open and not plan.home.editor else ""
