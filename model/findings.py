"""A person accepts a finding of the audit."""

from passdown.model.decide import Command, Context, Facts
from passdown.model.errors import Refused
from passdown.model.event import Fact
from passdown.model.state import State
from passdown.model.text import accept


class FindingAccepted(Fact, frozen=True):
    """A person has settled a finding. Reports still list it, and it no longer fails them."""

    TYPE = "finding.accepted"
    PERSONAL = True
    finding: str  # Its id.
    kind: str
    why: str

    def describe(self) -> str:
        return f"{self.kind} {self.finding}: {self.why}"


class AcceptFindings(Command, frozen=True):
    findings: dict[str, str]  # From id to kind.
    why: str

    def decide(self, state: State, context: Context) -> Facts:
        why = accept(self.why, "--why")
        if context.actor.agent:
            raise Refused(
                f"Only a human can accept a finding, and this is {context.actor.name}.",
                "Ask one to run `passdown audit --accept ID --why TEXT` in their own terminal.",
                code="person-only",
            )
        return [FindingAccepted(finding, kind, why) for finding, kind in self.findings.items()]
