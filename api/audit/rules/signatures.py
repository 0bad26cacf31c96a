"""Findings about who said so, where signing is on."""

from collections.abc import Iterator

from msgspec import structs

from passdown.api.audit.case import AuditCase
from passdown.api.audit.rules.rule import at_event, rule
from passdown.exports.audit.report import Finding
from passdown.store.places import SIGNERS


@rule("unsigned-act", "high", "What only a person may do lacks the signature of a listed key.")
def unsigned_act(case: AuditCase) -> Iterator[Finding]:
    for breach in case.breaches:
        if breach.event:
            yield structs.replace(at_event(breach.event, breach.message, []), id=breach.id)


@rule("signers-changed", "high", "The signers changed in a commit that no earlier signer signed.")
def signers_changed(case: AuditCase) -> Iterator[Finding]:
    for breach in case.breaches:
        if breach.commit:
            yield Finding("", "high", breach.message, breach.commit, path=SIGNERS, id=breach.id)
