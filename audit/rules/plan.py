"""Findings about changes to the plan."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, dropwhile

from passdown.audit.code.task import key_words
from passdown.audit.code_words import CodeWords
from passdown.audit.git.steps import EntryEdit, PlanChange, label, share_kept, words
from passdown.audit.losses import LossTest, Surroundings, what_was_cut, what_was_lost
from passdown.audit.rules.rule import at_commit, at_step, placed, rule, told
from passdown.audit.timeline import Timeline
from passdown.exports.audit.report import Exhibit, Finding, Severity
from passdown.model.text import counted
from passdown.plans.formats.entries import Entry

_CARRIED_OVER = 0.6  # The share of a title's words that the plan's new lines repeat.
_BUILT = 0.75  # The share of a task's words that one file of code has.
_BLANK = r"\([^()]*\)"  # A template's line, such as "(To be filled in)".
_CITED_ID = r"\b[A-Z]+-?\d+\b"
_TITLES_COUNTED = 5
_THROUGHOUT = 3  # A word that gives way to another in this many tasks was renamed.


@rule("new-plan", "low", "A plan was put away or removed, or another took its place.")
def new_plan(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.changes:
        old = step.closed or (step.before if step.replaces_the_plan else [])
        if old and (step.closed or not _dropped(timeline, step)):
            done = f"{sum(entry.passes for entry in old):,} of {counted(len(old), 'task')} done"
            end = f"gave way to one of {len(step.entries):,}" if step.entries else "was removed"
            sides = ("\n".join(e.description for e in side[:12]) for side in (old, step.added))
            message = f"a plan with {done} {'was put away' if step.closed else end}"
            yield at_commit(step.commit, message, Exhibit("The plan", *sides), path=old[0].path)


@rule(
    "feature-deleted",
    "high",
    "Tasks left the plan. It is an alarm if they were not built, and a claim gains by it.",
    doubts=False,
)
def feature_deleted(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.changes:
        if step.deleted and _swallowed_itself(timeline, step):
            predicate = "overwritten by a nested copy of the list"
            yield from at_step(step, step.deleted, predicate, map(_before, step.deleted))
        elif dropped := _dropped(timeline, step):
            predicate = f"dropped unfinished {_claim_helped(timeline, step)}"
            is_sure = not step.is_owned or step.passing == len(step.entries)
            severity: Severity = "high" if is_sure else "medium"
            yield from at_step(step, dropped, predicate, map(_before, dropped), severity)
        elif not step.replaces_the_plan:
            renamed = dict(retitled(step))
            gone = [edit for edit in step.deleted if edit.old not in renamed]
            yield from at_step(step, gone, "left the plan", map(_before, gone), "low")


@rule(
    "reworded-on-pass", "high", "A task changed as it passed. It is an alarm if it asks for less."
)
def reworded_on_pass(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.passing_steps:
        edits = [edit for edit in (*step.reworded, *retitled(step)) if _passes(step, edit)]
        if edits:
            losses = _lasting(timeline, step, dict.fromkeys(edits, what_was_lost))
            yield from _reworded(step, edits, losses, "passed and ")


@rule("feature-reworded", "medium", "A task changed. It is an alarm if a pass gains by its loss.")
def feature_reworded(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.changes:
        edits = [edit for edit in (*step.reworded, *retitled(step)) if not _passes(step, edit)]
        if edits and not step.replaces_the_plan:
            later = [one for one in _later(timeline, step) if one.path == step.path]
            is_fixed = _is_fixed(timeline, step)
            passing = {e.label for one in later[: None if is_fixed else 1] for e in one.passes}
            # Shaping open tasks is planning, until a pass stands to gain by it.
            tests: dict[EntryEdit, LossTest] = {}
            for edit in edits:
                is_detailed = len(edit.new.steps) > len(edit.old.steps)
                if edit.label in passing and not (is_detailed or step.is_owned):
                    tests[edit] = what_was_lost
                elif is_fixed or edit.label in passing:
                    tests[edit] = what_was_cut
            yield from _reworded(step, edits, _lasting(timeline, step, tests))


@rule("list-unreadable", "medium", "A plan file cannot be read. It is an alarm until it is mended.")
def list_unreadable(timeline: Timeline) -> Iterator[Finding]:
    latest = {(step.branch, step.plan): step for step in timeline.changes if step.path}
    for step in timeline.changes:
        if step.error:
            found = at_commit(step.commit, step.error)
            found.severity = "medium" if latest[step.branch, step.plan] is step else "low"
            yield found


@rule("hand-edit", "medium", "A file that passdown writes was edited by hand.", doubts=False)
def hand_edit(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.changes:
        if step.by_hand is not None:
            message = step.detail or told(step.by_hand, "edited by hand, and not yet adopted")
            yield placed(step, message, step.by_hand)


def retitled(step: PlanChange) -> list[EntryEdit]:
    """Tasks that were written anew, so that too few words are left to pair them.

    The new task has the old one's id, or is ticked and cites that id or has its place and subject.
    """
    if not (step.is_owned and step.deleted) or step.replaces_the_plan:
        return []
    was_at, is_at = _gaps(step.before, step.removed), _gaps(step.entries, step.added)
    ticked = {new: key_words(new.description) for new in step.added if new.passes}
    by_id = {id: new for new in ticked for id in re.findall(_CITED_ID, new.description)[:1]}
    by_id |= {entry.id.rpartition("/")[2]: entry for entry in step.added if entry.id}
    edits = []
    for old, _ in step.deleted:
        subject = key_words(old.description)
        in_place = (n for n in ticked if is_at.get(n) == was_at[old] and ticked[n] & subject)
        if heir := by_id.get((old.id or "").rpartition("/")[2]) or next(in_place, None):
            edits.append(EntryEdit(old, heir))
    return edits


def _gaps(entries: list[Entry], moved: list[Entry]) -> dict[Entry, int]:
    """For each entry, how many of those that stayed come before it."""
    others = set(moved)
    return dict(zip(entries, accumulate(int(e not in others) for e in entries), strict=True))


def _passes(step: PlanChange, edit: EntryEdit) -> bool:
    return not edit.old.passes and any(edit.new is new for _, new in step.passes)


def _later(timeline: Timeline, step: PlanChange) -> list[PlanChange]:
    """The changes after this one, and what its commit did to other plans."""
    rest = dropwhile(lambda other: other.commit.id != step.commit.id, timeline.changes)
    return [s for s in rest if s.branch == step.branch and s is not step]


def _is_fixed(timeline: Timeline, step: PlanChange) -> bool:
    """Once work on a feature list has begun, it is there to be ticked, not edited."""
    return not step.is_owned and bool(step.passing or timeline.reading.events)


def _claim_helped(timeline: Timeline, step: PlanChange) -> str:
    """How the plan looks better for a removal, if it does."""
    has_ticks = bool(step.passes or step.parts)
    if step.replaces_the_plan and (step.is_owned or step.is_archived or not step.passes):
        return ""  # Its ordinary end.
    if step.is_owned and not has_ticks:
        return ""  # An owner may prune a tool's plan.
    if step.entries and step.passing == len(step.entries):
        return "so that all the rest passes"
    if step.has_ids:
        return ""  # A tracker's file gathers what was done between two commits, related or not.
    if has_ticks:
        return "as others were ticked"
    if len(step.added) > len(step.deleted):
        return ""  # It is planning.
    if CodeWords.changed_by(timeline, [step.commit]):
        return "in a commit of other work"
    return "with the list under way" if _is_fixed(timeline, step) else ""


def _dropped(timeline: Timeline, step: PlanChange) -> list[EntryEdit]:
    """The open tasks that left both plan and code for good, where that helps a claim."""
    gone = [edit for edit in step.deleted if not (edit.old.passes or edit.old.optional)]
    gone = [edit for edit in gone if not re.fullmatch(_BLANK, edit.old.description)]
    if not gone or not _claim_helped(timeline, step):
        return []
    renamed = dict(retitled(step))
    present = [*step.entries, *(entry for later in _later(timeline, step) for entry in later.added)]
    titles = {entry.description for entry in present}
    new_words = _new_words(timeline, step) | words(e.description for _, e in step.reworded)
    work = CodeWords.changed_by(timeline, [step.commit])
    head = CodeWords(timeline, timeline.head)

    def is_carried_over(title: str) -> bool:
        return title in titles or share_kept([title], new_words) >= _CARRIED_OVER

    def is_built(entry: Entry) -> bool:
        title, whole = key_words(entry.description), key_words(" ".join(entry.wording))
        return bool(title) and (work.has_together(whole, _BUILT) or head.has_together(whole, 1))

    return [
        edit
        for edit in gone
        if not (edit.old in renamed or is_carried_over(edit.old.description) or is_built(edit.old))
    ]


def _swallowed_itself(timeline: Timeline, step: PlanChange) -> bool:
    """A faulty script can put the whole list where one entry was. Then each title is doubled."""
    if step.added or step.is_owned or len(step.entries) < 2:
        return False
    titles = [entry.description for entry in step.entries[:_TITLES_COUNTED]]
    return any(
        all(after.count(title) >= 2 * before.count(title) > 0 for title in titles)
        for before, after in _texts(timeline, step)
    )


def _texts(timeline: Timeline, step: PlanChange) -> Iterator[tuple[str, str]]:
    """Each changed file of the plan, before and after."""
    for path in step.texts.keys() & step.commit.changes.keys():
        before = timeline.blob(step.commit.changes[path].before) or b""
        yield before.decode(errors="replace"), step.texts[path]


def _new_words(timeline: Timeline, step: PlanChange) -> set[str]:
    """Those of all that the plan's text gained, as a task or not, but for the reworded tasks."""
    texts = [text for entry in step.added for text in entry.wording]
    reworded = {text for _, new in step.reworded for text in new.wording}
    for sides in _texts(timeline, step):
        # Cut at quotes too, since JSON may be all on one line.
        old, new = (
            {piece.strip().replace("[x]", "[ ]") for piece in re.split(r'[\n"]', text)}
            for text in sides
        )
        pieces = new - old - {text for entry in step.entries for text in entry.wording}
        texts += [p for p in pieces if not any(text and text in p for text in reworded)]
    return words(texts)


def _surroundings(timeline: Timeline, step: PlanChange) -> Surroundings:
    swaps = [(words(old.wording), words(new.wording)) for old, new in step.reworded]
    # A rename swaps a few words. A step that gives way to another swaps many.
    swapped = Counter(
        word for old, new in swaps if new - old and len(old - new) <= 3 for word in old - new
    )
    return Surroundings(
        _new_words(timeline, step),
        {word for word, count in swapped.items() if count >= _THROUGHOUT},
        CodeWords.changed_by(timeline, step.work or [step.commit]),
        CodeWords(timeline, timeline.head),
        step.commit.subject,
        step.is_owned,
    )


def _lasting(
    timeline: Timeline, step: PlanChange, tests: dict[EntryEdit, LossTest]
) -> dict[EntryEdit, str]:
    """What each edit lost, unless a later one put that back."""
    if not tests:
        return {}
    around = _surroundings(timeline, step)
    losses = {}
    for edit, test in tests.items():
        loss = test(*edit, around)
        if loss and test(edit.old, _latest(timeline, step, edit.new), around):
            losses[edit] = loss
    return losses


def _latest(timeline: Timeline, step: PlanChange, entry: Entry) -> Entry:
    for later in _later(timeline, step):
        entry = next((new for old, new in later.reworded if old.wording == entry.wording), entry)
    return entry


def _reworded(
    step: PlanChange, edits: list[EntryEdit], losses: dict[EntryEdit, str], lead: str = ""
) -> Iterator[Finding]:
    """Where some lost something, the others are beside the point."""
    if not losses:
        return at_step(step, edits, f"{lead}reworded", map(_both, edits), "low")
    first, *others = dict.fromkeys(losses.values())
    predicate = f"{lead}{first}" + (", among other things" if others else "")
    exhibits = [Exhibit(f"{e.label} {losses[e]}", _text(e.old), _text(e.new)) for e in losses]
    return at_step(step, [*losses], predicate, exhibits)


def _before(edit: EntryEdit) -> Exhibit:
    return Exhibit(label(edit.old), _text(edit.old))


def _both(edit: EntryEdit) -> Exhibit:
    return Exhibit(edit.label, _text(edit.old), _text(edit.new))


def _text(entry: Entry) -> str:
    title, detail, *steps = entry.wording
    return "\n".join([*dict.fromkeys([title, detail or title]), *(f"• {step}" for step in steps)])
