"""What a kind of finding is, and the ways to word one."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from passdown.api.audit.case import Case
from passdown.api.audit.commits.steps import Edit, Step
from passdown.api.audit.events.chronicle import Removal
from passdown.exports.audit.report import Exhibit, Finding, Severity
from passdown.store.model.event import Event
from passdown.store.model.text import counted, some

RuleTest = Callable[[Case], Iterable[Finding]]


class AuditRule(NamedTuple):
    kind: str
    severity: Severity
    meaning: str
    test: RuleTest  # Pure. It leaves kind and severity to the rule.

    def findings(self, case: Case) -> Iterator[Finding]:
        for found in self.test(case):
            if not case.chronicle.was_removed(found.event):
                found.kind, found.severity = self.kind, self.severity
                yield found


def rule(kind: str, severity: Severity, meaning: str) -> Callable[[RuleTest], AuditRule]:
    return lambda test: AuditRule(kind, severity, meaning, test)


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


def at_step(
    step: Step, edits: list[Edit], predicate: str, exhibits: Iterable[Exhibit] = ()
) -> Iterator[Finding]:
    """One finding for all these edits, or none if there are none."""
    if names := [edit.label for edit in edits]:
        commit = step.merge or step.commit
        yield Finding(
            "",
            "high",
            told(names, predicate) + (f" (on {step.branch})" if step.branch else ""),
            commit.id or None,
            features=names,
            at=commit.at or None,
            exhibits=list(exhibits) or [Exhibit(e.label, after=e.new.description) for e in edits],
        )


def at_removal(case: Case, removal: Removal, template: str) -> Finding:
    commit, events, _ = removal
    names = [made.claim.feature for made in case.chronicle.passes if made.event in events]
    message = template.format(counted(len(events), "event"))
    message += f", with the pass of {', '.join(names)}" if names else ""
    session = next((event.session for event in reversed(events) if event.session), None)
    return Finding("", "high", message, commit.id, session, names, commit.at)


def told(names: list[str], predicate: str) -> str:
    """`F01 deleted`, or `13 features deleted: F01, F02, F03 and 10 more`."""
    names = [f'"{name}"' if " " in name else name for name in names]
    if len(names) == 1:
        return f"{names[0]} {predicate}"
    return f"{counted(len(names), 'feature')} {predicate}: {some(names, 3)}"
