"""The tables of the local log. A test holds the migrations to this definition.

Only `events` is a record. The other tables say which events are in view, and cache the rest.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

# Every event that this work tree ever saw. Triggers refuse update, delete and replace.
events = Table(
    "events",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("clock", BigInteger, nullable=False),
    Column("type", Text, nullable=False),
    Column("session", Text),
    Column("line", LargeBinary, nullable=False),
    Index("events_by_clock", "clock"),
    Index("events_by_type", "type", "clock"),
    Index("events_by_session", "session", "type"),
)

# The events that make up the checkout's state, stored in replay order.
in_view = Table(
    "in_view",
    metadata,
    Column("clock", BigInteger, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("seq", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# Events that no staged journal file holds yet. A mark is in view only on its own branch.
pending = Table(
    "pending",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("only_on", Text),
)

# Every journal file that this work tree ever saw, and which events it holds.
files = Table(
    "files",
    metadata,
    Column("name", Text, primary_key=True),
    Column("folder", Text, nullable=False),
    Column("in_view", Boolean, nullable=False),
    Column("signature", Text, nullable=False),
    Index("files_by_folder", "folder"),
    Index("files_hidden", "name", sqlite_where=text("NOT in_view")),
)
file_events = Table(
    "file_events",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("seq", Integer, nullable=False),
    Index("file_events_by_event", "seq"),
    sqlite_with_rowid=False,
)

# A projection's value after `events` of its visible events, the last of which is (`clock`, `id`).
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("projection", Text, primary_key=True),
    Column("events", Integer, primary_key=True),
    Column("clock", BigInteger, nullable=False),
    Column("id", Text, nullable=False),
    Column("code", BigInteger, nullable=False),
    Column("checksum", BigInteger, nullable=False),
    Column("value", LargeBinary, nullable=False),
)

# One row. A program whose newest schema is below this number must leave the database alone.
compatibility = Table(
    "compatibility",
    metadata,
    Column("oldest_reader", Integer, primary_key=True, autoincrement=False),
)

# Small JSON values that one command leaves for the next.
memory = Table(
    "memory",
    metadata,
    Column("key", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)
