"""The ids that people see. A task goes by its plan's own id, or `PLAN/ID` where two share that."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal

from msgspec import Struct, json, structs, to_builtins

from passdown.model import marks, picking
from passdown.model.config import Config
from passdown.model.decide import Context, Facts, Intent
from passdown.model.errors import BadInput, Refused
from passdown.model.event import Event, Fact
from passdown.model.masking import mask
from passdown.model.screen import screened
from passdown.model.shell.checks import flaw
from passdown.model.state import Feature, Proposal, State
from passdown.model.text import MAX_FEATURES, accept


def give(state: State, feature: Feature) -> None:
    """Names a feature. One of the JSON list keeps its id, since that view spells it out."""
    own, rival = feature.own_id, state.feature(state.keys.get(feature.own_id))
    if rival and rival.plan and rival is not feature:
        rival.id = rival.full_id
        del state.keys[own]
    if rival and not rival.retired:
        state.shared_ids.add(own)
    state.keys[feature.full_id] = feature.key
    is_taken = own in state.shared_ids or own in state.keys or feature.retired
    feature.id = feature.full_id if is_taken else own
    state.keys[feature.id] = feature.key


def give_all(state: State) -> None:
    """After a plan has closed or come back, or a task was numbered anew."""
    state.keys, state.shared_ids = {}, set()
    for feature in sorted(state.features.values(), key=lambda feature: not feature.retired):
        give(state, feature)


# The plan changes, or a change waits for a person.


class FeatureAdded(Fact, frozen=True):
    """A feature joins the plan: at the end, or behind the feature in `after`."""

    TYPE = "feature.added"
    id: str
    description: str
    steps: list[str] = []
    category: str | None = None
    verify: str | None = None
    depends_on: list[str] = []  # Ids as people see them.
    priority: int | None = None
    on_hold: bool = False  # The list calls it blocked or deferred, so it is not handed out.
    extra: dict[str, Any] = {}  # Keys that passdown does not know, beyond an adopted list's text.
    after: str | None = None
    asked_by: str = ""
    plan: str = ""
    made_up_id: bool = False
    context: list[str] = []
    needs: dict[str, str] = {}  # The key behind each dependency, as its author saw it.
    begins_draft: bool = False  # An agent begins the first plan, and may go on with it.

    def describe(self) -> str:
        return self.description + (f" (asked by {self.asked_by})" if self.asked_by else "")

    def evolve(self, state: State, event: Event) -> None:
        name, plan = self.id, state.plans.get(self.plan)
        if self.begins_draft:
            state.drafted_after = state.last_ended
        namesake = state.feature(state.keys.get(f"{self.plan}/{name}" if self.plan else name))
        if namesake and namesake.plan == self.plan and not (namesake.retired and self.plan):
            if namesake.description == self.description and not namesake.retired:
                state.aliases[event.id] = namesake.key
                return
            name = f"{name}-{(*event.was, event.id)[0][:4]}"
            if not namesake.retired:
                state.renamed[event.id] = self.id
        state.features[event.id] = feature = Feature(
            key=event.id,
            id=name,
            description=self.description,
            steps=self.steps,
            category=self.category,
            verify=self.verify,
            depends_on=_as_named_now(state, self.depends_on, self.needs),
            priority=self.priority,
            on_hold=self.on_hold,
            extra=self.extra,
            plan=self.plan,
            own_id=name,
            made_up_id=self.made_up_id or (bool(self.plan) and name != self.id),
            context=self.context,
        )
        if plan and not plan.is_open:  # Another branch closed it meanwhile.
            feature.retired, plan.closed_with = True, [*plan.closed_with, event.id]
        give(state, feature)
        _touch(state, feature, event)
        if anchor := state.feature(self.after):
            _place(state, feature, anchor)


class FeatureEdited(Fact, frozen=True):
    """The fields that are present change. An empty `verify` removes the command."""

    TYPE = "feature.edited"
    feature: str
    description: str | None = None
    steps: list[str] | None = None
    category: str | None = None
    verify: str | None = None
    depends_on: list[str] | None = None
    priority: int | None = None
    on_hold: bool | None = None
    extra: dict[str, Any] = {}
    dropped_keys: list[str] = []
    context: list[str] | None = None
    id: str | None = None  # Its plan file has numbered it anew.
    made_up_id: bool = False
    needs: dict[str, str] = {}

    def describe(self) -> str:
        changes = {k: new for k, new in to_builtins(self).items() if k not in ("feature", "needs")}
        return "; ".join(f"{key}: {json.encode(new).decode()}" for key, new in changes.items())

    def evolve(self, state: State, event: Event) -> None:
        if not (feature := state.feature(self.feature)):
            return
        wording = (feature.description, feature.steps)
        for name in ("description", "steps", "category", "context", "priority", "on_hold"):
            if (value := getattr(self, name)) is not None:
                setattr(feature, name, value)
        if self.depends_on is not None:
            feature.depends_on = _as_named_now(state, self.depends_on, self.needs)
        if self.id is not None:
            feature.own_id, feature.made_up_id = self.id, self.made_up_id
            give_all(state)
        _touch(state, feature, event)
        if self.verify is not None and (self.verify or None) != feature.verify:
            feature.verify = self.verify or None
            for mark in feature.marks:  # What was run is no longer the plan's command.
                mark.grade = "checked" if mark.grade == "verified" else mark.grade
        if (feature.description, feature.steps) != wording:
            feature.wording, feature.check_expired = event.id, True
        extra = feature.extra | self.extra
        feature.extra = {key: value for key, value in extra.items() if key not in self.dropped_keys}
        dropped = [key for key in feature.dropped_keys if key not in self.extra]
        feature.dropped_keys = list(dict.fromkeys(dropped + self.dropped_keys))


class FeatureMoved(Fact, frozen=True):
    """A feature goes behind another, or to the top."""

    TYPE = "feature.moved"
    feature: str
    after: str | None = None

    def describe(self) -> str:
        return "moved" if self.after else "to the top"

    def evolve(self, state: State, event: Event) -> None:
        feature, anchor = state.feature(self.feature), state.feature(self.after)
        if feature and feature is not anchor and (anchor or self.after is None):
            _place(state, feature, anchor)
            _touch(state, feature, event)


class FeatureRetired(Fact, frozen=True):
    """A feature leaves the list. The journal keeps it."""

    TYPE = "feature.retired"
    feature: str
    why: str

    def describe(self) -> str:
        return self.why

    def evolve(self, state: State, event: Event) -> None:
        if feature := state.feature(self.feature):
            feature.retired = True
            _touch(state, feature, event)


class FeatureRestored(Fact, frozen=True):
    """A task that had left its plan file is back, and has its marks again."""

    TYPE = "feature.restored"
    feature: str

    def describe(self) -> str:
        return "back in its plan"

    def evolve(self, state: State, event: Event) -> None:
        if feature := state.feature(self.feature):
            feature.retired = False
            give_all(state)
            _touch(state, feature, event)


class PlanProposed(Fact, frozen=True):
    """Changes to the plan that wait for a human. Approval records them in the order below."""

    TYPE = "proposal.made"
    COMPOSED = ("summary",)
    summary: str
    add: list[FeatureAdded] = []
    edit: list[FeatureEdited] = []
    move: list[FeatureMoved] = []
    retire: list[FeatureRetired] = []

    @property
    def splits(self) -> list[str]:
        return [retirement.feature for retirement in self.retire] if self.add else []

    def describe(self) -> str:
        return self.summary

    def evolve(self, state: State, event: Event) -> None:
        added = [addition.id for addition in self.add]
        state.proposals[event.id] = Proposal(self.summary, added, json.encode(self), self.splits)
        if session := state.session(event.session):
            session.proposals.append(event.id)


class Reviewed(Fact, frozen=True):
    """A verdict on a proposal, on a pass, or on a stuck feature."""

    TYPE = "review.given"
    of: Literal["proposal", "pass", "stuck"]
    subject: str  # The proposal's event, or the feature.
    approved: bool
    why: str = ""

    def describe(self) -> str:
        verdict = f"{self.of} {self.subject[:7]} {'approved' if self.approved else 'rejected'}"
        return verdict + (f": {self.why}" if self.why else "")

    def evolve(self, state: State, event: Event) -> None:
        if self.of == "proposal":
            state.proposals.pop(self.subject, None)
        elif self.approved and (feature := state.feature(self.subject)):
            if self.of == "stuck":
                feature.strikes = 0
            else:
                feature.reviewed_by = event.actor.name
            if self.of == "pass" and not event.actor.agent:
                if any(doubt.kind == "config-loosened" for doubt in feature.doubts):
                    state.loosened.clear()
                feature.doubts_settled, feature.outset = True, None


def _as_named_now(state: State, names: list[str], keys: dict[str, str]) -> list[str]:
    """Where another branch made the same id first, this branch's feature has a new one."""
    meant = {name: state.feature(key) for name, key in keys.items()}
    return [needed.full_id if (needed := meant.get(name)) else name for name in names]


def _touch(state: State, feature: Feature, event: Event) -> None:
    if plan := state.plans.get(feature.plan):
        plan.version = event.id


def _place(state: State, feature: Feature, anchor: Feature | None) -> None:
    order = [key for key in state.features if key != feature.key]
    order.insert(order.index(anchor.key) + 1 if anchor else 0, feature.key)
    state.features = {key: state.features[key] for key in order}


# Who may change the plan, and what no change may do.


def settle(state: State, change: PlanProposed, context: Context) -> Facts:
    """Makes a change at once, or proposes it. One that waits already is not proposed again."""
    if not context.by_hand:
        _require_writable(state, change)
    if may_make(state, change, context):
        return carry_out(state, change, context.config)
    if not context.by_hand:  # A refused edit has no author to tell. Its approval will be refused.
        carry_out(state, change, context.config)
    return [] if waiting(state, change) else [change]


def may_make(state: State, change: PlanProposed, context: Context) -> bool:
    """The plan is a person's, once it exists. An edit by hand may be anyone's."""
    if context.config.plan_changes == "anyone" or not state.features:
        return True
    if not context.by_hand:
        return not context.actor.agent or _is_draft(state)
    asks = (part for edit in change.edit for part in (edit.description, edit.steps, edit.verify))
    commands = (added.verify for added in change.add)
    return not change.retire and all(part is None for part in (*asks, *commands))


def carry_out(state: State, change: PlanProposed, config: Config) -> list[Fact]:
    """The facts of a change, whether it was approved or is made at once, on the present state."""
    if len(state.features) + len(change.add) > MAX_FEATURES:
        raise Refused(
            f"A plan holds at most {MAX_FEATURES:,} features.",
            "Split the project.",
            code="too-many-features",
        )
    change = rewired(state, change)
    edits = [(feature, e) for e in change.edit if (feature := state.feature(e.feature))]
    for key in [e.feature for e in change.edit] + [r.feature for r in change.retire]:
        if (feature := state.feature(key)) and feature.retired:
            raise Refused(f"{feature.id} has been retired since this was proposed.", code="retired")
    for verify in [added.verify for added in change.add] + [e.verify for e in change.edit]:
        require_real_verify(verify)
    needs = {f"{a.plan}/{a.id}".lstrip("/"): a.depends_on for a in change.add if a.depends_on}
    needs |= {feature.full_id: e.depends_on for feature, e in edits if e.depends_on}
    _require_no_cycle(state, needs, change)
    set_back = [
        marks.set_back(feature, "It was reworded, so its pass no longer applies.", config)
        for feature, edit in edits
        if feature.passes and _rewords(feature, edit)
    ]
    added, edited = ([pinned(state, fact) for fact in facts] for facts in (change.add, change.edit))
    return [*added, *edited, *set_back, *change.move, *change.retire]


def rewired(state: State, change: PlanProposed) -> PlanProposed:
    """The parts of a split take the place that their feature has now. Other changes stay."""
    old = state.feature(change.splits[0]) if len(change.splits) == 1 else None
    if not old or any(state.feature(part.after) is not old for part in change.add):
        return change
    inherited = ("steps", "category", "depends_on", "priority", "plan")
    fields = {name: getattr(old, name) for name in inherited}
    parts = [f"{old.plan}/{part.id}".lstrip("/") for part in reversed(change.add)]
    edits = [
        FeatureEdited(other.key, depends_on=rest + parts)
        for other in state.plan
        if (rest := [name for name in other.depends_on if state.needed(other, name) is not old])
        != other.depends_on
    ]
    added = [structs.replace(part, **fields) for part in change.add]
    return structs.replace(change, add=added, edit=edits)


def pinned(state: State, fact: FeatureAdded | FeatureEdited) -> Fact:
    """With the key behind each dependency, since another branch may make the same id."""
    keys = {name: state.keys[name] for name in fact.depends_on or () if name in state.keys}
    return structs.replace(fact, needs=keys)


def waiting(state: State, change: PlanProposed) -> str | None:
    """The open proposal of this change. A retry has fresh ids for its new features."""

    def essence(change: PlanProposed) -> object:
        added = [structs.replace(addition, id="") for addition in change.add]
        return (added, [retirement.feature for retirement in change.retire]) if added else change

    forms = [essence(change), essence(screened(change))]
    same = (event for event, other in state.proposals.items() if essence(change_of(other)) in forms)
    return next(same, None)


def change_of(proposal: Proposal) -> PlanProposed:
    return json.decode(proposal.change, type=PlanProposed)


def require_real_verify(verify: str | None) -> None:
    if verify and (why := flaw(verify)):
        raise Refused(
            f"`{mask(verify)}` {why}, so it can verify nothing.",
            "Give a real test.",
            code="proves-nothing",
        )
    if verify and mask(verify) != verify:
        cause = f"`{mask(verify)}` seems to hold a secret, and the plan is committed."
        raise Refused(
            cause,
            "Refer to a variable instead, or put the command in a script.",
            code="secret-found",
        )


def _is_draft(state: State) -> bool:
    """An agent that begins the first plan may finish it, until work begins or a session ends."""
    if state.drafted_after != state.last_ended or any(s.feature for s in state.sessions.values()):
        return False
    return not any(feature.marks or feature.check for feature in state.features.values())


def _require_writable(state: State, change: PlanProposed) -> None:
    """What passdown cannot write into a plan file would be undone by the next look at that."""
    fields = {fact.feature: set(to_builtins(fact)) for fact in change.edit}
    fields |= {fact.feature: {"description"} for fact in change.move}
    fields |= {fact.feature: {"description"} for fact in change.retire}
    for key, changed in fields.items():
        plan = state.plans.get(feature.plan) if (feature := state.feature(key)) else None
        if plan and plan.home.editor and changed & {"description", "steps", *plan.home.holds}:
            raise Refused(
                f"passdown writes only marks into {plan.home.path}.",
                f"Make the change with {plan.home.editor}, and passdown will follow.",
                code="marks-only",
            )


def _require_no_cycle(state: State, changed: dict[str, list[str]], change: PlanProposed) -> None:
    leaving = {retirement.feature for retirement in change.retire}
    needs = {
        f.full_id: [needed.full_id if (needed := state.needed(f, d)) else d for d in f.depends_on]
        for f in (state.plan if changed else ())
        if f.key not in leaving
    }
    needs |= changed
    for first in changed:
        ahead, seen = list(needs[first]), set[str]()
        while ahead:
            if (name := ahead.pop()) == first:
                raise Refused(
                    f"{first} would wait for itself.",
                    "Drop one of the dependencies.",
                    code="dependency-cycle",
                )
            if name not in seen:
                seen.add(name)
                ahead += needs.get(name, [])


def _rewords(feature: Feature, edit: FeatureEdited) -> bool:
    same_description = edit.description in (None, feature.description)
    return not (same_description and edit.steps in (None, feature.steps))


# The ways to change the plan. Each describes a change, and `proposals.settle` decides it.


class Fields(Struct, frozen=True):
    """What is said of a feature. None means "not given"."""

    description: str | None = None
    steps: list[str] | None = None
    category: str | None = None
    verify: str | None = None
    depends_on: list[str] | None = None
    priority: int | None = None
    on_hold: bool | None = None
    extra: dict[str, Any] = {}
    dropped_keys: list[str] = []
    context: list[str] | None = None

    def checked(self) -> "Fields":
        """The fields as a caller typed them, tidied."""
        if self.priority is not None and abs(self.priority) > 10**9:
            raise BadInput(f"The priority {self.priority} is out of range.", "Use a small number.")
        names = {"description": "The description", "category": "--category", "verify": "--verify"}
        texts = {
            field: accept(text, name, required=field != "verify")
            for field, name in names.items()
            if (text := getattr(self, field)) is not None
        }
        steps = self.steps and [accept(step, "A step") for step in self.steps]
        return structs.replace(self, steps=steps, **texts)

    def resolved(self, state: State) -> "Fields":
        """With each dependency spelled as the plan spells it."""
        needs = self.depends_on and [state.find(name).full_id for name in self.depends_on if name]
        return structs.replace(self, depends_on=needs)

    def as_addition(self, id: str, **more: Any) -> FeatureAdded:
        given = {name: value for name, value in structs.asdict(self).items() if value or value == 0}
        given.setdefault("description", "")
        return FeatureAdded(id, **given | more)

    def as_edit(self, key: str) -> FeatureEdited:
        return FeatureEdited(key, **structs.asdict(self))


class PlanChange(Intent, frozen=True):
    def change(self, state: State) -> PlanProposed:
        raise NotImplementedError

    def decide(self, state: State, context: Context) -> Facts:
        return settle(state, self.change(state), context)


class Add(PlanChange, frozen=True):
    fields: Fields
    id: str | None = None
    after: str | None = None
    asked_by: str = ""

    def change(self, state: State) -> PlanProposed:
        fields = self.fields.checked().resolved(state)
        anchor = state.find(self.after) if self.after else None
        plan = _plan_to_add_to(state, anchor)
        name, is_made_up = _new_ids(state, plan, 1)
        added = fields.as_addition(
            accept(self.id, "--id") if self.id is not None else name[0],
            plan=plan,
            made_up_id=is_made_up or (bool(plan) and self.id is not None),
            priority=anchor.priority if anchor and fields.priority is None else fields.priority,
            after=anchor.key if anchor else None,
            asked_by=accept(self.asked_by, "--asked-by", required=False),
        )
        require_free(state, [added.id], plan)
        command = f", verified by `{added.verify}`" if added.verify else ""
        return PlanProposed(f"add {added.id}: {added.description}{command}", add=[added])

    def decide(self, state: State, context: Context) -> Facts:
        """A person's request counts at once. A command that passdown would run does not."""
        change = self.change(state)
        if context.actor.agent and not state.features:
            change.add[0] = structs.replace(change.add[0], begins_draft=True)
        if not change.add[0].asked_by or may_make(state, change, context):
            return settle(state, change, context)
        carry_out(state, change, context.config)
        return [pinned(state, structs.replace(change.add[0], verify=None))]


class Edit(PlanChange, frozen=True):
    feature: str
    fields: Fields

    def change(self, state: State) -> PlanProposed:
        feature = picking.in_plan(state, self.feature)
        if self.fields == Fields():
            raise BadInput("Nothing to change was given.", "See `passdown feature edit --help`.")
        edited = self.fields.checked().resolved(state).as_edit(feature.key)
        # Screened first, since quoting a secret as JSON would hide it from the door.
        return PlanProposed(f"edit {feature.id}: {screened(edited).describe()}", edit=[edited])


class Split(PlanChange, frozen=True):
    feature: str
    parts: Sequence[str]

    def change(self, state: State) -> PlanProposed:
        if len(self.parts) < 2:
            raise BadInput("A split needs at least two parts.", "Give a description for each.")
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
    """Next to another feature or, with none given, to the top."""

    feature: str
    after: str | None = None
    before: str | None = None

    def change(self, state: State) -> PlanProposed:
        after, before = self.after, self.before
        if after and before:
            raise BadInput("--after and --before exclude each other.", "Give one of them.")
        feature = picking.in_plan(state, self.feature)
        others = [other for other in state.tasks(feature.plan) if other is not feature]
        neighbour = picking.in_plan(state, beside) if (beside := after or before) else None
        if neighbour is feature:
            raise BadInput(f"{feature.id} cannot move next to itself.", "Name another feature.")
        if neighbour and neighbour.plan != feature.plan:
            raise BadInput(f"{neighbour.id} is in another plan.", "Name a feature of the same.")
        place = others.index(neighbour) + bool(after) if neighbour else 0
        # Priorities outrank the plan's order, so the feature takes on that of its new place.
        ranks = [
            f.priority for f in ([neighbour] if neighbour else others) if f.priority is not None
        ]
        reranked = ranks and min(ranks) != feature.priority
        where = f"{'after' if after else 'before'} {neighbour.id}" if neighbour else "to the top"
        return PlanProposed(
            f"move {feature.id} {where}",
            edit=[FeatureEdited(feature.key, priority=min(ranks))] if reranked else [],
            move=[FeatureMoved(feature.key, others[place - 1].key if place else None)],
        )


class Retire(PlanChange, frozen=True):
    feature: str
    why: str

    def change(self, state: State) -> PlanProposed:
        why, feature = accept(self.why, "--why"), picking.in_plan(state, self.feature)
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

    def change(self, state: State) -> PlanProposed:
        return PlanProposed(
            self.summary,
            [fields.as_addition(id, after=self.after) for id, fields in self.add.items()],
            [fields.as_edit(key) for key, fields in self.edit.items()],
            [FeatureMoved(*move) for move in self.move.items()],
            [FeatureRetired(*retirement) for retirement in self.retire.items()],
        )


class AdoptPlan(Intent, frozen=True):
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
    taken, style = taken_ids(state, plan), r"(\D*|[\d.]+\.)" if plan else r"(\D*)"
    numbered = [m for name in taken if (m := re.fullmatch(style + "([0-9]{1,18})", name))]
    prefix, digits = numbered[-1].groups() if numbered else ("F", "00")
    number = max((int(match[2]) for match in numbered if match[1] == prefix), default=0)
    while True:
        number += 1
        yield f"{prefix}{number:0{len(digits) if digits[0] == '0' else 1}}"


def require_free(state: State, ids: list[str], plan: str = "") -> None:
    taken = set(map(str.casefold, taken_ids(state, plan)))
    for id in ids:
        if not re.fullmatch(r"[^\s|-][^\s|]{0,79}", id) or mask(id) != id:
            raise BadInput(f"{mask(id)!r} cannot be an id.", "Use one short word, such as F12.")
        if id.casefold() in taken:
            raise Refused(
                f"The id {id} is taken.",
                "Leave out --id to get the next free one.",
                code="id-taken",
            )
        taken.add(id.casefold())


def taken_ids(state: State, plan: str = "") -> list[str]:
    """A made-up id is no two plans' own, so it is taken in all."""
    features = [f for f in state.features.values() if f.plan == plan or f.made_up_id]
    own_last = sorted(features, key=lambda feature: feature.plan == plan)
    proposed = [id for proposal in state.proposals.values() for id in proposal.ids]
    return [*(feature.own_id for feature in own_last), *proposed]


def _new_ids(state: State, plan: str, count: int) -> tuple[list[str], bool]:
    """With whether they are made up, since the plan file numbers no tasks."""
    is_made_up = bool(plan) and all(task.made_up_id for task in state.tasks(plan)[-1:])
    return [*islice(free_ids(state, plan), count)], is_made_up


def _plan_to_add_to(state: State, anchor: Feature | None) -> str:
    """The plan at hand, if passdown can write tasks there. Else the JSON list."""
    session = state.session(state.current)
    near = [state.feature(session.feature) if session else None, picking.upcoming(state)]
    feature = anchor or next(filter(None, [*near, *state.plan[-1:]]), None)
    plan = state.plans.get(feature.plan) if feature and (anchor or not state.listed) else None
    return plan.name if plan and plan.is_open and not plan.home.editor else ""
