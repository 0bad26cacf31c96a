"""Reads claims from git history alone: the versions of the plan and of the progress log."""
