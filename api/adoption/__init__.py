"""Taking in files that others wrote."""

from passdown.api.subject import Subject


class Adoption(Subject):
    """Taking in files that others wrote."""
