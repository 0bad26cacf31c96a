"""Alembic revisions: one history for the local database and for every hub.

To change a table, add a revision and raise `NEWEST`. A program still uses a database of a later
schema, unless the table `compatibility` names an oldest reader above its own `NEWEST`.

A revision leaves that table alone if earlier programs can ignore its change while they read,
write and redact. Any other ends with `UPDATE compatibility SET oldest_reader = <its number>`.
"""

NEWEST = 4  # The number of the last revision, for those who must not import Alembic to ask.
OLDEST_READER = "SELECT oldest_reader FROM compatibility"
