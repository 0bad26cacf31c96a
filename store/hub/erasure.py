"""Takes a redacted text out of the hub."""

from collections.abc import Mapping

from sqlalchemy import Connection, delete, func, update

from passdown.store.hub import schema
from passdown.store.hub.ledger import Ledger
from passdown.store.model.event import Event
from passdown.store.model.masking import MASK

_FREE_TEXT = (
    schema.workers.c.details,
    schema.loops.c.loops,
    schema.marks.c.marks,
    schema.batches.c.last_key,
)


def erase(
    connection: Connection,
    project: str,
    origin: str,
    swapped: Mapping[str, Event],
    spellings: list[str],
) -> None:
    """An old event's row stays, empty, so that a clone that still has it does not send it again."""
    book, events = Ledger(connection, project), schema.events
    for old, new in swapped.items():
        row = (events.c.project == project, events.c.id == old)
        connection.execute(update(events).where(*row).values(line=b""))
        for index in (schema.marks, schema.results):
            connection.execute(
                delete(index).where(index.c.project == project, index.c.event == old)
            )
        book.add([new] if book.lacking([new.id]) else [], origin)
    for spelled in spellings:
        for column in _FREE_TEXT:
            table, holds = column.table, column.contains(spelled, autoescape=True)
            masked = {column.name: func.replace(column, spelled, MASK)}
            connection.execute(
                update(table).where(table.c.project == project, holds).values(masked)
            )
