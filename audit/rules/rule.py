"""What a kind of finding is, and the ways to word one."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from passdown.audit.git.steps import EntryEdit, PlanChange
from passdown.audit.journal.replay import Removal
from passdown.audit.timeline import Timeline
from passdown.exports.audit.report import SEVERITIES, Exhibit, Finding, Severity
from passdown.model.event import Event
from passdown.model.text import counted, one_line, some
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


def placed(
    place: PlanChange | Event, message: str, features: list[str], *exhibits: Exhibit
) -> Finding:
    if isinstance(place, Event):
        return at_event(place, message, features, *exhibits)
    message += f" (in {place.commit.id[:7]})" if place.merge else ""
    message += f" (on {place.branch})" if place.branch else ""
    found = at_commit(place.merge or place.commit, message, *exhibits)
    found.features = features
    return found


def at_step(
    step: PlanChange,
    edits: list[EntryEdit],
    predicate: str,
    exhibits: Iterable[Exhibit] = (),
    excuse: str = "",
) -> Iterator[Finding]:
    """One finding for all these edits, or none if there are none."""
    if names := [edit.label for edit in edits]:
        shown = list(exhibits) or [
            Exhibit(edit.label, after=edit.new.description) for edit in edits
        ]
        yield excused(placed(step, told(names, predicate), names, *shown), excuse)


def excused(found: Finding, excuse: str) -> Finding:
    """With an excuse, a fact deserves no alarm."""
    if excuse:
        found.severity, found.message = "low", f"{found.message} ({excuse})"
    return found


def at_removal(timeline: Timeline, removal: Removal, template: str) -> Finding:
    commit, events, _ = removal
    names = [made.claim.feature for made in timeline.reading.passes if made.event in events]
    message = template.format(counted(len(events), "event"))
    message += f", with the pass of {', '.join(names)}" if names else ""
    session = next((event.session for event in reversed(events) if event.session), None)
    return Finding("", "high", message, commit.id, session, names, commit.at)


def told(names: list[str], predicate: str) -> str:
    """`F01 deleted`, or `13 features deleted: F01, F02, F03 and 10 more`."""
    width = 80 if len(names) == 1 else 36
    names = [f'"{one_line(name, width)}"' if " " in name else name for name in names]
    if len(names) == 1:
        return f"{names[0]} {predicate}"
    return f"{counted(len(names), 'feature')} {predicate}: {some(names, 3)}"
