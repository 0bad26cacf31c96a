"""Packets that transfer ownership."""

from passdown.api.subject import Subject


class Handoffs(Subject):
    """Packets that transfer ownership."""
