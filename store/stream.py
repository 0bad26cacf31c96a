"""The order in which events became visible in this work tree, and cursors into that order.

Replay order will not do for a reader that resumes, since a merge brings older events. So a local
file lists each arrival and departure. Readers bring it up to date, and writers pay nothing.

A cursor is a count of its lines with their checksum. One that fits no longer, as after the file was
lost, means the start: events may repeat, and none is skipped.
"""

import re
from contextlib import suppress
from itertools import accumulate
from zlib import crc32

from passdown.model.errors import BadInput
from passdown.system.disk import read_if_there
from passdown.system.home import Home
from passdown.system.places import LOCAL

_FILE = f"{LOCAL}/arrivals"


class Stream:
    def __init__(self, home: Home, visible: list[str]) -> None:
        """`visible` has the ids of the visible events, in replay order. Hold the journal's lock."""
        content = read_if_there(home.inside(_FILE)) or b""
        lines = content.decode("ascii", "replace").split()
        present = _places(lines).keys()
        news = [f"-{id}" for id in sorted(present - set(visible))]
        news += [f"+{id}" for id in visible if id not in present]
        # A read-only folder does without: the next reader comes to the same lines.
        with suppress(OSError), open(home.inside(_FILE), "a") as file:
            file.writelines(f"\n{line}" for line in news)
        lines += news
        self.places = _places(lines)  # Where each visible event arrived, oldest first.
        self.end = len(lines)
        self._checksums = list(
            accumulate(lines, lambda sum, line: crc32(line.encode(), sum), initial=0)
        )

    def cursor(self, place: int) -> str:
        return f"{place}-{self._checksums[place]:08x}"

    def after(self, cursor: str | None) -> dict[str, str]:
        """The visible events that arrived since, oldest first, each with its own cursor."""
        if cursor and not re.fullmatch(r"[0-9]{1,12}-[0-9a-f]{8}", cursor):
            hint = "Take one from `passdown log --json`, or give an empty one for the start."
            raise BadInput(f"{cursor[:80]!r} is no cursor.", hint, code="bad-cursor")
        start = int(cursor.partition("-")[0]) if cursor else 0
        start = start if start <= self.end and self.cursor(start) == cursor else 0
        return {id: self.cursor(place) for id, place in self.places.items() if place > start}


def _places(lines: list[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, line in enumerate(lines, 1):
        places.pop(line[1:], None)
        if line[0] == "+":
            places[line[1:]] = place
    return places
