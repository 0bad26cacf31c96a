"""Everything that passdown asks of git."""
