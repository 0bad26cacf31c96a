"""Branches: what is written off the trunk, and how the views merge."""
