"""Start, note, end and the briefing, and the write path that keeps the views current."""
