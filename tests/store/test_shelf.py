import random

from passdown.model.codec import seal
from passdown.model.event import Actor, Event
from passdown.model.notes import NoteAdded
from passdown.store.recovery.shelf import Shelf


def test_a_shelved_event_reads_as_it_was_in_any_order():
    events, envelope = [], {"at": "2026-01-01T00:00:00Z", "actor": Actor("a"), "branch": None}
    for clock in range(200):
        parents = [event.id for event in events[-(clock % 3) :][-2:]]
        note = NoteAdded(f"Step {clock}\n")
        events.append(seal(note, clock=clock, session=f"{clock // 7}", parents=parents, **envelope))
    shelf = Shelf()
    pairs = [(event, shelf.put(event)) for event in events]
    random.Random(0).shuffle(pairs)

    for event, shelved in pairs:
        assert Event(*(getattr(shelved, name) for name in Event.__struct_fields__)) == event
