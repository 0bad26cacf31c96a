"""Handoff packets: their text, the manifest of their portable form, and reports about them."""
