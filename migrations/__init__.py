"""Alembic revisions for every passdown database."""

NEWEST = 2  # The number of the last revision, for those who must not import Alembic to ask.
