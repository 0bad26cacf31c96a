"""JSON with comments and trailing commas, read and changed in place."""
