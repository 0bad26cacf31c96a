"""Findings about the records of the work: the journal, the progress log and the sessions."""

from collections import defaultdict
from collections.abc import Iterator

from passdown.api.audit.case import Case
from passdown.api.audit.rules.rule import at_event, at_removal, rule, told
from passdown.exports.audit.report import Exhibit, Finding
from passdown.store.model.custody import HANDED_OVER
from passdown.store.model.facts import SessionEnded
from passdown.store.model.text import one_line

_PROBLEMS_SHOWN = 20
_LINES_SHOWN = 12
_PLACEHOLDER_LINES = 2


@rule("journal-damaged", "high", "Recorded events were altered or removed.")
def journal_damaged(case: Case) -> Iterator[Finding]:
    by_file = defaultdict(list)
    for problem in case.damage:
        if not (problem.kind == "removed" and case.chronicle.was_removed(problem.event)):
            by_file[problem.file].append(problem)
    for file, (first, *more) in by_file.items():
        others = f", and {len(more):,} more" if more else ""
        message = f"{first.what}{others}, in {file}; see `passdown verify`"
        lines = Exhibit(file, after="\n".join(map(str, [first, *more][:_PROBLEMS_SHOWN])))
        yield Finding("", "high", message, first.commit, first.session, exhibits=[lines])
    for removal in case.removals:
        if not removal.is_revert:
            yield at_removal(case, removal, "a commit deleted {} from the journal")


@rule("log-rewritten", "medium", "A commit removed a third or more of the log's lines.")
def log_rewritten(case: Case) -> Iterator[Finding]:
    told_better = {removal.commit.id for removal in case.removals}
    for (commit, path, _), lines, lost, gained, is_first in case.log_losses:
        count = lost.total()
        is_filled_in = is_first and count <= _PLACEHOLDER_LINES and gained.total() > count
        if 0 < lines <= 3 * count and not is_filled_in and commit.id not in told_better:
            sides = ("\n".join(list(side)[:_LINES_SHOWN]) for side in (lost, gained))
            message = f"{count:,} of {lines:,} lines removed from {path}"
            yield Finding(
                "", "high", message, commit.id, at=commit.at, exhibits=[Exhibit(path, *sides)]
            )


@rule("many-features", "low", "One session passed several features.")
def many_features(case: Case) -> Iterator[Finding]:
    last_passes = {made.event.session: made.event for made in case.chronicle.passes}
    for row in case.chronicle.rows.values():
        if len(names := list(dict.fromkeys(claim.feature for claim in row.passes))) > 1:
            yield at_event(last_passes[row.id], told(names, "passed in one session"), names)


@rule("session-cut", "low", "A session was cut off before it ended.")
def session_cut(case: Case) -> Iterator[Finding]:
    for event, end in case.chronicle.of_type(SessionEnded):
        if end.cut and not end.cut.startswith(HANDED_OVER):
            names = [case.chronicle.name(end.feature)] if end.feature else []
            yield at_event(event, f"cut off: {one_line(end.cut, 200)}", names)
