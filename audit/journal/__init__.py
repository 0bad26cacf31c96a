"""Reads claims from the journal, and ties them to commits."""
