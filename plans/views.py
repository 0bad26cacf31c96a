"""The three views together, as they are now or were at any point."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct, field

from passdown.exports.handoff_note import write_handoff
from passdown.exports.progress import ENTRY_FACTS, write_progress
from passdown.model.config import Config
from passdown.model.event import Event
from passdown.model.evolve import Projection, evolve
from passdown.model.files import ListAdopted
from passdown.model.state import State
from passdown.plans.formats.json_writer import write_list
from passdown.plans.rendering import layout
from passdown.store.journal import Journal


class Views(Struct):
    """All that the views are made from. With the same config, it gives the same bytes."""

    state: State = field(default_factory=State)
    layout: ListAdopted | None = None
    entries: list[Event] = []

    @staticmethod
    def replayed(events: Iterable[Event]) -> Views:
        return VIEWS.fold(events)

    def apply(self, event: Event) -> None:
        evolve(self.state, event)
        if isinstance(event.data, ListAdopted):
            self.layout = event.data
        elif isinstance(event.data, ENTRY_FACTS):
            self.entries.append(event)

    def views(self, config: Config) -> dict[str, bytes]:
        """The content of each view, by path."""
        return {
            config.features: write_list(self.state, self.layout, config).encode(),
            config.progress: write_progress(self.entries).encode(),
            config.handoff: write_handoff(self.state, config).encode(),
        }


VIEWS = Projection("views", Views, Views.apply)


def projection(journal: Journal) -> Views:
    """Its progress log comes from the events themselves, so that `verify` trusts no checkpoint."""
    return Views(journal.state, layout(journal), list(journal.events.select(*ENTRY_FACTS)))
