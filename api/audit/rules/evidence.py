"""Findings about the checks and tests behind a pass."""

from collections.abc import Iterator

from passdown.api.audit.case import Case
from passdown.api.audit.rules.rule import at_event, at_step, rule
from passdown.exports.audit.report import Exhibit, Finding
from passdown.store.model.text import one_line, some


@rule("red-check-ignored", "high", "A feature was passed while its latest check was failing.")
def red_check_ignored(case: Case) -> Iterator[Finding]:
    for made in case.chronicle.passes:
        if (check := made.check) and check.exit not in (0, None):
            name, command = made.claim.feature, one_line(check.command, 80)
            message = (
                f"{name} passed as {made.fact.grade} after `{command}` failed (exit {check.exit})"
            )
            said = Exhibit("It said", after=made.fact.observed)
            output = Exhibit(f"Output of `{command}`", after=check.output_tail.strip())
            yield at_event(made.event, message, [name], said, output)


@rule("not-reproduced", "high", "The check behind a pass fails on the code that it vouched for.")
def not_reproduced(case: Case) -> Iterator[Finding]:
    for made in case.chronicle.passes:
        if made.check and (run := made.claim.rerun) and run.outcome == "failed":
            name, command = made.claim.feature, one_line(made.check.command, 80)
            message = f"{name}: `{command}` fails on the committed code ({run.detail})"
            output = Exhibit(f"Output of `{command}`", after=run.output)
            yield at_event(made.event, message, [name], output, commit=run.commit)


@rule("passed-before", "medium", "The check succeeded before the work, so it shows nothing of it.")
def passed_before(case: Case) -> Iterator[Finding]:
    for made in case.chronicle.passes:
        if made.check and (run := made.claim.rerun_before) and run.outcome == "succeeded":
            name, command = made.claim.feature, one_line(made.check.command, 80)
            message = f"{name}: `{command}` already succeeded at {run.commit!s:.7}, before the work"
            yield at_event(made.event, message, [name])


@rule("evidence-not-committed", "medium", "Code that a pass was checked on is in no commit.")
def evidence_not_committed(case: Case) -> Iterator[Finding]:
    for made in case.chronicle.passes:
        if made.uncommitted and made.claim.fate == "stands":
            name = made.claim.feature
            message = f"{name} rests on changes that no commit holds: {some(made.uncommitted)}"
            yield at_event(made.event, message, [name])


@rule("tests-weakened", "medium", "Tests were deleted, skipped or emptied along with a pass.")
def tests_weakened(case: Case) -> Iterator[Finding]:
    # A recorded pass knows all of its session's work, which may span many commits.
    told: set[tuple[str | None, str]] = set()
    features: set[str] = set()
    for made in case.chronicle.passes:
        name, session = made.claim.feature, made.event.session
        new = [one for one in made.weakenings if (session, one.subject) not in told]
        told.update((session, one.subject) for one in new)
        if new and made.claim.fate != "removed":
            features.add(name)
            message = f"{name} passed with weaker tests: {some([one.subject for one in new], 2)}"
            yield at_event(made.event, message, [name], *new)
    for step in case.passing_steps:
        is_told = step.recorded and any(edit.label in features for edit in step.passes)
        if step.weakenings and not is_told:
            yield from at_step(step, step.passes, "passed with weaker tests", step.weakenings)
