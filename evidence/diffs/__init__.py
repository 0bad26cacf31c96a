"""Reads a diff for weakened tests, and for code that answers only its tests."""
