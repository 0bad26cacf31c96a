"""Agent tools: their hooks and transcripts, `install` and `resume`."""
