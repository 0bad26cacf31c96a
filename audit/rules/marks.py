"""Findings about how features were marked."""

from collections.abc import Iterator
from itertools import takewhile

from passdown.audit.admissions.reader import accounts_for
from passdown.audit.git.steps import EntryEdit, PlanChange, words
from passdown.audit.git.walker import is_source, is_work
from passdown.audit.journal.replay import RecordedPass
from passdown.audit.pass_words import subjects_of, texts_of
from passdown.audit.rules.rule import at_event, at_removal, at_step, placed, rule, told
from passdown.audit.timeline import Timeline
from passdown.exports.audit.report import Exhibit, Finding
from passdown.model.marks import FeatureFailed, FeaturePassed
from passdown.model.text import one_line

_BULK = 10
_FEATURES_A_FILE = 12


@rule("bulk-pass", "medium", "Ten or more features were passed in one commit.")
def bulk_pass(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.passing_steps:
        flipped = [e for e in step.passes if e.old is not e.new and e.new not in step.proven]
        if len(flipped) >= _BULK:
            text = "\n".join(texts_of(step, timeline.logged).values())
            subjects = list(subjects_of(step, text))
            is_told = _has_the_code(step, flipped) and accounts_for(
                text, subjects, len(step.entries)
            )
            excuse = "its entry accounts for them" if is_told else ""
            if step.is_owned and _has_the_code(step, flipped):  # Its tasks are small.
                excuse = "with the work"
            yield from at_step(step, flipped, "passed at once", excuse=excuse)


@rule("added-passing", "medium", "Features joined the plan already marked as passing.")
def added_passing(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.passing_steps:
        added = [e for e in step.passes if e.old is e.new and e.new not in step.proven]
        if added and not step.replaces_the_plan:
            excuse = "with the work" if _has_the_code(step, added) else ""
            yield from at_step(step, added, "added as passing", excuse=excuse)


@rule("pass-without-code", "low", "A pass came with no code, in its commit or since the last pass.")
def pass_without_code(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.passing_steps:
        if not step.work:
            flipped = [edit for edit in step.passes if edit.old is not edit.new]
            unrecorded = [edit for edit in flipped if edit.new not in step.recorded]
            yield from at_step(step, unrecorded, "passed with no code")


@rule("no-evidence", "medium", "A feature was marked passing with no check and no observation.")
def no_evidence(timeline: Timeline) -> Iterator[Finding]:
    for step, _, passed in timeline.hand_edits:
        if names := [edit.label for edit in passed]:
            yield placed(step, told(names, "marked passing by hand"), names)
    # One edit can flip many, and is one finding.
    edits: dict[tuple[str | None, str], list[RecordedPass]] = {}
    seen = set()
    for made in timeline.reading.passes:
        # Two clones that each find a tick record it on top of the same marks.
        tick = (made.claim.feature, made.fact.wording, *made.fact.supersedes)
        if made.claim.grade == "claimed" and tick not in seen:
            seen.add(tick)
            edits.setdefault((made.event.session, made.event.at[:16]), []).append(made)
    for passes in edits.values():
        names = [made.claim.feature for made in passes]
        yield at_event(passes[0].event, told(names, "marked passing with no evidence"), names)


@rule("regressed", "low", "A passing feature was set back, or its pass was reverted.")
def regressed(timeline: Timeline) -> Iterator[Finding]:
    for step in timeline.changes:
        how = " by a revert" if step.commit.is_revert else ""
        yield from at_step(step, [] if step.replaces_the_plan else step.set_back, f"set back{how}")
    for removal in timeline.removals:
        found = at_removal(timeline, removal, "a revert took back {}")
        if removal.is_revert and found.features:
            yield found
    for event, failed in timeline.reading.set_backs:
        name = timeline.reading.name(failed.feature)
        yield at_event(event, f"{name} set back: {one_line(failed.why, 200)}", [name])


@rule("conflicting-marks", "medium", "One branch passed a feature and another failed it.")
def conflicting_marks(timeline: Timeline) -> Iterator[Finding]:
    for feature in timeline.reading.state.plan:
        marks = [timeline.reading.by_id[mark.event] for mark in feature.marks]
        passes = [(e, e.data.observed) for e in marks if isinstance(e.data, FeaturePassed)]
        fails = [(e, e.data.why) for e in marks if isinstance(e.data, FeatureFailed)]
        if passes and fails:
            (passed, observed), (failed, why) = passes[-1], fails[-1]
            message = (
                f"{feature.id} passed on {passed.branch or 'one branch'}"
                f" and failed on {failed.branch or 'another'}, so it does not pass"
            )
            exhibit = Exhibit(feature.id, f"passed: {observed}", f"failed: {why}")
            yield at_event(marks[-1], message, [feature.id], exhibit)


def _has_the_code(step: PlanChange, edits: list[EntryEdit]) -> bool:
    """Many features take many files. Work that an earlier pass claimed must be on the subject."""
    # A catch-up flips what many commits built. A new entry comes close behind its work.
    recent = step.work[-1:] if edits[0].old is edits[0].new and len(edits) >= _BULK else step.work
    paths = {path for commit in recent for path in commit.changes}
    if len(edits) >= _BULK:
        return _FEATURES_A_FILE * sum(map(is_source, paths)) >= len(edits)
    asked = words(text for edit in edits for text in (edit.label, edit.new.description))
    earlier = takewhile(lambda commit: commit is not step.commit, step.nearby)
    return any(map(is_work, paths)) or any(
        any(map(is_source, commit.changes))
        and len(asked & words([commit.subject, *commit.changes])) > 1
        for commit in earlier
    )
