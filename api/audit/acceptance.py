"""`audit --accept`: a person settles a finding."""

from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.audit.report import Acceptance, Finding, Report
from passdown.store.model.errors import BadInput
from passdown.store.model.rules.findings import AcceptFindings

_SHORTEST_ID = 4


def accept_finding(workspace: Workspace, report: Report, name: str, why: str) -> list[Finding]:
    """Returns the finding and its repeats. What is settled already is not recorded again."""
    named = [found.id for found in report.findings if found.id.startswith(name)]
    if len(named) != 1 or len(name) < _SHORTEST_ID:
        raise BadInput(
            f"{name!r} is not the id of one finding.",
            "See `passdown audit --full`, and give --rerun or --all here too if you used them.",
        )
    findings = [found for found in report.findings if named[0] in (found.id, found.repeats)]
    unsettled = [found for found in findings if not found.accepted]
    with transaction(workspace, publish=True) as tx:
        events = tx.execute(AcceptFindings({found.id: found.kind for found in unsettled}, why))
    for found, event in zip(unsettled, events, strict=True):
        found.accepted = Acceptance(event.actor.name, getattr(event.data, "why", why), event.at)
    return findings
