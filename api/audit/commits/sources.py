"""Finds the plan and the log in a history, with all their versions."""

from collections import Counter
from contextlib import suppress

from msgspec import Struct

from passdown.api.audit.commits.json_reader import JsonReader
from passdown.api.audit.commits.log_history import lines_of, prose
from passdown.api.audit.commits.owned_reader import CommitFiles, OwnedReader
from passdown.api.audit.commits.tracker import Tracker
from passdown.api.audit.commits.walker import PlanReader
from passdown.exports.logs.names import rank_logs
from passdown.exports.plans.formats import Place, family, find_plans, places_in
from passdown.exports.plans.names import is_set_aside, rank_lists
from passdown.exports.plans.owned.markdown import Checklist
from passdown.exports.plans.reader import read_list
from passdown.store.git.history import Commit, History
from passdown.store.git.versions import FileVersion
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput


class Sources(Struct):
    reader: PlanReader | None
    log_versions: list[FileVersion]  # Oldest first.
    other_plans: list[str]
    paths: set[str]  # Every file that the plan or the log has been in.

    @property
    def log_path(self) -> str | None:
        return self.log_versions[-1].path if self.log_versions else None


class SourceFinder:
    """Where a path is not given, takes the likeliest file, and a plan in `folder` before others."""

    def __init__(
        self, history: History, commits: list[Commit], config: Config, folder: str
    ) -> None:
        self._history, self._commits, self._config, self._folder = history, commits, config, folder
        changes = [pair for commit in commits for pair in commit.changes.items()]
        self._is_there = {path: bool(change.after) for path, change in changes}
        # Every file that there ever was, as it last was.
        self._files = CommitFiles(
            history, {path: change.after for path, change in changes if change.after}
        )
        self._first_files = CommitFiles(
            history, {path: c.after for path, c in changes[::-1] if c.after}
        )

    def find(self, features: str | None, progress: str | None) -> Sources:
        candidates = places_in(features, self._files) if features else self._guesses()
        reader: PlanReader | None = None
        places = candidates if features else family(candidates)
        if places and places[0].format.owned:
            reader = OwnedReader(self._history, self._config, places)
            paths = {path for p in places for path in p.format.sources(p.path, self._files)}
        elif places:
            tracker = Tracker(self._history, self._commits, self._descriptions, rank_lists)
            versions = tracker.follow(places[0].path)
            reader = JsonReader(self._history, self._config, versions[-1].path, versions)
            paths = {version.path for version in versions}
        else:
            return Sources(None, self._log_versions(progress, None, set()), [], set())
        log = self._log_versions(progress, reader.path, paths)
        others = [
            place.path
            for place in candidates
            if place not in places
            and not is_set_aside(place.path)
            and self._is_live(place)
            and self._has_marks(place)
        ]
        return Sources(reader, log, others, paths | {version.path for version in log})

    def _guesses(self) -> list[Place]:
        places = find_plans(self._files)
        places = [p for p in places if p.path.startswith(f"{self._folder}/")] or places
        marked = {place for place in places if self._has_marks(place)}
        stale = _stale([place.path for place in marked if not place.format.owned], self._commits)

        def doubts(place: Place) -> tuple[bool, ...]:
            """Any repository may have a checklist. A plan that is gone still has a history."""
            is_checklist = place.format.name == Checklist.name
            path = place.path
            return (
                is_set_aside(path),
                place not in marked,
                is_checklist,
                path in stale,
                not self._is_live(place),
            )

        return sorted((p for p in places if p in marked or not p.format.owned), key=doubts)

    def _is_live(self, place: Place) -> bool:
        return any(map(self._is_there.get, place.format.sources(place.path, self._files)))

    def _has_marks(self, place: Place) -> bool:
        """Where its last version is broken, the first tells."""
        for files in (self._files, self._first_files):
            with suppress(BadInput):
                entries = place.format.read(files, place.path, self._config).entries
                return place.format.owned or any(entry.keys.status for entry in entries)
        return False

    def _descriptions(self, content: bytes) -> set[str]:
        with suppress(BadInput):
            return {entry.wording[0] for entry in read_list(content, "", self._config).entries}
        return set()

    def _log_versions(
        self, named: str | None, plan: str | None, paths: set[str]
    ) -> list[FileVersion]:
        if not named:
            logs = [log for log in rank_logs(self._files, plan) if log not in paths]
            stale = _stale(logs, self._commits)
            # The real log is the one that is written along with the plan.
            marking = [c for c in self._commits if not paths.isdisjoint(c.changes)]
            together = Counter(log for commit in marking for log in logs if log in commit.changes)
            named = max(
                logs, key=lambda p: (p not in stale, self._is_there[p], together[p]), default=None
            )
        tracker = Tracker(
            self._history, self._commits, lambda data: set(lines_of(prose(data))), rank_logs
        )
        return tracker.follow(named) if named else []


def _stale(paths: list[str], commits: list[Commit]) -> set[str]:
    """The copies and leftovers: another of the files was written far more often, and no earlier."""
    writes: dict[str, list[int]] = {path: [] for path in paths if not is_set_aside(path)}
    for place, commit in enumerate(commits):
        for path in writes.keys() & commit.changes.keys():
            if commit.changes[path].after:
                writes[path].append(place)
    return {
        path
        for path, own in writes.items()
        if any(len(w) >= 3 * len(own) + 2 and w[-1:] >= own[-1:] for w in writes.values())
    }
