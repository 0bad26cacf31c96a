"""A second copy of the pending events, so that losing the database loses none of them.

Each line is an event's id, a space and its bytes: no file name vouches for these lines, so each
vouches for itself. The database remembers the copy's size and checksum.
"""

from collections.abc import Iterable
from zlib import crc32

import msgspec

from passdown.model.codec import NotAnEvent, decode
from passdown.model.event import Event
from passdown.store.database import Memory
from passdown.system.disk import read_if_there, replace_file
from passdown.system.home import Home

STAMP = "copied"
_HEADING = b"# pending events\n"  # It tells a copy of no events from one that was emptied.
_CHECKED_IN_FULL = 1 << 20  # Of a larger copy, everyday commands check only the size.


def content_of(events: Iterable[Event]) -> bytes:
    return b"".join(b"%b %b\n" % (event.id.encode(), event.line) for event in events)


def stamp_of(events: Iterable[Event]) -> bytes:
    """What the database remembers when the copy holds just these events."""
    content = _HEADING + content_of(events)
    return msgspec.json.encode((len(content), crc32(content)))


def is_there(home: Home) -> bool:
    return home.pending.exists() and home.pending.stat().st_size >= len(_HEADING)


def is_as_expected(home: Home, memory: Memory) -> bool:
    size, checksum = _stamp(memory)
    if not home.pending.exists() or home.pending.stat().st_size != size:
        return False
    return size > _CHECKED_IN_FULL or crc32(home.pending.read_bytes()) == checksum


def expect(memory: Memory, more: bytes) -> None:
    """Call this before the events are committed, and `append` after."""
    size, checksum = _stamp(memory)
    memory.set(STAMP, (size + len(more), crc32(more, checksum)))


def append(home: Home, more: bytes) -> None:
    with open(home.pending, "ab") as file:
        file.write(more)


def rewrite(home: Home, memory: Memory, events: Iterable[Event]) -> None:
    content = _HEADING + content_of(events)
    # Replacing the file cuts its link to the spare, which a read-only `.git` cannot renew.
    # In a local project, that is how the spares learn that the journal has changed.
    if home.is_local or read_if_there(home.pending) != content:
        replace_file(home.pending, content, home.local, sync=False)
    memory.set(STAMP, (len(content), crc32(content)))


def read(home: Home) -> tuple[list[Event], dict[int, str]]:
    """The intact events; and the numbers of the other lines, with the id that each gives."""
    events = []
    damaged = {}
    for number, line in enumerate((read_if_there(home.pending) or b"").splitlines(), 1):
        if line == _HEADING.strip():
            continue
        stored_id, encoded = line[:64].decode("ascii", "replace"), line[65:]
        try:
            event = decode(encoded)
        except NotAnEvent:
            event = None
        # Where the damage is in the id, the other half of it still vouches for the event.
        if event and (event.id[:32] == stored_id[:32] or event.id[32:] == stored_id[32:]):
            events.append(event)
        if not event or line != content_of([event])[:-1]:
            damaged[number] = stored_id
    return events, damaged


def _stamp(memory: Memory) -> tuple[int, int]:
    return memory.get(STAMP, tuple[int, int], (-1, 0))
