"""Reads a diff for signs that a check was satisfied without the work being done."""
