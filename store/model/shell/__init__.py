"""Reads a shell line without running it."""
