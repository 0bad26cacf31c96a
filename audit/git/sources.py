"""Finds the plan and the log in a history, and follows each across moves and absences."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec import Struct

from passdown.audit.git.log_history import lines_of, prose
from passdown.audit.git.plan_versions import JsonReader, OwnedReader
from passdown.audit.git.walker import PlanReader
from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.plans.file_names import is_set_aside, rank_lists, rank_logs
from passdown.plans.formats.json_reader import read_list
from passdown.plans.formats.markdown import Checklist
from passdown.plans.formats.registry import Place, family, find_plans, places_in
from passdown.system.git.history import Commit, CommitFiles, FileVersion, History

_MOST_CANDIDATES = 10

Contents = Callable[[bytes], set[str]]  # What a file says, in pieces that can be compared.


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
        self._history = history
        self._commits = commits
        self._config = config
        self._folder = folder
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

        def drawbacks(place: Place) -> tuple[bool, ...]:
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

        return sorted((p for p in places if p in marked or not p.format.owned), key=drawbacks)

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


class Tracker:
    """Follows one file. `similar` picks, from some paths, those that are named like its kind."""

    def __init__(
        self,
        history: History,
        commits: list[Commit],
        contents: Contents,
        similar: Callable[[set[str]], list[str]],
    ) -> None:
        self._history = history
        self._commits = commits
        self._contents = contents
        gone = {path for c in commits for path, change in c.changes.items() if not change.after}
        self._once_removed = similar(gone)[:_MOST_CANDIDATES]

    def follow(self, path: str) -> list[FileVersion]:
        """The file as each commit that changed it left it, oldest first."""
        path = self._last_name(path)
        versions = []
        for index in reversed(range(len(self._commits))):
            commit = self._commits[index]
            if change := commit.changes.get(path):
                versions.append(FileVersion(commit, path, change.after))
                if change.after and not change.before:
                    earlier = self._earlier_files(path, index)
                    path = self._same_file(path, change.after, earlier) or path
        return versions[::-1]

    def _last_name(self, path: str) -> str:
        """A file that is moved away and made anew stays where it is: the old one was put away."""
        for _ in self._commits:
            last = next((c for c in reversed(self._commits) if path in c.changes), None)
            if last is None:
                break
            change = last.changes[path]
            if change.after or not change.before:
                break
            added = ((new, c.after) for new, c in last.changes.items() if not c.before)
            moved_to = self._same_file(path, change.before, added)
            if not moved_to:
                break
            path = moved_to
        return path

    def _earlier_files(self, path: str, index: int) -> Iterator[tuple[str, str | None]]:
        """The files that a new one may continue, each with its last content."""
        changes = self._commits[index].changes
        yield from ((old, change.before) for old, change in changes.items() if not change.after)
        earlier = self._commits[:index][::-1]
        # A move can take two commits, in either order: a copy and a removal.
        if not any(path in commit.changes for commit in earlier):
            for old in self._once_removed:
                if last := next((c.changes[old] for c in earlier if old in c.changes), None):
                    yield old, last.after or last.before

    def _same_file(
        self, path: str, blob: str, others: Iterator[tuple[str, str | None]]
    ) -> str | None:
        name = PurePosixPath(path)
        alike = {
            other: content
            for other, content in others
            if content and (content == blob or _family(other) == _family(path))
        }
        ranked = sorted(alike, key=lambda p: (alike[p] != blob, PurePosixPath(p).name != name.name))
        ours = self._contents(self._history.blob(blob)) if ranked else set()
        for other in ranked[:_MOST_CANDIDATES]:
            theirs = self._contents(self._history.blob(alike[other]))
            if 2 * len(ours & theirs) > min(len(ours), len(theirs)):
                return other
        return None


def _family(path: str) -> str:
    suffix = PurePosixPath(path).suffix.lower()
    return {".jsonc": ".json", ".md": ".txt", ".log": ".txt"}.get(suffix, suffix)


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
        if any(_outdoes(other, own) for other in writes.values())
    }


def _outdoes(writes: list[int], own: list[int]) -> bool:
    return len(writes) >= 3 * len(own) + 2 and (not own or writes[-1] >= own[-1])
