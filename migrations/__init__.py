"""Alembic revisions for every passdown database."""
