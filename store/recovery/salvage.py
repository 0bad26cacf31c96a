"""Reads all that the local database still holds, trusting none of it."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from typing import Any

from passdown.model.codec import compact, event_id
from passdown.model.errors import Damaged
from passdown.model.event import Event, Fact
from passdown.store import database, files
from passdown.store.event_store import EventSource, Row, is_sound
from passdown.store.recovery.lines import event_in
from passdown.store.recovery.problem import Problem
from passdown.system.home import Home
from passdown.system.places import DATABASE

_TRIGGERS = {"events_no_update", "events_no_delete", "events_no_replace"}

_PAGE = 4096  # SQLite's default, which we never change.
_TABLE_LEAF = 13
_MOST_IN_PAGE = _PAGE - 35
_LEAST_IN_PAGE = (_PAGE - 12) * 32 // 255 - 23


class Salvage:
    """What SQLite still gives of the tables and, if anything is amiss, what the pages hold."""

    def __init__(self, home: Home) -> None:
        self.events: dict[str, Event] = {}
        self.files: dict[str, list[Event]] = {}  # Only those that match their name.
        self.files_in_view: set[str] = set()
        self.pending: dict[str, str | None] = {}  # From id to the one branch that shows it.
        self.memory: dict[str, bytes] = {}
        self.unreadable: set[str] = set()  # The ids of damaged rows.
        self.problems: list[Problem] = []
        self.exists = home.database.exists() and home.database.stat().st_size > 0
        if not self.exists:
            return
        try:
            with closing(database.open_as_it_is(home.database)) as self._connection:
                self._read()
        except Damaged as error:
            self._note(error.cause.removeprefix(f"{home.database} ").rstrip("."))
        if self.problems:
            # Only now, since closing any descriptor of the file would drop SQLite's locks.
            self.events |= {e.id: e for e in Pages(home.database.read_bytes()).stored()}

    def _read(self) -> None:
        self._connection.text_factory = lambda text: text.decode(errors="replace")
        if not list(self._rows("SELECT 1 FROM sqlite_master")) and not self.problems:
            self.exists = False  # The command that was making it was killed.
            return
        for (answer,) in self._rows("PRAGMA integrity_check(1)"):
            if answer != "ok":
                self._note(f"is damaged: {' '.join(answer.split())}")
        triggers = self._rows("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        if lacking := _TRIGGERS.difference(name for (name,) in triggers):
            self._note(f"has lost the trigger {min(lacking)}, which keeps events from changing")
        rows = dict(self._events())
        self._read_files(rows)
        for seq, only_on in self._rows("SELECT seq, only_on FROM pending"):
            if seq in rows:
                self.pending[rows[seq].id] = only_on
            elif not self.unreadable:
                self._note(f"has lost the pending event in row {seq}")
        self.memory = dict(self._rows("SELECT key, value FROM memory"))
        self._check_caches(rows)

    def _events(self) -> Iterator[tuple[int, Event]]:
        query = "SELECT seq, id, clock, type, session, CAST(line AS BLOB) FROM events"
        for seq, stored_id, *columns, line in self._rows(query):
            event = event_in(line or b"")
            if event and event.id == stored_id:
                event = compact(event)
                self.events[event.id] = event
                yield seq, event
                if columns == [event.clock, event.type, event.session]:
                    continue
            name = str(stored_id)
            self.unreadable.add(name)
            what = f"event {name[:12]} in row {seq} was altered"
            self.problems.append(Problem("database", DATABASE, what, event=name))

    def _read_files(self, rows: dict[int, Event]) -> None:
        held: dict[str, list[Event]] = defaultdict(list)
        for name, seq in self._rows("SELECT name, seq FROM file_events ORDER BY name, number"):
            held[name] += [rows[seq]] if seq in rows else []
        for name, in_view in self._rows("SELECT name, in_view FROM files ORDER BY rowid"):
            if isinstance(name, str) and files.is_named(name, files.content_of(held[name])):
                self.files[name] = held[name]
            elif not self.unreadable:
                self._note(f"has lost events of {files.path_of(name)}")
            if in_view and isinstance(name, str):
                self.files_in_view.add(name)

    def _check_caches(self, rows: dict[int, Event]) -> None:
        shown, stored = set(), 0
        for seq, *position in self._rows("SELECT seq, clock, id FROM in_view"):
            stored += 1
            if seq in rows and rows[seq].position == tuple(position):
                shown.add(rows[seq].id)
        needed = {e.id for name in self.files_in_view for e in self.files.get(name, [])}
        needed |= {name for name, only_on in self.pending.items() if only_on is None}
        is_right = (
            len(shown) == stored and needed <= shown and shown - needed <= self.pending.keys()
        )
        if not is_right and not self.problems:
            self._note("is wrong about which events are visible")
        if not any(self._rows("SELECT 1 FROM sqlite_master WHERE name = 'checkpoints'")):
            return  # An earlier schema, which the next command upgrades.
        for clock, last, *rest in self._rows("SELECT clock, id, checksum, value FROM checkpoints"):
            if not is_sound((clock, last), *rest):
                self._note(f"the checkpoint at event {str(last)[:12]} is damaged")

    def _rows(self, query: str) -> Iterator[Any]:
        """As many as can be read."""
        try:
            yield from self._connection.execute(query)
        except (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError) as error:
            if not self.problems:
                self._note(f"is damaged: {error}")

    def _note(self, what: str) -> None:
        self.problems.append(Problem("database", DATABASE, what))


class Pages(EventSource):
    """The events in the bytes of a database that SQLite may no longer open.

    This follows SQLite's file format for table leaves and overflow pages. Nothing here needs to be
    trusted: a row counts only if it holds a line together with that line's hash.
    """

    def __init__(self, content: bytes) -> None:
        start = max(content.find(b"SQLite format 3\0"), 0)  # It may be behind a conflict marker.
        self._content = content[start:]

    def rows(self, kinds: Collection[type[Fact]]) -> Iterator[Row]:
        content = self._content
        for page in range(_PAGE, len(content), _PAGE):
            if content[page] != _TABLE_LEAF:
                continue
            cells = min(_number(content, page + 3, 2), _PAGE // 2)
            for pointer in range(page + 8, page + 8 + 2 * cells, 2):
                with suppress(IndexError):
                    row = _row(content, page + _number(content, pointer, 2))
                    columns, brace, rest = row.partition(b'{"')  # The line is the last column.
                    id = event_id(brace + rest)
                    if id.encode() in columns:
                        yield id, brace + rest

    def found_damaged(self, id: str) -> None:
        """The rows of every table are tried, so some are no events."""


def _row(database: bytes, cell: int) -> bytes:
    size, start = _varint(database, cell)
    _, start = _varint(database, start)
    if size <= _MOST_IN_PAGE:
        return database[start : start + size]
    in_page = _LEAST_IN_PAGE + (size - _LEAST_IN_PAGE) % (_PAGE - 4)
    in_page = in_page if in_page <= _MOST_IN_PAGE else _LEAST_IN_PAGE
    row, link = bytearray(database[start : start + in_page]), start + in_page
    seen = set()
    while len(row) < size and (overflow := _number(database, link, 4)) and overflow not in seen:
        seen.add(overflow)
        link = (overflow - 1) * _PAGE
        row += database[link + 4 : link + _PAGE]
    return bytes(row[:size])


def _number(database: bytes, start: int, length: int) -> int:
    return int.from_bytes(database[start : start + length])


def _varint(database: bytes, start: int) -> tuple[int, int]:
    value = 0
    for position in range(start, start + 8):
        value = value << 7 | database[position] & 0x7F
        if database[position] < 0x80:
            break
    return value, position + 1
