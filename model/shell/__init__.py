"""What the text of a check's command tells about it."""
