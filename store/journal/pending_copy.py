"""A second copy of the pending events, so that losing the database loses none of them.

Each line is an event's id, a space and its bytes: no file name vouches for these lines, so each
vouches for itself.
"""

from collections.abc import Iterable

from passdown.store.disk import read_if_there, replace_file
from passdown.store.home import Home
from passdown.store.model.event import Event, NotAnEvent, decode


def content_of(events: Iterable[Event]) -> bytes:
    return b"".join(b"%b %b\n" % (event.id.encode(), event.line) for event in events)


def size(home: Home) -> int:
    return home.pending.stat().st_size if home.pending.exists() else 0


def append(home: Home, content: bytes) -> None:
    with open(home.pending, "ab") as file:
        file.write(content)


def rewrite(home: Home, content: bytes) -> None:
    replace_file(home.pending, content, home.local, sync=False)


def read(home: Home) -> tuple[list[Event], list[int]]:
    """The intact events, and the numbers of the lines that are not."""
    events, damaged = [], []
    for number, line in enumerate((read_if_there(home.pending) or b"").splitlines(), 1):
        stored_id, _, encoded = line.partition(b" ")
        try:
            event = decode(encoded)
        except NotAnEvent:
            event = None
        if event and event.id.encode() == stored_id:
            events.append(event)
        else:
            damaged.append(number)
    return events, damaged
