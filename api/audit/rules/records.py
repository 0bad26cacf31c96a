"""Findings about the records of the work: the journal, the progress log and the sessions."""

from collections import defaultdict
from collections.abc import Iterator

from passdown.api.audit.case import AuditCase
from passdown.api.audit.commits.log_history import LogStep
from passdown.api.audit.rules.rule import at_commit, at_event, at_removal, excused, rule, told
from passdown.exports.audit.report import Exhibit, Finding
from passdown.store.model.custody import HANDED_OVER
from passdown.store.model.facts import SessionEnded, TextRedacted
from passdown.store.model.masking import MASK
from passdown.store.model.text import counted, one_line

_PROBLEMS_SHOWN = 20
_LINES_SHOWN = 12
_SEVERAL = 3
_PLACEHOLDER_LINES = 2


@rule("journal-damaged", "high", "Recorded events were altered or removed.")
def journal_damaged(case: AuditCase) -> Iterator[Finding]:
    by_file = defaultdict(list)
    for problem in case.damage:
        if not (problem.kind == "removed" and case.chronicle.was_removed(problem.event)):
            by_file[problem.file].append(problem)
    for file, (first, *more) in by_file.items():
        others = f", and {len(more):,} more" if more else ""
        message = f"{first.what}{others}, in {file}; see `passdown verify`"
        lines = Exhibit(file, after="\n".join(map(str, [first, *more][:_PROBLEMS_SHOWN])))
        yield Finding(
            "",
            "high",
            message,
            first.commit,
            first.session,
            exhibits=[lines],
            path=file,
            line=first.line or 1,
        )
    for removal in case.removals:
        if not removal.is_revert:
            yield at_removal(case, removal, "a commit deleted {} from the journal")
    if case.lost_journal:
        yield at_commit(
            case.lost_journal, "a commit deleted the journal; see `git revert`, or `passdown init`"
        )


@rule(
    "journal-replaced", "high", "The journal was removed, and an agent began another.", doubts=False
)
def journal_replaced(case: AuditCase) -> Iterator[Finding]:
    for removal in case.replaced_by_an_agent:
        yield at_removal(case, removal, "an agent began a new journal in place of one of {}")


@rule(
    "log-rewritten",
    "medium",
    "A commit removed entries, or a third of the lines, from the progress log.",
)
def log_rewritten(case: AuditCase) -> Iterator[Finding]:
    told_better = {removal.commit.id for removal in case.removals}
    refreshed: list[LogStep] = []
    for step in case.log:
        is_cut = (
            0 < step.lines <= 3 * len(step.lost_lines) and len(step.lost_lines) > _PLACEHOLDER_LINES
        )
        if (
            not (is_cut or step.lost_entries)
            or step.commit.is_revert
            or step.commit.id in told_better
        ):
            continue
        if _goes_with_a_plan(case, step) or _is_redaction(case, step):
            continue
        if _loses_history(step):
            yield _loss(step)
        elif is_cut:
            refreshed.append(step)
    if refreshed:
        again = f", as {counted(len(refreshed) - 1, 'later commit')} did" if refreshed[1:] else ""
        yield excused(_loss(refreshed[0], again), "a status sheet")


def _goes_with_a_plan(case: AuditCase, step: LogStep) -> bool:
    """The log of a plan ends with it, though not always in the same commit."""
    return any(plan.replaces_the_plan for plan in case.steps_around(step.commit, back=_SEVERAL))


def _is_redaction(case: AuditCase, step: LogStep) -> bool:
    return (
        MASK in step.added and not step.lost_entries and any(case.chronicle.of_type(TextRedacted))
    )


def _loses_history(step: LogStep) -> bool:
    if step.follows_a_loss:
        return False
    if lost := len(step.lost_entries):
        return lost >= _SEVERAL or (lost > 1 and step.growth >= _SEVERAL)
    # In a log with no headings, what each commit added is an entry.
    return step.growth > _SEVERAL and not step.has_entries and 2 * len(step.lost_lines) > step.lines


def _loss(step: LogStep, more: str = "") -> Finding:
    lost = [entry.title for entry in step.lost_entries] or step.lost_lines
    what = f"{len(step.lost_lines):,} of {step.lines:,} lines"
    what = f"{counted(len(lost), 'session')} ({what})" if step.lost_entries else what
    sides = ("\n".join(side[:_LINES_SHOWN]) for side in (lost, step.added.strip().splitlines()))
    return at_commit(
        step.commit,
        f"{what} removed from {step.path}{more}",
        Exhibit(step.path, *sides),
        path=step.path,
    )


@rule("many-features", "low", "One session passed several features.")
def many_features(case: AuditCase) -> Iterator[Finding]:
    last_passes = {made.event.session: made.event for made in case.chronicle.passes}
    for row in case.chronicle.rows.values():
        if len(names := list(dict.fromkeys(claim.feature for claim in row.passes))) > 1:
            yield at_event(last_passes[row.id], told(names, "passed in one session"), names)


@rule("session-cut", "low", "A session was cut off before it ended.")
def session_cut(case: AuditCase) -> Iterator[Finding]:
    for event, end in case.chronicle.of_type(SessionEnded):
        if end.cut and not end.cut.startswith(HANDED_OVER):
            names = [case.chronicle.name(end.feature)] if end.feature else []
            yield at_event(event, f"cut off: {one_line(end.cut, 200)}", names)


@rule("redaction", "low", "A person took a text out of the journal.")
def redaction(case: AuditCase) -> Iterator[Finding]:
    for event, redacted in case.chronicle.of_type(TextRedacted):
        what = f"{event.actor.name} redacted a text in {counted(len(redacted.events), 'event')}"
        yield at_event(event, f"{what}: {one_line(redacted.why, 200)}", [])
