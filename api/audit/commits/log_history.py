"""The commits that took lines out of the progress log."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from passdown.exports.logs.reader import decode_prose
from passdown.exports.plans.names import is_set_aside
from passdown.store.git.history import History
from passdown.store.git.versions import FileVersion, read_versions


class LogLoss(NamedTuple):
    version: FileVersion
    lines: int  # In the version before.
    lost: Counter[str]  # Less those that went into an archive.
    gained: Counter[str]
    is_first: bool  # The first change after the log was made.


def lines_of(data: bytes) -> Counter[str]:
    """The lines that say something, whatever the encoding, line ends and spacing."""
    text = decode_prose(data, "The log")[0].lstrip("\ufeff")
    return Counter(line for raw in text.splitlines() if (line := " ".join(raw.split())))


def log_losses(history: History, versions: list[FileVersion]) -> Iterator[LogLoss]:
    before, is_first = b"", True
    for version, after in read_versions(history, versions):
        if not (after.startswith(before) or after.endswith(before) or version.commit.is_revert):
            old, new = lines_of(before), lines_of(after)
            lost = old - new - _archived(history, version)
            yield LogLoss(version, old.total(), lost, new - old, is_first)
        before, is_first = after, not before


def _archived(history: History, log: FileVersion) -> Counter[str]:
    """The lines that the commit put into an archive or another log, where they are not lost."""
    lines: Counter[str] = Counter()
    for path, change in log.commit.changes.items():
        is_archive = is_set_aside(path) or "progress" in path.lower() or "history" in path.lower()
        if change.after and path != log.path and is_archive:
            lines += lines_of(history.blob(change.after))
    return lines
