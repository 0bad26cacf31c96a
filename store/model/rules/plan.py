"""How the plan changes, and who may change it."""

import re
from collections.abc import Callable, Iterator

from msgspec import structs

from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Actor
from passdown.store.model.facts import (
    Fact,
    FeatureAdded,
    FeatureEdited,
    PlanProposed,
    Reviewed,
)
from passdown.store.model.masking import mask
from passdown.store.model.rules import marks
from passdown.store.model.rules.shell import can_fail
from passdown.store.model.state import Feature, State
from passdown.store.model.text import MAX_FEATURES


def may_change(state: State, actor: Actor, config: Config) -> bool:
    """The plan is a human's, once the first list exists."""
    return not actor.agent or config.plan_changes == "anyone" or not state.features


def apply(state: State, change: PlanProposed) -> list[Fact]:
    """The facts that carry out a change, whether it was approved or made at once."""
    if len(state.features) + len(change.add) > MAX_FEATURES:
        raise Refused(f"A plan holds at most {MAX_FEATURES:,} features.", "Split the project.")
    set_back = [
        marks.failed(feature, "It was reworded, so its pass no longer applies.")
        for edit in change.edit
        if (feature := state.feature(edit.feature)) and feature.passes and rewords(feature, edit)
    ]
    return [*change.add, *change.edit, *set_back, *change.move, *change.retire]


def rewords(feature: Feature, edit: FeatureEdited) -> bool:
    same_description = edit.description in (None, feature.description)
    return not (same_description and edit.steps in (None, feature.steps))


def free_ids(state: State) -> Iterator[str]:
    """New ids in the style of the last numbered one: F08 after F07, US-004 after US-003."""
    taken = _taken_ids(state)
    numbered = [m for name in taken if (m := re.fullmatch(r"(\D*)([0-9]{1,18})", name))]
    prefix, digits = numbered[-1].groups() if numbered else ("F", "00")
    number = max((int(match[2]) for match in numbered if match[1] == prefix), default=0)
    while True:
        number += 1
        yield f"{prefix}{number:0{len(digits) if digits[0] == '0' else 1}}"


def require_addable(state: State, addition: FeatureAdded) -> None:
    if not re.fullmatch(r"[^\s|-][^\s|]{0,79}", addition.id):
        raise BadInput(f"{addition.id!r} cannot be an id.", "Use one short word, such as F12.")
    if addition.id.casefold() in map(str.casefold, _taken_ids(state)):
        raise Refused(f"The id {addition.id} is taken.", "Leave out --id to get the next free one.")
    require_real_verify(addition.verify)


def require_real_verify(verify: str | None) -> None:
    if verify and not can_fail(verify):
        raise Refused(f"`{verify}` cannot fail, so it can verify nothing.", "Give a real test.")
    if verify and mask(verify) != verify:
        cause = f"`{mask(verify)}` seems to hold a secret, and the plan is committed."
        raise Refused(cause, "Refer to a variable instead, or put the command in a script.")


def require_no_cycle(state: State, feature: Feature, depends_on: list[str]) -> None:
    waiting, seen = list(depends_on), set[str]()
    while waiting:
        name = waiting.pop()
        if name == feature.id:
            raise Refused(f"{feature.id} would wait for itself.", "Drop one of the dependencies.")
        if name not in seen and (needed := state.feature(state.keys.get(name))):
            seen.add(name)
            waiting += needed.depends_on


def require_may_review(name: str, approved: bool, actor: Actor, config: Config) -> None:
    if actor.agent and approved and config.plan_changes == "human":
        raise Refused(
            f"Only a human can approve, and this is {actor.name}.",
            f"Ask one to run `passdown approve {name}` in their own terminal.",
        )


def review(
    state: State,
    name: str,
    approved: bool,
    why: str,
    config: Config,
    stuck_elsewhere: Callable[[Feature], bool],
) -> list[Fact]:
    """Answers a proposal, reviews a pass, or releases a stuck feature."""
    if name not in state.keys and (proposal := _find_proposal(state, name)):
        verdict = Reviewed("proposal", proposal, approved, why)
        if not approved:
            return [verdict]
        _require_current(state, name, state.proposals[proposal])
        return [verdict, *apply(state, state.proposals[proposal])]
    try:
        feature = state.find(name)
    except BadInput:
        cause = f"{name!r} is neither an open proposal nor a feature."
        raise BadInput(cause, "See `passdown status`.") from None
    if feature.stuck or (not feature.passes and stuck_elsewhere(feature)):
        return [Reviewed("stuck", feature.key, approved, why)]
    if not feature.passes:
        cause = f"{feature.id} is neither passing nor stuck, so there is nothing to review."
        raise Refused(cause, f"See `passdown feature show {feature.id}`.")
    verdict = Reviewed("pass", feature.key, approved, why)
    if approved:
        return [verdict]
    marks.require_set_back_allowed(feature, config)
    return [verdict, marks.failed(feature, why)]


def is_same_change(one: PlanProposed, other: PlanProposed) -> bool:
    """A retry gets fresh ids for its new features, and is the same proposal all the same."""

    def essence(change: PlanProposed) -> object:
        if not change.add:
            return change
        added = [structs.replace(addition, id="") for addition in change.add]
        return added, [retirement.feature for retirement in change.retire]

    return essence(one) == essence(other)


def _require_current(state: State, name: str, change: PlanProposed) -> None:
    for retirement in change.retire:
        if (feature := state.feature(retirement.feature)) and feature.retired:
            cause = f"{feature.id} has been retired since this was proposed."
            raise Refused(cause, f"Close it with `passdown reject {name} --why outdated`.")


def _find_proposal(state: State, prefix: str) -> str | None:
    matches = [event for event in state.proposals if event.startswith(prefix)]
    return matches[0] if len(matches) == 1 and len(prefix) >= 4 else None


def _taken_ids(state: State) -> list[str]:
    proposed = [added.id for proposal in state.proposals.values() for added in proposal.add]
    return [*state.keys, *proposed]
