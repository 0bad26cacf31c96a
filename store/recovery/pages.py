"""Reads events straight from the pages of a database that SQLite will no longer open.

This follows SQLite's file format for table leaves and overflow pages. Nothing here needs to be
trusted: a row counts only if it holds a line together with that line's hash.
"""

from collections.abc import Iterator
from contextlib import suppress

from passdown.store.model.event import Event
from passdown.store.recovery.lines import event_in

_PAGE = 4096  # SQLite's default, which we never change.
_TABLE_LEAF = 13
_MOST_IN_PAGE = _PAGE - 35
_LEAST_IN_PAGE = (_PAGE - 12) * 32 // 255 - 23


def events_in(database: bytes) -> Iterator[Event]:
    database = database[max(database.find(b"SQLite format 3\0"), 0) :]  # Behind a conflict marker.
    for page in range(_PAGE, len(database), _PAGE):
        if database[page] != _TABLE_LEAF:
            continue
        cells = min(_number(database, page + 3, 2), _PAGE // 2)
        for pointer in range(page + 8, page + 8 + 2 * cells, 2):
            with suppress(IndexError):
                row = _row(database, page + _number(database, pointer, 2))
                columns, brace, rest = row.partition(b'{"')  # The line is the last column.
                if (event := event_in(brace + rest)) and event.id.encode() in columns:
                    yield event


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
