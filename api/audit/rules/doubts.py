"""The doubts that were recorded with a pass. Each is a finding until it is settled."""

from collections.abc import Iterator

from passdown.api.audit.case import AuditCase
from passdown.api.audit.rules.rule import AuditRule, at_event, rule
from passdown.exports.audit.report import Finding
from passdown.store.model.facts import ConfigLoosened, Reviewed
from passdown.store.model.text import some


def open_doubts(case: AuditCase, kind: str) -> Iterator[Finding]:
    for made in case.chronicle.passes:
        if made.is_open and (said := made.doubts(kind)):
            name = made.claim.feature
            yield at_event(made.event, f"{name} passed in doubt: {some(said, 2)}", [name])


def _recorded(kind: str, meaning: str) -> AuditRule:
    return AuditRule(kind, "medium", meaning, lambda case: open_doubts(case, kind))


check_changed = _recorded(
    "check-changed", "What defines a feature's check was weakened during the work on it."
)
fewer_tests = _recorded(
    "fewer-tests", "The check behind a pass ran fewer tests than it did before."
)
flaky_check = _recorded(
    "flaky-check", "The check behind a pass was both red and green on the same code."
)


@rule("config-loosened", "high", "An agent loosened a setting that guards the evidence.")
def config_loosened(case: AuditCase) -> Iterator[Finding]:
    """Putting the setting back settles nothing, since it may have served its turn."""
    chronicle = case.chronicle
    doubted = [made for made in chronicle.passes if made.doubts("config-loosened")]
    approvals = (
        event.clock
        for event, review in chronicle.of_type(Reviewed)
        if review.of == "pass" and review.approved and not event.actor.agent
        if any(m.fact.feature == review.subject and m.event.clock < event.clock for m in doubted)
    )
    settled = max(approvals, default=-1)
    for event, loosened in (*chronicle.of_type(ConfigLoosened), *case.unrecorded_settings):
        is_recorded = event.data is loosened
        if loosened.changes and (event.clock > settled or not is_recorded):
            names = [
                made.claim.feature
                for made in doubted
                if made.is_open and made.event.clock > event.clock
            ]
            yield at_event(event, f"in an agent's session, {loosened.describe_changes()}", names)
