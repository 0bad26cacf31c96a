"""Packets that hand the work to a new owner, with its unfinished changes."""
