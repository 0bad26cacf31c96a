"""The hub's tables. A test holds the migrations to this definition.

Every database has every table, since they share one history. A local log leaves these empty.
"""

from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, Table, Text
from sqlalchemy.schema import SchemaItem

from passdown.store.schema import metadata


def _table(name: str, *parts: SchemaItem) -> Table:
    """Projects share a hub, so every key begins with the id of the project's first event."""
    return Table(name, metadata, Column("project", Text, primary_key=True), *parts)


events = _table(
    "hub_events",
    Column("id", Text, primary_key=True),
    Column("type", Text, nullable=False),
    Column("session", Text),
    Column("line", LargeBinary, nullable=False),
    Index("hub_events_by_session", "project", "type", "session"),
)

# How far each work tree's log has been sent: a row number there, and the event in that row.
cursors = _table(
    "hub_cursors",
    Column("source", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("event", Text, nullable=False),
)

# The open sessions. `lease` is a feature's key, and the database itself refuses a second holder.
workers = _table(
    "hub_workers",
    Column("session", Text, primary_key=True),
    Column("lease", Text),
    Column("beat_at", Double, nullable=False),  # Seconds since 1970, by the hub's clock.
    Column("details", Text, nullable=False),
    Index("hub_one_lease", "project", "lease", unique=True),
)

# Each clone's `passdown run` loops, as it last reported them.
loops = _table(
    "hub_loops",
    Column("clone", Text, primary_key=True),
    Column("reported_at", Double, nullable=False),
    Column("loops", Text, nullable=False),
)

# The rest are indexes of the events, written in the same transaction as they are.
marks = _table(
    "hub_marks",
    Column("event", Text, primary_key=True),
    Column("marks", Text, nullable=False),
)
results = _table(
    "hub_results",
    Column("batch", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("event", Text, primary_key=True),
)
batches = _table(
    "hub_batches",
    Column("batch", Text, primary_key=True),
    Column("done", BigInteger, nullable=False),
    Column("total", BigInteger),
    Column("last_key", Text, nullable=False),
    Column("last_at", Text, nullable=False),
)
