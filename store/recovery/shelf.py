"""Holds many events in little memory. Comparing copies needs their envelopes, and seldom more."""

import zlib
from functools import lru_cache

from msgspec import msgpack, structs

from passdown.model.codec import decode
from passdown.model.event import Data, Event

_LINES_A_BOX = 64


class _Box:
    """Some lines, compressed together once it is full."""

    def __init__(self) -> None:
        self.loose: list[bytes] = []
        self._packed = b""

    def close(self) -> None:
        self._packed, self.loose = zlib.compress(msgpack.encode(self.loose), 1), []

    def line(self, place: int) -> bytes:
        return (self.loose or _unpacked(self._packed))[place]


@lru_cache(1)
def _unpacked(packed: bytes) -> list[bytes]:
    return msgpack.decode(zlib.decompress(packed), type=list[bytes])


class Shelf:
    def __init__(self) -> None:
        self._box = _Box()
        self._shared: dict[object, object] = {}
        self._last_id = ""

    def put(self, event: Event) -> Event:
        """The same event. Its line, time and data stay on the shelf until they are asked for."""
        if len(self._box.loose) == _LINES_A_BOX:
            self._box.close()
            self._box = _Box()
        fields = structs.asdict(event)
        fields.update(at="", parents=(), line=b"", data=None)
        for name in ("type", "session", "actor", "branch"):
            fields[name] = self._shared.setdefault(fields[name], fields[name])
        follows = self._last_id if event.parents == [self._last_id] else event.parents
        self._box.loose.append(event.line)
        self._last_id, place = event.id, len(self._box.loose) - 1
        return ShelvedEvent(**fields, box=self._box, place=place, follows=follows)


class ShelvedEvent(Event, frozen=True, kw_only=True):
    """Tell it from other events by its id: `==` compares what is held."""

    box: _Box
    place: int
    follows: str | list[str]  # Mostly the id of the event before, which is then held only once.

    @property  # type: ignore[misc]
    def parents(self) -> list[str]:
        return [self.follows] if isinstance(self.follows, str) else self.follows

    @property  # type: ignore[misc]
    def at(self) -> str:
        return decode(self.line).at

    @property  # type: ignore[misc]
    def line(self) -> bytes:
        return self.box.line(self.place)

    @property  # type: ignore[misc]
    def data(self) -> Data:
        return decode(self.line).data


def taken_down(event: Event) -> Event:
    """The event in full, for whoever is about to read much of it."""
    return decode(event.line) if isinstance(event, ShelvedEvent) else event
