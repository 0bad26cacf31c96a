"""Taking in files that others wrote."""
