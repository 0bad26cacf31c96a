"""Tells the passes that came with an adopted list from those that were claimed later."""

from passdown.store.model.event import Event
from passdown.store.model.facts import EditNoticed, FeatureAdded, FeaturePassed, ListAdopted


def imported_passes(events: list[Event]) -> set[str]:
    """One adoption is an unbroken chain of additions, claims and the list itself."""
    by_id = {event.id: event for event in events}
    chains: dict[str, str] = {}  # From an event to the first of its chain.
    adoptions: set[str] = set()
    edits: set[str] = set()
    for event in events:
        if not isinstance(event.data, FeatureAdded | FeaturePassed | ListAdopted):
            continue
        parent = by_id.get(event.parents[-1]) if event.parents else None
        goes_on = parent is not None and parent.id in chains and parent.session == event.session
        chains[event.id] = chains[parent.id] if parent and goes_on else event.id
        if parent and isinstance(parent.data, EditNoticed):
            edits.add(event.id)
        if isinstance(event.data, ListAdopted):
            adoptions.add(chains[event.id])
    return {
        event.id
        for event in events
        if isinstance(event.data, FeaturePassed)
        and event.data.grade == "claimed"
        and chains[event.id] in adoptions - edits
    }
