"""The three views, and the other texts that are projected from the events."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from passdown.exports.handoff_note import write_handoff
from passdown.exports.progress import ENTRY_FACTS, write_progress
from passdown.model.config import Config
from passdown.model.event import Event
from passdown.model.evolve import evolve
from passdown.model.files import ListAdopted
from passdown.model.state import State
from passdown.plans.formats.json_writer import write_list
from passdown.store.journal import Journal

# All that the views are made from. The same projection and config give the same bytes.


class Views(Struct):
    state: State
    layout: ListAdopted | None
    entries: list[Event]

    @classmethod
    def replayed(cls, events: Iterable[Event]) -> Views:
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


def projection(journal: Journal) -> Views:
    from passdown.exports.progress import ENTRY_FACTS
    from passdown.plans.rendering import layout

    return Views(journal.state, layout(journal), list(journal.events.select(*ENTRY_FACTS)))
