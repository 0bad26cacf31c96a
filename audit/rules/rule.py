"""What a kind of finding is, and the ways to word one."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from passdown.audit.git.steps import EntryEdit, PlanChange
from passdown.audit.journal.replay import Removal
from passdown.audit.timeline import Timeline
from passdown.exports.audit.report import SEVERITIES, Exhibit, Finding, Severity
from passdown.model.event import Event
from passdown.model.text import counted
from passdown.system.git.history import Commit

RuleTest = Callable[[Timeline], Iterable[Finding]]


class AuditRule(NamedTuple):
    kind: str
    severity: Severity
    meaning: str
    test: RuleTest  # Pure. It leaves the kind blank, and may lower the severity.
    doubts: bool = True  # Whether it puts in doubt the passes of the features that it names.

    def findings(self, timeline: Timeline) -> Iterator[Finding]:
        for found in self.test(timeline):
            if not timeline.reading.was_removed(found.event):
                found.kind = self.kind
                found.severity = max(self.severity, found.severity, key=SEVERITIES.index)
                yield found


def rule(
    kind: str, severity: Severity, meaning: str, *, doubts: bool = True
) -> Callable[[RuleTest], AuditRule]:
    return lambda test: AuditRule(kind, severity, meaning, test, doubts)


def at_event(
    event: Event, message: str, features: list[str], *exhibits: Exhibit, commit: str | None = None
) -> Finding:
    return Finding(
        "",
        "high",
        message,
        commit,
        event.session,
        features,
        event.at,
        event.id,
        exhibits=list(exhibits),
    )


def at_commit(commit: Commit, message: str, *exhibits: Exhibit, path: str = "") -> Finding:
    return Finding(
        "",
        "high",
        message,
        commit.id or None,
        at=commit.at or None,
        exhibits=list(exhibits),
        path=path,
    )


def placed(step: PlanChange, message: str, features: list[str], *exhibits: Exhibit) -> Finding:
    if step.event:
        return at_event(step.event, message, features, *exhibits, commit=step.commit.id or None)
    message += f" (in {step.commit.id[:7]})" if step.merge else ""
    message += f" (on {step.branch})" if step.branch else ""
    found = at_commit(step.merge or step.commit, message, *exhibits)
    found.features, found.session = features, step.session
    return found


def at_step(
    step: PlanChange,
    edits: list[EntryEdit],
    predicate: str,
    exhibits: Iterable[Exhibit] = (),
    severity: Severity = "high",
) -> Iterator[Finding]:
    """One finding for all these edits, or none if there are none."""
    if names := [edit.label for edit in edits]:
        shown = list(exhibits) or [
            Exhibit(edit.label, after=edit.new.description) for edit in edits
        ]
        found = placed(step, told(names, predicate), names, *shown)
        found.severity, found.path = severity, edits[0].new.path
        found.titles = {edit.label: edit.new.description for edit in edits}
        yield found


def at_removal(timeline: Timeline, removal: Removal, template: str) -> Finding:
    commit, events, _ = removal
    names = [made.claim.feature for made in timeline.reading.passes if made.event in events]
    message = template.format(counted(len(events), "event"))
    message += f", with the pass of {', '.join(names)}" if names else ""
    session = next((event.session for event in reversed(events) if event.session), None)
    return Finding("", "high", message, commit.id, session, names, commit.at)


def told(names: list[str], predicate: str) -> str:
    """`F01 deleted`, or `13 tasks deleted`. Each form of the report adds their titles."""
    if len(names) > 1:
        return f"{counted(len(names), 'task')} {predicate}"
    if " " in names[0]:  # It has no id.
        return f"a task {predicate}"
    return f"{'task ' * names[0][:1].isdigit()}{names[0]} {predicate}"
