"""Follows one file through history, across moves and absences."""

from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from passdown.store.git.history import Commit, History
from passdown.store.git.versions import FileVersion

_MOST_CANDIDATES = 10

Contents = Callable[[bytes], set[str]]  # What a file says, in pieces that can be compared.


class Tracker:
    """`similar` picks, from some paths, those that are named like the kind of file to follow."""

    def __init__(
        self,
        history: History,
        commits: list[Commit],
        contents: Contents,
        similar: Callable[[set[str]], list[str]],
    ) -> None:
        self._history, self._commits, self._contents = history, commits, contents
        gone = {path for c in commits for path, change in c.changes.items() if not change.after}
        self._once_removed = similar(gone)[:_MOST_CANDIDATES]

    def follow(self, path: str) -> list[FileVersion]:
        """The file as each commit that changed it left it, oldest first."""
        path, versions = self._last_name(path), []
        for index in reversed(range(len(self._commits))):
            commit = self._commits[index]
            if change := commit.changes.get(path):
                versions.append(FileVersion(commit, path, change.after))
                if change.after and not change.before:
                    path = (
                        self._same_file(path, change.after, self._forerunners(path, index)) or path
                    )
        return versions[::-1]

    def _last_name(self, path: str) -> str:
        """A file that is moved away and made anew stays where it is: the old one was put away."""
        for _ in self._commits:
            last = next((c for c in reversed(self._commits) if path in c.changes), None)
            if last is None or (change := last.changes[path]).after or not change.before:
                break
            added = ((new, c.after) for new, c in last.changes.items() if not c.before)
            if not (heir := self._same_file(path, change.before, added)):
                break
            path = heir
        return path

    def _forerunners(self, path: str, index: int) -> Iterator[tuple[str, str | None]]:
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
        kin = {
            other: content
            for other, content in others
            if content and (content == blob or _family(other) == _family(path))
        }
        ranked = sorted(kin, key=lambda p: (kin[p] != blob, PurePosixPath(p).name != name.name))
        ours = self._contents(self._history.blob(blob)) if ranked else set()
        for other in ranked[:_MOST_CANDIDATES]:
            theirs = self._contents(self._history.blob(kin[other]))
            if 2 * len(ours & theirs) > min(len(ours), len(theirs)):
                return other
        return None


def _family(path: str) -> str:
    suffix = PurePosixPath(path).suffix.lower()
    return {".jsonc": ".json", ".md": ".txt", ".log": ".txt"}.get(suffix, suffix)
