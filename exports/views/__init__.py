"""The three views, and the other texts that are projected from the events."""
