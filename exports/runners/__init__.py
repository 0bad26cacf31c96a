"""Test runners: how their results read, and which files define their tests."""
