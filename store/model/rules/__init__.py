"""The commands, each beside the rules that decide it."""
