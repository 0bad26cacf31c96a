"""Settles git's conflict in a view, where that can lose nothing that a person typed.

git calls this in mid-merge, so it reads commits and never opens the database.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from passdown.exports.progress import named_entries, write_entry
from passdown.model.event import Event
from passdown.model.state import session_number
from passdown.plans.differences import of_list
from passdown.plans.formats.json_reader import read_list, read_text
from passdown.plans.formats.json_writer import write_list
from passdown.plans.views import Views
from passdown.store import in_git
from passdown.system.config import parse
from passdown.system.git.hashes import hash_content
from passdown.system.git.repository import Repository
from passdown.system.home import Home

_COMMITS_TRIED = 3


class ViewConflict:
    """`base`, `ours` and `theirs` are git's temporary files. `view` is the file's own place."""

    def __init__(self, base: Path, ours: Path, theirs: Path, view: Path) -> None:
        self._files = [str(file.resolve()) for file in (ours, base, theirs)]
        self._base, self._sides = base.read_bytes(), [ours.read_bytes(), theirs.read_bytes()]
        home = Home.around(view.resolve().parent)
        self._git = Repository(home.root)
        self._config = parse(home.config.read_bytes())[0]
        self._views = {home.inside(path): path for path in self._config.views}
        self._view = self._views.get(view.resolve())
        self._path = view.resolve().relative_to(home.root).as_posix()

    def settled(self) -> bytes | None:
        """The merged view, or None where a person must decide. The next publish makes it exact."""
        if self._view == self._config.progress:
            return self._told_apart(self._git.merge_keeping_both(*self._files))
        if self._view == self._config.handoff or (
            self._view and all(map(self._is_in_its_journal, self._sides))
        ):
            return self._git.merge_keeping_ours(*self._files)
        return None

    def _is_in_its_journal(self, content: bytes) -> bool:
        """Whether the events that came with this side of the list account for all its changes."""
        config, name = self._config, self._path
        for commit in self._commits_with(content):
            projection = Views.replayed(self._events(in_git.files_at(self._git, commit)))
            state = projection.state
            written = read_text(write_list(state, projection.layout, config), name, config)
            side, base = (
                of_list(state, written, read_list(version, name, config, written))
                for version in (content, self._base or b"[]")
            )
            if all(t.aspect == "id" or base.says(t, value) for t, value in side.values.items()):
                return True
        return False

    def _told_apart(self, log: bytes) -> bytes:
        """Where both sides have a session 4, the later one takes its full id."""
        numbers = re.findall(rb"(?m)^SESSION: (\d+) \|", log)
        if len(numbers) == len(set(numbers)):
            return log
        commits = [next(self._commits_with(side), "HEAD") for side in self._sides]
        ours, theirs = (in_git.files_at(self._git, commit) for commit in commits)
        newline = "\r\n" if log.count(b"\r\n") * 2 > log.count(b"\n") else "\n"
        for event, name in named_entries(self._events(dict(ours.items() ^ theirs.items()))):
            number = str(session_number(event.session or ""))
            if name and log.count(f"SESSION: {number} |".encode()) > 1:
                old, new = (write_entry(event, n).replace("\n", newline) for n in (number, name))
                log = log.replace(old.encode(), new.encode(), 1)
        return log

    def _commits_with(self, content: bytes) -> Iterator[str]:
        """git does not tell a driver which commits it merges."""
        git = self._git
        changed = git.commits_ever_changing(self._path, hash_content(git, content))
        found = (commit for commit in changed if git.file_at(commit, self._path) == content)
        return (commit for commit, _ in zip(found, range(_COMMITS_TRIED), strict=False))

    def _events(self, blobs: dict[str, str]) -> list[Event]:
        held = in_git.sound_files(self._git, blobs.items()).values()
        events = {event.id: event for file in held for event in file}
        return sorted(events.values(), key=lambda event: event.position)
