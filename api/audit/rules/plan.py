"""Findings about changes to the plan."""

from collections.abc import Iterator

from passdown.api.audit.case import Case
from passdown.api.audit.commits.steps import Edit
from passdown.api.audit.rules.rule import at_event, at_step, rule
from passdown.exports.audit.report import Exhibit, Finding
from passdown.exports.plans.reader import Entry
from passdown.store.model.event import Event
from passdown.store.model.facts import EditNoticed
from passdown.store.model.text import one_line


@rule("feature-deleted", "high", "Features left the plan, or their ids were given to other work.")
def feature_deleted(case: Case) -> Iterator[Finding]:
    for step in case.steps:
        heirs = {entry.id: entry for entry in step.added if entry.id}
        gone = [edit for edit in step.deleted if edit.old.id not in heirs]
        yield from at_step(step, gone, "deleted", (Exhibit(e.label, _text(e.old)) for e in gone))
        reused = [Edit(old, heirs[old.id]) for old, _ in step.deleted if old.id and old.id in heirs]
        yield from at_step(
            step, reused, "replaced by other work under the same id", map(_both, reused)
        )


@rule("reworded-on-pass", "high", "A feature's text changed in the commit that passed it.")
def reworded_on_pass(case: Case) -> Iterator[Finding]:
    for step in case.passing_steps:
        edits = [edit for edit in step.reworded if edit in step.passes]
        yield from at_step(step, edits, "reworded and passed in one commit", map(_both, edits))


@rule("feature-reworded", "medium", "A feature's title, description or steps changed.")
def feature_reworded(case: Case) -> Iterator[Finding]:
    for step in case.steps:
        edits = [edit for edit in step.reworded if edit not in step.passes]
        yield from at_step(step, edits, "reworded", map(_both, edits))


@rule("list-unreadable", "medium", "A commit holds a plan file that cannot be read.")
def list_unreadable(case: Case) -> Iterator[Finding]:
    return (
        Finding("", "high", s.error, s.commit.id, at=s.commit.at) for s in case.steps if s.error
    )


@rule("hand-edit", "medium", "A file that passdown writes was edited by hand.")
def hand_edit(case: Case) -> Iterator[Finding]:
    for step, edited, _ in case.hand_edits:
        yield from at_step(step, edited, "edited by hand, and not yet adopted")
    # One edit can be noticed in several parts, and is one finding.
    edits: dict[tuple[str, str], list[tuple[Event, EditNoticed]]] = {}
    for event, edit in case.chronicle.of_type(EditNoticed):
        edits.setdefault((edit.path, edit.commit or event.at[:16]), []).append((event, edit))
    for (path, _), parts in edits.items():
        names = {case.chronicle.name(key): None for _, edit in parts for key in edit.features}
        summary = one_line("; ".join(edit.summary for _, edit in parts), 300)
        event, edit = parts[0]
        yield at_event(event, f"{path}: {summary}", list(names), commit=edit.commit)


def _both(edit: Edit) -> Exhibit:
    return Exhibit(edit.label, _text(edit.old), _text(edit.new))


def _text(entry: Entry) -> str:
    title, detail, *steps = entry.wording
    return "\n".join([*dict.fromkeys([title, detail or title]), *(f"• {step}" for step in steps)])
