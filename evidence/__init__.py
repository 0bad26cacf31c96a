"""Runs a check and grades a pass. `recheck` and `blame` run checks again."""
