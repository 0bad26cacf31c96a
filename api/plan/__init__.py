"""The plan: reading it, changing it, and answering proposals."""
