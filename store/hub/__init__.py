"""The hub: leases, heartbeats and a copy of the events, shared by several work trees.

    clone, trees, spool, survey   what one clone's work trees hold, read straight from the disk
    board                         who works on what, and the rules of a lease
    database, schema, hub         the hub itself, on SQLite or PostgreSQL
    exchange                      brings a survey to the hub, and the board back
    nudge, sender                 have that done in the background

Only the last three rows import SQLAlchemy, and `nudge` does not.
"""
