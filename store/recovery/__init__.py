"""Compares every copy of the events, and puts together what survives."""
