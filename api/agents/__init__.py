"""Agent tools: their hooks and rules, and the end of a turn."""
