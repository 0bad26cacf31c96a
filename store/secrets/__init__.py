"""Keeps secrets out of the journal, and takes out those that got in."""
