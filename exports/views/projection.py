"""All that the views are made from. The same projection and config give the same bytes."""

from collections.abc import Iterable

from msgspec import Struct

from passdown.exports.plans.writer import write_list
from passdown.exports.views.handoff import write_handoff
from passdown.exports.views.progress import ENTRY_FACTS, write_progress
from passdown.store.model.config import Config
from passdown.store.model.event import Event
from passdown.store.model.evolve import evolve
from passdown.store.model.facts import ListAdopted
from passdown.store.model.state import State


class Projection(Struct):
    state: State
    layout: ListAdopted | None
    entries: list[Event]

    @classmethod
    def replayed(cls, events: Iterable[Event]) -> "Projection":
        """`events` come in replay order."""
        projection = cls(State(), None, [])
        for event in events:
            evolve(projection.state, event)
            if isinstance(event.data, ListAdopted):
                projection.layout = event.data
            elif isinstance(event.data, ENTRY_FACTS):
                projection.entries.append(event)
        return projection

    def views(self, config: Config) -> dict[str, bytes]:
        """The content of each view, by path."""
        return {
            config.features: write_list(self.state, self.layout, config).encode(),
            config.progress: write_progress(self.entries).encode(),
            config.handoff: write_handoff(self.state, config).encode(),
        }
