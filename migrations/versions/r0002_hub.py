"""The hub's tables, and an index of the local log's partial results."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    def key(name: str) -> sa.Column[str]:
        return sa.Column(name, sa.Text, primary_key=True)

    def text(name: str) -> sa.Column[str]:
        return sa.Column(name, sa.Text, nullable=False)

    op.create_table(
        "hub_events",
        key("project"),
        key("id"),
        text("type"),
        sa.Column("session", sa.Text),
        sa.Column("line", sa.LargeBinary, nullable=False),
    )
    op.create_index("hub_events_by_session", "hub_events", ["project", "type", "session"])
    op.create_table(
        "hub_cursors",
        key("project"),
        key("source"),
        sa.Column("seq", sa.BigInteger, nullable=False),
        text("event"),
    )
    op.create_table(
        "hub_workers",
        key("project"),
        key("session"),
        sa.Column("lease", sa.Text),
        sa.Column("beat_at", sa.Double, nullable=False),
        text("details"),
    )
    op.create_index("hub_one_lease", "hub_workers", ["project", "lease"], unique=True)
    op.create_table(
        "hub_loops",
        key("project"),
        key("clone"),
        sa.Column("reported_at", sa.Double, nullable=False),
        text("loops"),
    )
    op.create_table("hub_marks", key("project"), key("event"), text("marks"))
    op.create_table("hub_results", key("project"), key("batch"), key("key"), key("event"))
    op.create_table(
        "hub_batches",
        key("project"),
        key("batch"),
        sa.Column("done", sa.BigInteger, nullable=False),
        sa.Column("total", sa.BigInteger),
        text("last_key"),
        text("last_at"),
    )
    if op.get_bind().dialect.name == "sqlite":
        # The guard keeps a damaged line from making the whole table unwritable.
        line = "CAST(line AS TEXT)"
        batch, item = (
            f"(CASE WHEN json_valid({line}) THEN json_extract({line}, '$.data.{field}') END)"
            for field in ("batch", "key")
        )
        op.execute(
            f"CREATE INDEX events_by_result ON events ({batch}, {item})"
            " WHERE type = 'result.stored'"
        )
