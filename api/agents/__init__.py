"""Agent tools, and the unattended loop."""

from passdown.api.subject import Subject


class Agents(Subject):
    """Agent tools, and the unattended loop."""
