"""Moves commits and unfinished work between clones, as a bundle and patches."""
