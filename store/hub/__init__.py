"""The hub: leases, heartbeats and a copy of the events, shared by several work trees.

clone, trees, spool, survey     what one clone's work trees hold, read straight from the disk
hub, ledger, database, schema   the hub itself. These alone import SQLAlchemy.
nudge, sender                   send to a named hub in the background

The rules of the board that the hub keeps are in `store.model.team`.
"""
