"""Small files under `.passdown/local/` that say what is going on now. None holds an event."""
