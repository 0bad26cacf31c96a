"""Progress logs and handoff notes that others wrote: found, split and read."""
