"""The hub: leases, heartbeats and a copy of the events, shared by several work trees.

`hub`, `ledger`, `database` and `schema` are the hub itself, and only they import SQLAlchemy.
The rules of the board that it keeps are in `model/team.py`.
"""
