"""Findings about how features were marked."""

from collections.abc import Iterator

from passdown.api.audit.case import Case
from passdown.api.audit.events.chronicle import RecordedPass
from passdown.api.audit.rules.rule import at_event, at_removal, at_step, rule, told
from passdown.exports.audit.report import Exhibit, Finding
from passdown.store.model.facts import FeatureFailed, FeaturePassed
from passdown.store.model.text import one_line

_BULK = 10


@rule("bulk-pass", "medium", "Ten or more features were passed in one commit.")
def bulk_pass(case: Case) -> Iterator[Finding]:
    for step in case.passing_steps:
        flipped = [e for e in step.passes if e.old is not e.new and e.new not in step.proven]
        if len(flipped) >= _BULK:
            yield from at_step(step, flipped, "passed at once")


@rule("added-passing", "medium", "Features joined the plan already marked as passing.")
def added_passing(case: Case) -> Iterator[Finding]:
    for step in case.passing_steps:
        added = [e for e in step.passes if e.old is e.new and e.new not in step.proven]
        yield from at_step(step, added, "added as passing")


@rule("pass-without-code", "low", "A pass came with no code, in its commit or since the last pass.")
def pass_without_code(case: Case) -> Iterator[Finding]:
    for step in case.passing_steps:
        if not step.code:
            unrecorded = [edit for edit in step.passes if edit.new not in step.recorded]
            yield from at_step(step, unrecorded, "passed with no code")


@rule("no-evidence", "medium", "A feature was marked passing with no check and no observation.")
def no_evidence(case: Case) -> Iterator[Finding]:
    for step, _, passed in case.hand_edits:
        yield from at_step(step, passed, "marked passing by hand")
    # One edit can flip many, and is one finding.
    edits: dict[tuple[str | None, str], list[RecordedPass]] = {}
    for made in case.chronicle.passes:
        if made.fact.grade == "claimed":
            edits.setdefault((made.event.session, made.event.at[:16]), []).append(made)
    for passes in edits.values():
        names = [made.claim.feature for made in passes]
        yield at_event(passes[0].event, told(names, "marked passing with no evidence"), names)


@rule("regressed", "low", "A passing feature was set back, or its pass was reverted.")
def regressed(case: Case) -> Iterator[Finding]:
    for step in case.steps:
        how = " by a revert" if step.commit.is_revert else ""
        yield from at_step(step, step.set_back, f"set back{how}")
    for removal in case.removals:
        found = at_removal(case, removal, "a revert took back {}")
        if removal.is_revert and found.features:
            yield found
    for event, failed in case.chronicle.set_backs:
        name = case.chronicle.name(failed.feature)
        yield at_event(event, f"{name} set back: {one_line(failed.why, 200)}", [name])


@rule("conflicting-marks", "medium", "One branch passed a feature and another failed it.")
def conflicting_marks(case: Case) -> Iterator[Finding]:
    for feature in case.chronicle.state.plan:
        marks = [case.chronicle.by_id[mark.event] for mark in feature.marks]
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
