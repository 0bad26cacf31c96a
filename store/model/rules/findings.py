"""Who may settle a finding of the audit."""

from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.errors import Refused
from passdown.store.model.facts import FindingAccepted
from passdown.store.model.state import State
from passdown.store.model.text import accept


class AcceptFindings(Intent, frozen=True):
    findings: dict[str, str]  # From id to kind.
    why: str

    def decide(self, state: State, context: Context) -> Facts:
        why = accept(self.why, "--why")
        if context.actor.agent:
            raise Refused(
                f"Only a human can accept a finding, and this is {context.actor.name}.",
                "Ask one to run `passdown audit --accept ID --why TEXT` in their own terminal.",
            )
        return [FindingAccepted(finding, kind, why) for finding, kind in self.findings.items()]
