"""Finding damage and repairing it."""

from passdown.api.subject import Subject


class Recovery(Subject):
    """Finding damage and repairing it."""
