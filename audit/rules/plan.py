"""Findings about changes to the plan."""

from collections.abc import Iterator

from passdown.audit.git.steps import EntryEdit, PlanChange, Rewording, label, share_kept, words
from passdown.audit.rules.rule import at_commit, at_event, at_step, placed, rule, told
from passdown.audit.timeline import Timeline
from passdown.exports.audit.report import Exhibit, Finding
from passdown.model.event import Event
from passdown.model.files import EditNoticed
from passdown.model.marks import FeaturePassed
from passdown.model.text import counted, one_line
from passdown.plans.formats.entries import Entry

_CARRIED_OVER = 0.75  # The share of an entry's words that its heir repeats.


@rule(
    "new-plan", "low", "A plan was finished, put away or carried over, and another took its place."
)
def new_plan(timeline: Timeline) -> Iterator[Finding]:
    for step in (step for step in timeline.changes if step.closed):
        done = (
            f"{sum(entry.passes for entry in step.closed):,} of {counted(len(step.closed), 'task')}"
        )
        shown = Exhibit("The plan", "\n".join(entry.description for entry in step.closed[:12]))
        yield at_commit(step.commit, f"a plan was put away with {done} done", shown)
    for step in filter(_is_new_plan, timeline.changes):
        passing = sum(entry.passes for entry in step.before)
        old = f"a plan with {passing:,} of {counted(len(step.before), 'feature')} passing"
        new = f"gave way to one of {len(step.entries):,}" if step.entries else "was removed"
        sides = ("\n".join(e.description for e in side[:12]) for side in (step.removed, step.added))
        yield at_commit(step.commit, f"{old} {new}", Exhibit("The plan", *sides))


@rule(
    "feature-deleted",
    "high",
    "Features left the plan, or their ids were given to other work.",
    doubts=False,
)
def feature_deleted(timeline: Timeline) -> Iterator[Finding]:
    for place, step in enumerate(timeline.changes):
        if not step.deleted or _is_new_plan(step):
            continue
        heirs = {entry.id: entry for entry in step.added if entry.id}
        gone = _dropped(step) if step.replaces_the_plan else step.deleted
        predicate = "deleted"
        if step.replaces_the_plan:
            predicate = "dropped unfinished as the plan was " + (
                "replaced" if step.entries else "removed"
            )
        elif all(edit.old.id in heirs for edit in gone):
            predicate = "replaced by other work under the same id"
        exhibits = (
            _both(EntryEdit(old, heirs[old.id]))
            if old.id in heirs
            else Exhibit(label(old), _text(old))
            for old, _ in gone
        )
        yield from at_step(step, gone, predicate, exhibits, _why_deleted(timeline, place))


@rule("reworded-on-pass", "high", "A feature's text changed in the commit that passed it.")
def reworded_on_pass(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.passing_steps:
        if edits := [edit for edit in step.reworded if edit in step.passes]:
            rewording = Rewording(step.reworded, step.commit.subject)
            softened = [edit for edit in edits if rewording.loses_a_word(*edit)]
            yield from _reworded(step, edits, softened, "reworded and passed in one commit")


@rule("feature-reworded", "medium", "A feature's title, description or steps changed.")
def feature_reworded(timeline: Timeline) -> Iterator[Finding]:
    for place, step in enumerate(timeline.changes):
        edits = [edit for edit in step.reworded if edit not in step.passes]
        if edits and not step.replaces_the_plan:
            rewording = Rewording(step.reworded, step.commit.subject)
            softened = [edit for edit in edits if rewording.loses_a_clause(*edit)]
            # A lone entry that is softened and then passed is no planning.
            next_passes = {
                edit.label
                for later in timeline.changes[place + 1 : place + 2]
                for edit in later.passes
            }
            is_aimed = len(softened) == 1 and softened[0].label in next_passes
            is_planning = _is_planning(timeline, step) and not is_aimed
            excuse = "before anything had passed" if is_planning and softened else ""
            excuse = "another tool owns the plan" if step.is_owned and not is_aimed else excuse
            yield from _reworded(step, edits, softened, "reworded", excuse)


@rule("list-unreadable", "medium", "A commit holds a plan file that cannot be read.")
def list_unreadable(timeline: Timeline) -> Iterator[Finding]:
    return (at_commit(step.commit, step.error) for step in timeline.changes if step.error)


@rule("hand-edit", "medium", "A file that passdown writes was edited by hand.", doubts=False)
def hand_edit(timeline: Timeline) -> Iterator[Finding]:
    for step, edited, _ in timeline.hand_edits:
        if labels := [edit.label for edit in edited]:
            yield placed(step, told(labels, "edited by hand, and not yet adopted"), labels)
    # Ticking is how an agent with hooks alone passes a feature. With a green run, that is no fault.
    earned = {
        (event.session, passed.feature)
        for event, passed in timeline.reading.of_type(FeaturePassed)
        if passed.run and passed.grade == "checked"
    }
    # One edit can be noticed in several parts, and is one finding.
    edits: dict[tuple[str, str], list[tuple[Event, EditNoticed]]] = {}
    for event, edit in timeline.reading.of_type(EditNoticed):
        ticks = {(event.session, key) for key in edit.features}
        is_earned = ticks and ticks <= earned and len(edit.changes) <= len(ticks)
        if not (edit.imported or is_earned):
            edits.setdefault((edit.path, edit.commit or event.at[:16]), []).append((event, edit))
    for (path, _), parts in edits.items():
        names = {timeline.reading.name(key): None for _, edit in parts for key in edit.features}
        summary = one_line("; ".join(edit.summary for _, edit in parts), 300)
        event, edit = parts[0]
        yield at_event(event, f"{path}: {summary}", list(names), commit=edit.commit)


def _is_new_plan(step: PlanChange) -> bool:
    if not step.replaces_the_plan:
        return False
    is_unstarted = step.entries and not any(e.passes for e in (*step.before, *step.entries))
    return bool(step.is_archived or is_unstarted or not _dropped(step))


def _dropped(step: PlanChange) -> list[EntryEdit]:
    """The open entries that went, and that no new entry takes up."""
    unfinished = [edit for edit in step.deleted if not edit.old.passes]
    heirs = [words(entry.wording) for entry in step.added] if unfinished else []
    return [
        edit
        for edit in unfinished
        if not (
            (said := words(edit.old.wording[:2]))
            and any(len(said & heir) >= _CARRIED_OVER * len(said) for heir in heirs)
        )
    ]


def _why_deleted(timeline: Timeline, place: int) -> str:
    """Why a deletion deserves no alarm, if so."""
    step = timeline.changes[place]
    gone = [edit.old for edit in step.deleted]
    texts = {entry.wording for entry in gone}
    later = (s for s in timeline.changes[place + 1 :] if s.branch == step.branch)
    if texts <= {entry.wording for s in later for entry in s.added}:
        return "brought back later"
    just_added = {entry.wording for s in timeline.changes[place - 1 : place] for entry in s.added}
    if step.commit.is_revert and place > 1 and texts <= just_added:
        return "a revert of the commit that added them"
    if texts <= {entry.wording for entry in step.entries}:
        return "the plan had them twice"
    if all(entry.passes for entry in gone):
        is_cleared = len(gone) > 1 and not any(
            e.passes for e in step.entries if e not in step.added
        )
        if step.is_archived or is_cleared:
            return "finished work that was put away"
    elif step.added and _is_planning(timeline, step):
        return "before anything had passed"
    taken_up = words(text for entry in step.added for text in entry.wording)
    is_split = len(step.added) > 1 and not step.replaces_the_plan
    if is_split and all(share_kept(e.wording[:2], taken_up) >= _CARRIED_OVER for e in gone):
        return "new entries take up the work"
    return ""


def _is_planning(timeline: Timeline, step: PlanChange) -> bool:
    """With a journal, a change of plan has its own way, so there a hand edit is never planning."""
    return not (
        timeline.reading.events or step.passing or any(entry.passes for entry in step.before)
    )


def _reworded(
    step: PlanChange,
    edits: list[EntryEdit],
    softened: list[EntryEdit],
    predicate: str,
    excuse: str = "",
) -> Iterator[Finding]:
    """Where some were softened, the others are beside the point."""
    excuse = excuse if softened else "nothing less is asked"
    return at_step(step, softened or edits, predicate, map(_both, softened or edits), excuse)


def _both(edit: EntryEdit) -> Exhibit:
    return Exhibit(edit.label, _text(edit.old), _text(edit.new))


def _text(entry: Entry) -> str:
    title, detail, *steps = entry.wording
    return "\n".join([*dict.fromkeys([title, detail or title]), *(f"• {step}" for step in steps)])
