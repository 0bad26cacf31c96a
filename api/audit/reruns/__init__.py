"""Running recorded checks again."""
