"""The oldest schema whose programs can use this database, and an index of the hidden files."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "compatibility",
        sa.Column("oldest_reader", sa.Integer, primary_key=True, autoincrement=False),
    )
    op.execute("INSERT INTO compatibility VALUES (3)")
    # Some databases of schema 2 have this index already.
    op.execute("CREATE INDEX IF NOT EXISTS files_hidden ON files (name) WHERE NOT in_view")
