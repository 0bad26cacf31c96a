"""Which feature comes next."""

from collections.abc import Collection, Iterator

from passdown.model.errors import Refused
from passdown.model.state import STRIKES_TO_STICK, Feature, Session, State
from passdown.model.text import some

_MOST_PROBLEMS = 10


def candidates(state: State, held: Collection[str] = ()) -> list[Feature]:
    """The features that can be started, best first. `held` has the keys that others work on."""
    return list(_ready(state, held))


def upcoming(state: State, held: Collection[str] = ()) -> Feature | None:
    """The best candidate, found without judging thousands of others."""
    return next(_ready(state, held), None)


def choices(
    state: State, held: Collection[str], continued: Session | None, own: str
) -> list[Feature]:
    """The same for the session `own`, which goes on with the work of `continued` if it can."""
    found = candidates(state, held)
    inherited = state.feature(continued.feature) if continued else None
    # A session that is taken over keeps its feature even if that passes: there is work to commit.
    is_taken_over = continued is not None and continued.id != own
    if inherited and not inherited.retired and (is_taken_over or inherited in found):
        found.insert(0, inherited)
    return found


def obstacle(state: State, feature: Feature) -> str | None:
    """Why a feature is not handed out, if something stands in its way."""
    if feature.stuck:
        return "stuck"
    if feature.on_hold:
        return "on hold"
    for event, blocker in state.blockers.items():
        if state.feature(blocker.feature) is feature:
            return f"blocked by {event[:7]}"
    for event, proposal in state.proposals.items():
        if any(state.feature(key) is feature for key in proposal.splits):
            return f"waits for proposal {event[:7]}"
    for name in feature.depends_on:
        needed = state.needed(feature, name)
        if needed and not needed.passes and not needed.retired:
            return f"waits for {needed.id}"
    return None


def dependency_problems(state: State) -> list[str]:
    """What a plan file may say although no command would: unknown ids, and cycles."""
    from graphlib import CycleError, TopologicalSorter

    waiting = [feature for feature in state.plan if feature.depends_on and not feature.passes]
    needs = {f.id: {name: state.needed(f, name) for name in f.depends_on} for f in waiting}
    problems: list[str] = []
    for id, named in needs.items():
        unknown = [name for name, needed in named.items() if not needed]
        if unknown and len(problems) < _MOST_PROBLEMS:
            problems.append(
                f"{id} depends on {some(unknown)}, which is no feature. That dependency is ignored."
            )
    try:
        graph = {id: [f.id for f in named.values() if f] for id, named in needs.items()}
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        # The error lists the cycle backwards, and its first member twice.
        cycle = some(list(reversed(error.args[1][1:])), 10)
        problems.append(f"A cycle of dependencies keeps {cycle} waiting. Drop one of them.")
    return problems


def require_in_plan(feature: Feature) -> None:
    if feature.retired:
        raise Refused(f"{feature.id} is retired.", "See `passdown feature list`.", code="retired")


def in_plan(state: State, name: str) -> Feature:
    """The feature that a person means, unless it is retired."""
    feature = state.find(name)
    require_in_plan(feature)
    return feature


def require_unheld(feature: Feature, held: dict[str, str]) -> None:
    if feature.key in held:
        cause = f"{feature.id} is held by session {held[feature.key]}."
        raise Refused(
            cause, f"Pick another, or run `passdown start {feature.id} --take-over`.", code="held"
        )


def require_unstuck(feature: Feature) -> None:
    if feature.stuck:
        raise Refused(
            f"{feature.id} is stuck: {STRIKES_TO_STICK} sessions running failed on it.",
            f"A human releases it with `passdown approve {feature.id}`.",
            code="stuck",
        )


def _ready(state: State, held: Collection[str]) -> Iterator[Feature]:
    plan = state.plan
    # The sort is stable, so the list's order decides between equal priorities.
    order = sorted((f for f in plan if f.priority is not None), key=lambda f: f.priority or 0)
    order += [feature for feature in plan if feature.priority is None]
    # Work that was handed over, or cut off, comes before new work.
    unfinished = state.last_entry.unfinished if state.last_entry else None
    begun = state.feature(state.notes.feature or (unfinished.feature if unfinished else None))
    if begun and not begun.retired:
        order = [begun, *(feature for feature in order if feature is not begun)]
    return (f for f in order if not (f.passes or f.key in held or obstacle(state, f)))
