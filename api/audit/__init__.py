"""What each session claimed, and whether it is true."""

from passdown.api.subject import Subject


class Audit(Subject):
    """What each session claimed, and whether it is true."""
