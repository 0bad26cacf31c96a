"""A work tree's dealings with its hub, and with the other work trees."""
