"""Folds events into the state."""

from collections.abc import Iterable

from passdown.model.event import Event
from passdown.model.state import State


def replay(events: Iterable[Event]) -> State:
    state = State()
    for event in events:
        evolve(state, event)
    return state


def evolve(state: State, event: Event) -> None:
    state.events += 1
    if event.was or state.replaced:
        from passdown.model.replacements import relinked

        state.replaced |= dict.fromkeys(event.was, event.id)
        event = relinked(event, state.replaced)
    if state.heads == event.parents:
        state.heads = [event.id]
    else:
        state.heads = [head for head in state.heads if head not in event.parents] + [event.id]
    if session := state.sessions.get(event.session or ""):
        session.last_at = event.at
        state.current = session.id
    event.data.evolve(state, event)
    if event.was and (feature := state.feature(event.id)):
        state.aliases |= dict.fromkeys(event.was, feature.key)
