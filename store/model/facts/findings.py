"""What people say to the audit's findings."""

from passdown.store.model.event import Fact


class FindingAccepted(Fact, frozen=True):
    """A person has settled a finding. Reports still list it, and it no longer fails them."""

    TYPE = "finding.accepted"
    finding: str  # Its id.
    kind: str
    why: str

    def describe(self) -> str:
        return f"{self.kind} {self.finding}: {self.why}"
