"""Finds the list and the log in a history, with all their versions."""

from collections import Counter
from contextlib import suppress
from functools import partial

from msgspec import Struct

from passdown.api.audit.commits.log_history import lines_of
from passdown.api.audit.commits.tracker import Tracker
from passdown.exports.logs.names import rank_logs
from passdown.exports.plans.names import is_set_aside, rank_lists
from passdown.exports.plans.reader import Entry, read_list
from passdown.store.git.history import Commit, History
from passdown.store.git.versions import FileVersion
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput


class Sources(Struct):
    list_versions: list[FileVersion]  # Oldest first.
    log_versions: list[FileVersion]
    other_lists: list[str]

    @property
    def list_path(self) -> str | None:
        return self.list_versions[-1].path if self.list_versions else None

    @property
    def log_path(self) -> str | None:
        return self.log_versions[-1].path if self.log_versions else None

    @property
    def paths(self) -> set[str]:
        """Every name that either file has had."""
        return {v.path for v in (*self.list_versions, *self.log_versions)}


def find_sources(
    history: History,
    commits: list[Commit],
    config: Config,
    features: str | None,
    progress: str | None,
    folder: str,
) -> Sources:
    """Where a path is not given, takes the likeliest file, and a list in `folder` before others."""
    latest = {path: change.after for commit in commits for path, change in commit.changes.items()}
    names = [] if features else rank_lists(latest)
    names = [path for path in names if path.startswith(f"{folder}/")] or names
    lists = [p for p in names if (blob := latest[p]) and _has_marks(history.blob(blob), config)]
    # A list that is broken or gone today has a history, and is a better guess than an archive.
    guesses = sorted(
        names, key=lambda path: (is_set_aside(path), path not in lists, not latest[path])
    )
    features = features or next(iter(guesses), None)
    tracker = Tracker(history, commits, partial(_descriptions, config=config), rank_lists)
    list_versions = tracker.follow(features) if features else []

    if not progress:
        logs = rank_logs(latest, list_versions[-1].path if list_versions else None)
        # The real log is the one that is written along with the list.
        together = Counter(p for v in list_versions for p in logs if p in v.commit.changes)
        progress = max(logs, key=lambda path: (bool(latest[path]), together[path]), default=None)
    tracker = Tracker(history, commits, lambda data: set(lines_of(data)), rank_logs)
    log_versions = tracker.follow(progress) if progress else []
    others = [path for path in lists if path != features and not is_set_aside(path)]
    return Sources(list_versions, log_versions, others)


def _entries(data: bytes, config: Config) -> list[Entry]:
    with suppress(BadInput):
        return read_list(data, "", config).entries
    return []


def _has_marks(data: bytes, config: Config) -> bool:
    return any(entry.keys.status for entry in _entries(data, config))


def _descriptions(data: bytes, config: Config) -> set[str]:
    return {entry.wording[0] for entry in _entries(data, config)}
