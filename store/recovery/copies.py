"""Lays every copy of the events side by side. This changes nothing; hold the lock meanwhile."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from hashlib import sha256

from passdown.model.codec import compact
from passdown.model.event import Event
from passdown.model.redactions import TextRedacted
from passdown.model.replacements import Swaps, swaps
from passdown.store import files, in_git, pending_copy
from passdown.store.recovery import lines
from passdown.store.recovery.problem import Problem
from passdown.store.recovery.salvage import Salvage
from passdown.system.disk import read_if_there
from passdown.system.git import lfs
from passdown.system.git.repository import FolderChange, Repository
from passdown.system.home import Home
from passdown.system.places import DATABASE, PENDING
from passdown.system.progress import Track


class Copies:
    def __init__(
        self,
        home: Home,
        git: Repository,
        track: Track,
        spares: Callable[[], Iterable[Event]] = list,
    ) -> None:
        """`spares` gives events from elsewhere. It is called only if a local copy has failed."""
        self.git = git
        self.database = Salvage(home)
        self.copied, self.bad_copy_lines = pending_copy.read(home)
        self.copy_exists = pending_copy.is_there(home)
        self.index = in_git.indexed(git)
        self.sound: dict[str, list[Event]] = {}  # The files of the checkout, by name.
        self.damaged: dict[str, bytes] = {}
        self._spares = spares
        names = sorted(n for folder in files.folders(home) for n in files.in_folder(home, folder))
        for name in track(names, "Checking journal files", len(names)):
            content = read_if_there(home.journal / name) or b""
            known = self.database.files.get(name) if files.is_named(name, content) else None
            if events := known or [compact(e) for e in files.parse(name, content) or ()]:
                self.sound[name] = events
            else:
                self.damaged[name] = content
        expected = self.database.files_in_view if self.index is None else self.index
        self.deleted = sorted(set(expected).difference(names))

    @cached_property
    def published(self) -> dict[str, Event]:
        """The events in the checkout's sound files."""
        return {event.id: event for events in self.sound.values() for event in events}

    @cached_property
    def known(self) -> dict[str, Event]:
        """Every sound event in this work tree."""
        known = self.database.events | {event.id: event for event in self.copied}
        known.update(self.published)
        return known

    @cached_property
    def spares(self) -> dict[str, Event]:
        return {event.id: event for event in self._spares()}

    @cached_property
    def named(self) -> set[str]:
        """The ids that some sound event follows."""
        named = {parent for event in self.known.values() for parent in event.parents}
        return named | {e.id for e in self.known.values() if not named.isdisjoint(e.was)}

    @cached_property
    def swaps(self) -> Swaps:
        """What the redactions have done, as far as both the old and the new events are known."""
        redactions = [e for e in self.known.values() if e.type == TextRedacted.TYPE]
        held = {e.id: e for file in self.originals.values() for e in file} if redactions else {}
        return swaps(sorted(redactions, key=lambda e: e.position), (held | self.known).get)

    def latest(self, event: Event) -> str:
        """The id of the event, or of what a redaction has put in its place."""
        return self.swaps.events.get(event.id, event).id

    @cached_property
    def history(self) -> list[FolderChange]:
        changes, brought_by = in_git.changes(self.git), dict[str, str]()
        for change in changes:
            for name in change.added:
                brought_by.setdefault(name, change.commit)
            undone = {brought_by[name] for name in change.removed if name in brought_by}
            if undone and not change.is_revert:
                paths = set(self.git.paths_changed(change.commit))
                earlier = (self.git.paths_changed(commit) for commit in undone)
                change.is_revert = all(in_git.undoes(paths, others) for others in earlier)
        return [*changes, in_git.staged(self.git)]

    @cached_property
    def removals(self) -> dict[str, FolderChange]:
        """The files that this branch once had, each with the change that took it away."""
        found: dict[str, FolderChange] = {}
        for change in self.history:
            for name in change.added:
                found.pop(name, None)
            for name in change.removed:
                found.setdefault(name, change)
        present = {*self.sound, *self.damaged, *self.deleted}
        return {name: change for name, change in found.items() if name not in present}

    @cached_property
    def originals(self) -> dict[str, list[Event]]:
        """What the damaged, deleted and removed files held, as far as any copy knows."""
        wanted = {*self.damaged, *self.deleted, *self.removals}
        found = {name: self.database.files[name] for name in wanted & self.database.files.keys()}
        for source in (self._from_this_branch, self._from_all_of_git, self._pieced_together):
            if lacking := wanted - found.keys():
                found |= source(lacking)
        return found

    @cached_property
    def gone(self) -> dict[str, list[Event]]:
        """The files that are known, and are not sound in the checkout."""
        known = self.database.files | self.originals
        return {name: events for name, events in known.items() if name not in self.sound}

    def drop_indexes(self) -> None:
        """Frees the tables of all events by id, for one who has made a table of their own."""
        del self.known, self.published
        self.database.events.clear()

    def came_first(self, gone: str, here: str) -> bool:
        """By when the database saw them, if it saw both, and else by this branch's history."""
        in_history = [name for change in self.history for name in change.added]
        saw_both = self.database.files.keys() >= {gone, here}
        seen = self.database.files if saw_both or gone not in in_history else in_history
        order = [*seen, here, gone]
        return order.index(gone) < order.index(here)

    def judge(self, name: str) -> tuple[list[Event], list[Problem]]:
        """What can be kept of a damaged file, and what is wrong with it."""
        path, content = files.path_of(name), self.damaged[name]
        if lfs.pointed_at(content):
            what = "is a Git LFS pointer; `git lfs pull` fetches the file"
            return self.originals.get(name, []), [Problem("pointer", path, what)]
        if original := self.originals.get(name):
            return original, lines.compare(path, content, original)
        return lines.judge_by_links(path, content, self.known, self.named)

    def copy_problems(self) -> Iterator[Problem]:
        """A copy that merely lags is what a kill leaves, and the next command completes it."""
        for number in self.bad_copy_lines:
            yield Problem("pending-copy", PENDING, "this line is no sound event", number)
        if not self.database.exists:
            return
        for event in self.copied:
            if event.id not in self.database.events and event.id not in self.database.unreadable:
                what = (
                    f"has lost event {event.id[:12]} ({event.type}), which the pending copy holds"
                )
                yield Problem("database", DATABASE, what, None, event.id, event.session)

    def _from_this_branch(self, names: set[str]) -> dict[str, list[Event]]:
        return self._in_git(names, [FolderChange("", False, {}, self.index or {}), *self.history])

    def _from_all_of_git(self, names: set[str]) -> dict[str, list[Event]]:
        return self._in_git(names, in_git.changes(self.git, everywhere=True))

    def _in_git(self, names: set[str], changes: list[FolderChange]) -> dict[str, list[Event]]:
        copies = (copy for change in changes for copy in (change.added | change.removed).items())
        return in_git.sound_files(self.git, (copy for copy in copies if copy[0] in names))

    def _pieced_together(self, names: set[str]) -> dict[str, list[Event]]:
        """A file is a run of events that follow each other, and its name tells when it is whole."""
        remains = (line for content in self.damaged.values() for line in lines.split(content))
        pool = {e.id: e for e in map(lines.event_in, remains) if e} | self.spares | self.known
        loose = {name: event for name, event in pool.items() if name not in self.published}
        followers = defaultdict(list)
        for event in loose.values():
            for parent in event.parents:
                followers[parent].append(event)
        found = {}
        runs = [(e, sha256(), 0) for e in loose.values() if loose.keys().isdisjoint(e.parents)]
        run: list[Event] = []
        for _ in range(20 * len(loose)):  # Merges multiply the paths, so the search has an end.
            if not runs:
                break
            event, digest, start = runs.pop()
            run[start:] = [event]
            digest.update(event.line + b"\n")
            if (name := files.name_from(digest.hexdigest())) in names:
                found[name] = run.copy()
                runs[:0] = [(follower, sha256(), 0) for follower in followers[event.id]]
            else:
                runs += [(follower, digest.copy(), len(run)) for follower in followers[event.id]]
        return found
