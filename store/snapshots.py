"""Keeps the state cached, so that no everyday command replays history.

A merge or a switch changes what is visible some way back, which voids every later snapshot. So
older ones are kept too, each about twice as far back as the last: the cost of a change then depends
on how far back it reaches, and not on the length of the history.
"""

import os
import sqlite3
from collections.abc import Callable
from functools import cache
from pathlib import Path
from zlib import crc32

from msgspec import msgpack

from passdown.model import evolve
from passdown.model.state import State
from passdown.store.table import START, EventTable, Position
from passdown.system.progress import Track

EVERY = 48  # Replaying this many events costs about as much as writing one snapshot.


class Snapshots:
    def __init__(self, connection: sqlite3.Connection, tell: Callable[[str], None]) -> None:
        self._sql = connection.execute
        self._tell = tell
        self._saved_events = 0

    def load(self, table: EventTable, track: Track) -> State:
        """The newest sound snapshot, brought up to date."""
        current, position = self._newest()
        self._saved_events = current.events
        left = table.count_after(position)
        next_stop = left // 2
        for item in track(table.after(position), "Replaying", left):
            evolve.evolve(current, item)
            left -= 1
            if left == next_stop:
                next_stop //= 2
                if current.events - self._saved_events >= EVERY:
                    self._save(current, item.position)
        return current

    def save_if_due(self, current: State, position: Position) -> None:
        if current.events - self._saved_events >= EVERY:
            self._save(current, position)

    def _newest(self) -> tuple[State, Position]:
        query = "SELECT events, clock, id, model, checksum, state FROM snapshots"
        while row := self._sql(query + " ORDER BY events DESC LIMIT 1").fetchone():
            events, clock, last_id, model, checksum, body = row
            if model == _model_stamp():
                if is_sound((clock, last_id), checksum, body):
                    return msgpack.decode(body, type=State), (clock, last_id)
                self._tell("A snapshot was damaged; the state was replayed from the events.")
            self._sql("DELETE FROM snapshots WHERE events = ?", (events,))
        return State(), START

    def _save(self, current: State, position: Position) -> None:
        body = msgpack.encode(current)
        row = (current.events, *position, _model_stamp(), _checksum(body, position), body)
        self._sql("REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?, ?)", row)
        self._saved_events = current.events
        self._thin_out(current.events)

    def _thin_out(self, newest: int) -> None:
        """Keeps the oldest snapshot in each doubling of the distance from the newest."""
        distances = set()
        for (events,) in self._sql("SELECT events FROM snapshots ORDER BY events").fetchall():
            distance = (newest - events).bit_length()
            if distance in distances:
                self._sql("DELETE FROM snapshots WHERE events = ?", (events,))
            distances.add(distance)


def is_sound(position: Position, checksum: int, body: object) -> bool:
    return isinstance(body, bytes) and checksum == _checksum(body, position)


def _checksum(body: bytes, position: Position) -> int:
    return crc32(body, crc32(repr(position).encode()))


@cache
def _model_stamp() -> int:
    """Changes with the model's source, so that no release trusts another's snapshots."""
    folder = Path(evolve.__file__).parent
    sources = sorted(name for name in os.listdir(folder) if name.endswith(".py"))
    return crc32(b"".join((folder / name).read_bytes() for name in sources))
