"""Finds the commits that rewrote the progress log."""

from collections import Counter
from collections.abc import Iterator

from passdown.api.audit.commits.tracking import Version
from passdown.exports.audit.report import Exhibit, Finding, finding
from passdown.exports.logs.reader import decode_prose
from passdown.exports.plans.names import is_set_aside
from passdown.store.git.history import Commit, History

_PLACEHOLDER_LINES = 2
_LINES_SHOWN = 12


def lines_of(data: bytes) -> Counter[str]:
    """The lines that say something, whatever the encoding, line ends and spacing."""
    text = decode_prose(data, "The log")[0].lstrip("\ufeff")
    return Counter(line for raw in text.splitlines() if (line := " ".join(raw.split())))


def rewrites(
    history: History, commits: list[Commit], versions: dict[str, Version]
) -> Iterator[Finding]:
    before, is_first = b"", True
    last = next(reversed(versions), None)
    contents = history.blobs([version.blob for version in versions.values() if version.blob])
    for commit in commits:
        # A log that is removed and comes back is judged by what it comes back with.
        if not (version := versions.get(commit.id)) or not (version.blob or commit.id == last):
            continue
        after = next(contents) if version.blob else b""
        if not (after.startswith(before) or after.endswith(before) or commit.is_revert):
            old, new = lines_of(before), lines_of(after)
            lost = old - new
            filled_in = (
                is_first and lost.total() <= _PLACEHOLDER_LINES and new.total() > old.total()
            )
            if _is_a_third(lost, old) and not filled_in:
                lost -= _archived(history, commit, version.path)
                if _is_a_third(lost, old):
                    yield _rewritten(commit, version.path, old, lost, new - old)
        before, is_first = after, not before


def _is_a_third(lost: Counter[str], lines: Counter[str]) -> bool:
    return 0 < lines.total() <= 3 * lost.total()


def _archived(history: History, commit: Commit, log: str) -> Counter[str]:
    """The lines that the commit put into an archive or another log, where they are not lost."""
    lines: Counter[str] = Counter()
    for path, change in commit.changes.items():
        is_archive = is_set_aside(path) or any(
            word in path.lower() for word in ("progress", "history")
        )
        if change.after and path != log and is_archive:
            lines += lines_of(history.blob(change.after))
    return lines


def _rewritten(
    commit: Commit, path: str, old: Counter[str], lost: Counter[str], gained: Counter[str]
) -> Finding:
    exhibit = Exhibit(path, *("\n".join(list(lines)[:_LINES_SHOWN]) for lines in (lost, gained)))
    message = f"{lost.total():,} of {old.total():,} lines removed from {path}"
    return finding("log-rewritten", message, commit=commit.id, at=commit.at, exhibits=[exhibit])
