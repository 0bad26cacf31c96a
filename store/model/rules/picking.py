"""Which feature comes next."""

from collections.abc import Collection

from passdown.store.model.errors import Refused
from passdown.store.model.state import STRIKES_TO_STICK, Feature, State


def candidates(state: State, held: Collection[str] = ()) -> list[Feature]:
    """The features that can be started, best first. `held` has the keys that others work on."""
    ready = [
        feature
        for feature in state.plan
        if not feature.passes and feature.key not in held and not obstacle(state, feature)
    ]
    # The sort is stable, so the list's order decides between equal priorities.
    ready.sort(key=lambda feature: (feature.priority is None, feature.priority or 0))
    # Work that was handed over, or cut off, comes before new work.
    unfinished = state.last_entry.unfinished if state.last_entry else None
    begun = state.feature(state.notes.feature or (unfinished.feature if unfinished else None))
    return sorted(ready, key=lambda feature: feature is not begun) if begun else ready


def obstacle(state: State, feature: Feature) -> str | None:
    """Why a feature is not handed out, if something stands in its way."""
    if feature.stuck:
        return "stuck"
    if feature.on_hold:
        return "on hold"
    for event, blocker in state.blockers.items():
        if state.feature(blocker.feature) is feature:
            return f"blocked by {event[:7]}"
    for name in feature.depends_on:
        needed = state.feature(state.keys.get(name))
        if needed and not needed.passes and not needed.retired:
            return f"waits for {needed.id}"
    return None


def require_on_list(feature: Feature) -> None:
    if feature.retired:
        raise Refused(f"{feature.id} is retired.", "See `passdown feature list`.")


def require_unstuck(feature: Feature) -> None:
    if feature.stuck:
        raise Refused(
            f"{feature.id} is stuck: {STRIKES_TO_STICK} sessions running failed on it.",
            f"A human releases it with `passdown approve {feature.id}`.",
        )
