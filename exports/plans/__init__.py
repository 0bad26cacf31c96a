"""Feature lists in every dialect: found, read, compared and written back."""
