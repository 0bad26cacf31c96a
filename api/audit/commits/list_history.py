"""What the list's history adds up to: findings, claims and their fates, and the trend."""

from collections.abc import Iterator

from passdown.api.audit.commits.steps import Edit, Step, is_reworded, label
from passdown.exports.audit.report import (
    Claim,
    CommitSeen,
    Exhibit,
    Fate,
    Finding,
    SessionRow,
    Tally,
    finding,
)
from passdown.exports.plans.reader import Entry
from passdown.store.model.text import counted, some

_PREDICATES = {
    "feature-deleted": "deleted",
    "reworded-on-pass": "reworded and passed in one commit",
    "feature-reworded": "reworded",
    "bulk-pass": "passed at once",
    "added-passing": "added as passing",
    "regressed": "set back",
    "pass-without-code": "passed with no code",
    "tests-weakened": "passed with weaker tests",
    "hand-edit": "edited by hand, and not yet adopted",
    "no-evidence": "marked passing by hand",
}


class ListHistory:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.rows: list[SessionRow] = []
        self.trend: list[Tally] = []
        self.entries: list[Entry] = []  # The latest version that could be read.
        self.standing: dict[Entry, Claim] = {}

    def add(self, step: Step) -> None:
        """Takes in the next step. Its `passed` are those that no journal accounts for."""
        commit = step.commit
        self.findings += findings_of(step)
        if step.error:
            return
        self.entries = step.entries
        passing = sum([entry.passes for entry in step.entries])
        is_marked = any(edit.old.passes != edit.new.passes for edit in step.changed)
        if is_marked or step.added or step.removed or any(step.suspects.values()) or not self.trend:
            self.trend.append(Tally(commit.at, passing, len(step.entries), commit.id))
        self._follow_claims(step)
        if step.passed:
            self.rows.append(self._row(step))

    def _follow_claims(self, step: Step) -> None:
        def close(entry: Entry, fate: Fate) -> None:
            if claim := self.standing.pop(entry, None):
                claim.fate, claim.fate_detail = fate, f"in {step.commit.id[:7]}"

        for entry in step.removed:
            close(entry, "removed")
        for edit in step.changed:
            if not edit.new.passes:
                close(edit.old, "set back")
            elif claim := self.standing.pop(edit.old, None):
                self.standing[edit.new] = claim
                claim.feature = edit.label
                if is_reworded(edit):
                    claim.fate, claim.fate_detail = "reworded", f"in {step.commit.id[:7]}"

    def _row(self, step: Step) -> SessionRow:
        commit, code = step.commit, step.code or step.commit
        claims = {
            entry: Claim(label(entry), entry.description, "claimed", commit.at, commit=code.id)
            for entry in step.passed
        }
        self.standing |= claims
        return SessionRow(
            commit.id[:7],
            "commit",
            commit.author,
            commit.at,
            said=[commit.subject],
            passes=list(claims.values()),
            set_back=[edit.label for edit in step.suspects["regressed"]],
            commits=[
                CommitSeen(*seen) for seen in {c.id: c.subject for c in (code, commit)}.items()
            ],
        )


def findings_of(step: Step) -> Iterator[Finding]:
    commit = step.commit

    def found(kind: str, edits: list[Edit], predicate: str, exhibits: list[Exhibit]) -> Finding:
        names = [edit.label for edit in edits]
        message = told(names, predicate)
        return finding(
            kind,
            message,
            commit=commit.id or None,
            at=commit.at or None,
            features=names,
            exhibits=exhibits,
        )

    if step.error:
        yield finding("list-unreadable", step.error, commit=commit.id, at=commit.at)
    heirs = {entry.id: entry for entry in step.added if entry.id}
    for kind, edits in step.suspects.items():
        reused = [e for e in edits if kind == "feature-deleted" and e.old.id in heirs]
        if plain := [edit for edit in edits if edit not in reused]:
            predicate = (
                "set back by a revert"
                if kind == "regressed" and commit.is_revert
                else _PREDICATES[kind]
            )
            exhibits = (
                step.weakenings if kind == "tests-weakened" else [_exhibit(kind, e) for e in plain]
            )
            yield found(kind, plain, predicate, exhibits)
        if reused:
            exhibits = [Exhibit(e.label, _text(e.old), _text(heirs[e.label])) for e in reused]
            yield found(kind, reused, "replaced by other work under the same id", exhibits)


def told(names: list[str], predicate: str) -> str:
    """`F01 deleted`, or `13 features deleted: F01, F02, F03 and 10 more`."""
    names = [f'"{name}"' if " " in name else name for name in names]
    if len(names) == 1:
        return f"{names[0]} {predicate}"
    return f"{counted(len(names), 'feature')} {predicate}: {some(names, 3)}"


def _exhibit(kind: str, edit: Edit) -> Exhibit:
    if kind == "feature-deleted":
        return Exhibit(edit.label, before=_text(edit.old))
    if is_reworded(edit):
        return Exhibit(edit.label, _text(edit.old), _text(edit.new))
    return Exhibit(edit.label, after=edit.new.description)


def _text(entry: Entry) -> str:
    title, detail, *steps = entry.wording
    return "\n".join(
        [title, *([detail] if detail not in ("", title) else []), *(f"• {step}" for step in steps)]
    )
