"""Takes replaced events out of the database. Nothing else ever deletes an event."""

import sqlite3
from collections.abc import Mapping

from passdown.store.journal import files
from passdown.store.journal.table import EventTable
from passdown.store.model.event import Event


def rewritten_files(table: EventTable, swapped: Mapping[str, Event]) -> dict[str, list[Event]]:
    """Each checked-out file that holds a replaced event, and what is to stand in its place."""
    names = {name for old in swapped for name in table.files_with(old)}
    return {name: [swapped.get(e.id, e) for e in table.in_file(name)] for name in sorted(names)}


def forget(
    connection: sqlite3.Connection, swapped: Mapping[str, Event], branch: str | None
) -> None:
    """Within the caller's transaction, so that the trigger is never seen to be missing."""
    sql, table = connection.execute, EventTable(connection)
    sql("DELETE FROM snapshots")  # This opens the transaction, if none is open.
    [trigger] = sql("SELECT sql FROM sqlite_master WHERE name = 'events_no_delete'").fetchone()
    sql("DROP TRIGGER events_no_delete")
    rows = []
    for name, events in rewritten_files(table, swapped).items():
        rows += table.add_file(files.name_of(files.content_of(events)), events)
        table.remove_file(name)
    for old, new in swapped.items():
        [seq] = sql("SELECT seq FROM events WHERE id = ?", (old,)).fetchone()
        rows.append(table.store(new))
        sql("UPDATE OR REPLACE pending SET seq = ? WHERE seq = ?", (rows[-1], seq))
        holders = "name IN (SELECT name FROM file_events WHERE seq = ?)"
        for place in ("files", "file_events"):
            sql(f"DELETE FROM {place} WHERE {holders}", (seq,))
        for place in ("in_view", "events"):
            sql(f"DELETE FROM {place} WHERE seq = ?", (seq,))
    sql(trigger)
    table.update_view(rows, branch)
