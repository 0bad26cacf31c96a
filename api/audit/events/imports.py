"""Tells the events that only take in a plan file from those of a command."""

from typing import NamedTuple

from passdown.store.model import facts
from passdown.store.model.event import Event

_LAST_OF_A_READING = (facts.PlanRead.TYPE, facts.ListAdopted.TYPE)


class Imports(NamedTuple):
    adopted: set[str]  # They came with a plan, as it was first read.
    followed: set[str]  # They repeat what another tool did to its plan since.


def imports(events: dict[str, Event]) -> Imports:
    """One reading of a file is an unbroken chain of events, which ends with the file itself."""
    found = Imports(set(), set())
    for last in (e for e in events.values() if e.type in _LAST_OF_A_READING):
        chain, event = set[str](), _parent(last, events)
        if isinstance(last.data, facts.PlanRead):
            while event and len(chain) < last.data.events:
                chain.add(event.id)
                event = _parent(event, events)
            is_first = event and isinstance(event.data, facts.PlanOpened)
            (found.adopted if is_first else found.followed).update(chain)
        elif isinstance(last.data, facts.ListAdopted):
            while event and event.session == last.session and _may_be_listed(event):
                chain.add(event.id)
                event = _parent(event, events)
            if not (event and isinstance(event.data, facts.EditNoticed)):
                found.adopted.update(chain)
    return found


def _parent(event: Event, events: dict[str, Event]) -> Event | None:
    return events.get(event.parents[-1]) if event.parents else None


def _may_be_listed(event: Event) -> bool:
    fact = event.data
    return isinstance(fact, facts.FeatureAdded) or (
        isinstance(fact, facts.FeaturePassed) and fact.grade == "claimed"
    )
