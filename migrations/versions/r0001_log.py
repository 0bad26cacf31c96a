"""The append-only log, and the caches around it."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_REFUSE = "BEGIN SELECT RAISE(ABORT, 'passdown events never change'); END"


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("clock", sa.BigInteger, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("session", sa.Text),
        sa.Column("line", sa.LargeBinary, nullable=False),
    )
    op.create_index("events_by_clock", "events", ["clock"])
    op.create_index("events_by_type", "events", ["type"])
    op.create_index("events_by_session", "events", ["session", "type"])
    op.create_table(
        "in_view",
        sa.Column("clock", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("seq", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "pending",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("only_on", sa.Text),
    )
    op.create_table(
        "files",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("folder", sa.Text, nullable=False),
        sa.Column("in_view", sa.Boolean, nullable=False),
        sa.Column("signature", sa.Text, nullable=False),
    )
    op.create_index("files_by_folder", "files", ["folder"])
    op.create_table(
        "file_events",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("seq", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("file_events_by_event", "file_events", ["seq"])
    op.create_table(
        "snapshots",
        sa.Column("events", sa.Integer, primary_key=True),
        sa.Column("clock", sa.BigInteger, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("model", sa.BigInteger, nullable=False),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("state", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "memory",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"CREATE TRIGGER events_no_update BEFORE UPDATE ON events {_REFUSE}")
        op.execute(f"CREATE TRIGGER events_no_delete BEFORE DELETE ON events {_REFUSE}")
        # REPLACE deletes without firing delete triggers, so it is stopped as an insert.
        op.execute(
            "CREATE TRIGGER events_no_replace BEFORE INSERT ON events"
            " WHEN EXISTS (SELECT 1 FROM events WHERE id = NEW.id)"
            f" OR EXISTS (SELECT 1 FROM events WHERE seq = NEW.seq) {_REFUSE}"
        )
