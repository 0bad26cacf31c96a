"""What the commits to the plan file claimed, and what became of it."""

from collections.abc import Iterable

from passdown.api.audit.commits.steps import PlanStep, label
from passdown.api.audit.commits.wording import is_reworded
from passdown.exports.audit.report import Claim, CommitSeen, Fate, SessionRow, TrendPoint
from passdown.exports.plans.reader import Entry


def commit_rows(steps: Iterable[PlanStep]) -> dict[str, SessionRow]:
    """A row for each commit that claimed something. The steps are those of one branch."""
    rows: dict[str, SessionRow] = {}
    standing: dict[Entry, Claim] = {}

    def settle(claim: Claim | None, fate: Fate) -> None:
        if claim:
            claim.fate, claim.fate_detail = fate, f"in {step.commit.id[:7]}"

    for step in steps:
        for entry in step.removed:
            settle(standing.pop(entry, None), "removed")
        for edit in step.changed:
            if not edit.new.passes:
                settle(standing.pop(edit.old, None), "set back")
            elif claim := standing.pop(edit.old, None):
                standing[edit.new], claim.feature = claim, edit.label
                if is_reworded(*edit):
                    settle(claim, "reworded")
        if step.claimed:
            row = rows[step.commit.id] = _row(step)
            standing |= zip(step.claimed, row.passes, strict=True)
    return rows


def trend(steps: Iterable[PlanStep]) -> list[TrendPoint]:
    return [
        TrendPoint(step.commit.at, step.passing, len(step.entries), step.commit.id)
        for step in steps
        if step.added
        or step.removed
        or step.closed
        or step.reworded
        or any(old.passes != new.passes for old, new in step.changed)
    ]


def _row(step: PlanStep) -> SessionRow:
    commit, code = step.commit, step.work[-1] if step.work else step.commit
    fate: Fate = "not merged" if step.branch else "stands"
    return SessionRow(
        commit.id[:7],
        "commit",
        commit.author,
        commit.at,
        elsewhere=step.branch and f"branch {step.branch}",
        said=[commit.subject],
        passes=[
            Claim(label(entry), entry.description, "claimed", commit.at, commit=code.id, fate=fate)
            for entry in step.claimed
        ],
        set_back=[edit.label for edit in step.set_back],
        commits=[CommitSeen(*seen) for seen in {c.id: c.subject for c in (code, commit)}.items()],
    )
