"""Checkpoints for every projection, and an index that finds the events of a type behind one."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.drop_table("snapshots")  # A cache of the state, which no other release would trust.
    op.create_table(
        "checkpoints",
        sa.Column("projection", sa.Text, primary_key=True),
        sa.Column("events", sa.Integer, primary_key=True),
        sa.Column("clock", sa.BigInteger, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("code", sa.BigInteger, nullable=False),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
    )
    op.drop_index("events_by_type", "events")
    op.create_index("events_by_type", "events", ["type", "clock"])
    op.execute("UPDATE compatibility SET oldest_reader = 4")
    # Followed plans are read anew, since an unchanged file may hold tasks that 0.1 did not count.
    op.execute("DELETE FROM memory WHERE key = 'plans'")
