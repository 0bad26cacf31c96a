"""Holds many events in little memory. Comparing copies needs their envelopes, and seldom more."""

import zlib

from msgspec import msgpack, structs

from passdown.store.model.codec import decode
from passdown.store.model.event import Data, Event

_LINES_A_BOX = 64


class Shelf:
    def __init__(self) -> None:
        self._boxes: list[bytes] = []
        self._loose: list[bytes] = []
        self._open: tuple[int, list[bytes]] = -1, []
        self._shared: dict[object, object] = {}
        self._last_id = ""

    def put(self, event: Event) -> Event:
        """The same event, with its line and its data left on the shelf until they are asked for."""
        place = len(self._boxes) * _LINES_A_BOX + len(self._loose)
        self._loose.append(event.line)
        if len(self._loose) == _LINES_A_BOX:
            self._boxes.append(zlib.compress(msgpack.encode(self._loose), 1))
            self._loose = []
        fields = structs.asdict(event)
        fields.update(line=b"", data=None, shelf=self, place=place)
        for name in ("type", "session", "actor", "branch"):
            fields[name] = self._shared.setdefault(fields[name], fields[name])
        if event.parents == [self._last_id]:
            fields["parents"] = [self._last_id]  # The same text, held once.
        self._last_id = event.id
        return ShelvedEvent(**fields)

    def line(self, place: int) -> bytes:
        box, number = divmod(place, _LINES_A_BOX)
        if box == len(self._boxes):
            return self._loose[number]
        if self._open[0] != box:
            self._open = box, msgpack.decode(zlib.decompress(self._boxes[box]))
        return self._open[1][number]


class ShelvedEvent(Event, frozen=True, kw_only=True):
    """Tell it from other events by its id: `==` compares what is held."""

    shelf: Shelf
    place: int

    @property  # type: ignore[misc]
    def line(self) -> bytes:
        return self.shelf.line(self.place)

    @property  # type: ignore[misc]
    def data(self) -> Data:
        return decode(self.line).data
