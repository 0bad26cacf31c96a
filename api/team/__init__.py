"""Many workers: the hub, partial results and the watchdog."""

from passdown.api.subject import Subject


class Team(Subject):
    """Many workers: the hub, partial results and the watchdog."""
