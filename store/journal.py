"""One work tree's journal, open and locked: the way that events get in, and are published.

It keeps three things in step: the database, the copy of the pending events, and the files that
git carries.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TypeVar

from passdown.model.codec import seal
from passdown.model.errors import Damaged, PassdownError
from passdown.model.event import Actor, Data, Event
from passdown.model.evolve import STATE, Projection, evolve
from passdown.model.redactions import TextRedacted
from passdown.model.screen import Door
from passdown.model.state import State
from passdown.model.text import counted, some
from passdown.store import database, files, pending_copy
from passdown.store.checkout import JournalFolder
from passdown.store.event_store import Checkpoints
from passdown.store.table import DETACHED, Departure, EventTable
from passdown.system import clock
from passdown.system.disk import locked, read_if_there, replace_file
from passdown.system.git.command import GitFailed
from passdown.system.git.repository import Repository
from passdown.system.home import Home
from passdown.system.places import CONFIG, DATABASE, PENDING
from passdown.system.progress import Track

S = TypeVar("S")

BOTH_LOST = (
    "The database and the copy of the pending events were both lost, and with them any notes,"
    " checks or decisions since the last publish. See where `passdown log` ends."
)


@contextmanager
def lock(home: Home) -> Iterator[None]:
    """One lock covers the database and the files, readers included.

    Nobody then meets SQLite's own locks, and no view can be overwritten by an older one.
    """
    if writable := home.is_writable():
        home.make_local()
    with locked(home.lock, create=writable):
        yield


@contextmanager
def open_journal(
    home: Home,
    git: Repository,
    tell: Callable[[str], None],
    track: Track,
    *,
    thorough: bool,
    scratch: bool,
    bystander: bool,
) -> Iterator["Journal"]:
    """Catches up with the checkout. The caller holds the lock. A `scratch` one writes no file."""
    seal_file = home.local / "journal.db.seal"
    left_as, found_as = read_if_there(seal_file), _seal(home)
    with database.connect(home.database, scratch=scratch) as connection:
        journal = Journal(connection, home, git, tell, track)
        # SQLite's pages have no checksums, and checking them all is too slow for every command.
        if found_as != left_as and not journal.is_consistent():
            raise Damaged(f"{DATABASE} is damaged: its tables disagree.")
        try:
            journal.catch_up(thorough, scratch, bystander)
            yield journal
        finally:
            with suppress(OSError):
                if not scratch and _seal(home) != left_as:
                    replace_file(seal_file, _seal(home), home.local, sync=False)


def _seal(home: Home) -> bytes:
    """Differs from the last command's if that was killed, or another program wrote meanwhile."""
    stat = home.database.stat() if home.database.exists() else None
    return b"%d %d" % (stat.st_size, stat.st_mtime_ns) if stat else b""


class Journal:
    def __init__(
        self,
        connection: sqlite3.Connection,
        home: Home,
        git: Repository,
        tell: Callable[[str], None],
        track: Track,
    ) -> None:
        self.events = EventTable(connection)
        self._table = EventTable(connection)
        self.memory = database.Memory(connection)
        self.checkout = JournalFolder(connection, self._table, self.memory, home, git)
        self.branch = git.branch()
        self.last_branch = self.memory.get("branch", str, "")  # Empty in a new database.
        self._connection = connection
        self._home = home
        self._git = git
        self._tell = tell
        self._track = track
        self._checkpoints = Checkpoints(connection, tell)
        self._uncommitted: list[Event] = []

    @cached_property
    def state(self) -> State:
        return self.read(STATE)

    def read(self, projection: Projection[S]) -> S:
        """What the visible events add up to."""
        return self._checkpoints.read(projection, self.events, self._track)

    def is_consistent(self) -> bool:
        return self._table.is_consistent(self.last_branch)

    def catch_up(self, thorough: bool, scratch: bool, bystander: bool) -> None:
        rows = self.checkout.scan(thorough, self._track)
        if not pending_copy.is_as_expected(self._home, self.memory):
            rows += self._reconcile_copy(scratch)
        before = self.last_branch
        if before != (self.branch or DETACHED):
            self.memory.set("branch", self.branch or DETACHED)
            bound = self._table.pending_on_one_branch()
            rows += bound
            if bound and self.branch and self._git.was_just_made_from(self.branch, before):
                self._table.move_pending(before, self.branch)
        left = self._table.update_view(rows, self.branch)
        self.memory.set("checkouts", self.checkouts + bool(rows))
        if rows or thorough:
            for event in self.events.select(TextRedacted):
                replaced = event.data.events if isinstance(event.data, TextRedacted) else {}
                left = [departure for departure in left if departure[0] not in replaced]
                self.ask_for_purge()
        self._announce(left, bystander)
        self._connection.commit()

    def _announce(self, left: list[Departure], bystander: bool) -> None:
        """A follower sees a switch first, and the next command must still hear what it hid."""
        if bystander and not left:
            return
        kept = dict.fromkeys(self.memory.get("untold", list[Departure], [])).keys() - left
        events = ((each, self.events.get(each[0])) for each in sorted(kept))
        untold = [each for each, event in events if event and not self.events.is_visible(event)]
        self.memory.set("untold", untold + left if bystander else [])
        news = left if bystander else untold + left
        if news:
            self._tell(_no_longer_visible(news))

    @property
    def checkouts(self) -> int:
        """How often a command has found that git brought events into view, or took them away."""
        return self.memory.get("checkouts", int, 0)

    @property
    def is_purge_due(self) -> bool:
        """Whether the database may hold an event that a visible redaction has replaced."""
        return self.memory.get("purge", bool, False)

    def ask_for_purge(self) -> None:
        self.memory.set("purge", True)

    def forget(self, swapped: dict[str, Event]) -> None:
        """Puts each replacement in the place of the event whose id it is under."""
        self.memory.set("vacuum", True)
        self._table.forget(swapped, self.branch)
        pending_copy.rewrite(self._home, self.memory, self.events.pending())
        self._connection.commit()
        self.__dict__.pop("state", None)

    def finish_purge(self) -> None:
        """What was deleted lingers in the database's free pages until they are written anew."""
        if self.memory.get("vacuum", bool, False):
            self._connection.commit()
            self._connection.execute("VACUUM")
        self.memory.set("vacuum", False)
        self.memory.set("purge", False)
        self._connection.commit()

    def require_intact(self) -> None:
        files.refuse_damaged(self._home, self.checkout.damaged)

    def append(self, fact: Data, session: str | None, actor: Actor, door: Door) -> Event:
        """The one way in for new events. It is pending, and stored once `commit` returns."""
        state = self.state
        event = seal(
            door.screened(fact),
            clock=self.events.next_clock(),
            at=clock.now(),
            session=session,
            actor=door.screened(actor),
            branch=self.branch and door.path(self.branch),
            parents=state.heads,
        )
        row = self._table.add_pending(event, branch=self.branch)
        self._table.update_view([row], self.branch)
        evolve(state, event)
        self._uncommitted.append(event)
        return event

    def keep(self, event: Event) -> None:
        """Holds an event from elsewhere without making it visible. New events come after it."""
        self._table.store(event)

    def receive(self, events: Iterable[Event]) -> list[Event]:
        """Brings events from elsewhere into view, as pending ones. Returns those that were not."""
        absent = {e.id: e for e in events if not self.events.is_visible(e)}
        replaced = {*self.state.replaced, *(old for e in absent.values() for old in e.was)}
        new = [event for name, event in absent.items() if name not in replaced]
        if any(isinstance(event.data, TextRedacted) for event in new):
            self.ask_for_purge()
        rows = [self._table.add_pending(event, on_any_branch=True) for event in new]
        self._table.update_view(rows, self.branch)
        self._uncommitted += new
        self.__dict__.pop("state", None)
        return new

    def commit(self) -> list[Event]:
        """Stores what was added since the last commit, wholly or not at all, and returns it."""
        added, self._uncommitted = self._uncommitted, []
        if not added:
            self._connection.commit()
            return added
        copy = pending_copy.content_of(added)
        pending_copy.expect(self.memory, copy)
        self._connection.commit()
        with self.after_storing():
            pending_copy.append(self._home, copy)
        return added

    @contextmanager
    def after_storing(self) -> Iterator[None]:
        """For what follows a commit. An error now would invite a retry that doubles the events."""
        try:
            yield
            self._connection.commit()
        except (OSError, sqlite3.DatabaseError, PassdownError) as error:
            self._connection.rollback()
            self._tell(f"Recorded, but the files lag until the next command: {error}")

    def publish(self, views: list[str]) -> bool:
        """Writes the pending events as one journal file, and stages it together with the views.

        If git will not stage them, the events stay pending and the file goes again: untracked,
        it would follow the user from branch to branch.
        """
        from passdown.store import attachments

        names = self.checkout.holding_pending()  # Left by a publish that was killed.
        written = {event.id for name in names for event in self.events.in_file(name)}
        if events := [e for e in self.events.pending(in_view=True) if e.id not in written]:
            content = files.content_of(events)
            names.append(files.name_of(content))
            self._home.write(files.path_of(names[-1]), content)
            self.checkout.add(names[-1], events)
        attached = attachments.publish(self._home, self.events.pending(in_view=True))
        paths = [*map(files.path_of, names + self.checkout.unstaged), *attached]
        staged = self._stage(paths, views)
        published = names if staged else self.checkout.held_by_index(names)
        for name in names:
            if name in published:
                self.checkout.mark_published(name)
            else:
                (self._home.journal / name).unlink(missing_ok=True)
                self._table.update_view(self._table.remove_file(name), self.branch)
        # The copy first: a stale one could bring published events back as pending.
        pending_copy.rewrite(self._home, self.memory, self.events.pending())
        self._connection.commit()
        self._home.sweep_drafts()
        return staged

    def _stage(self, journal_files: list[str], views: list[str]) -> bool:
        if self._git.top is None or self._home.is_local:
            return True
        try:
            probes = [CONFIG, files.PATH]
            if (ignored := self._git.ignored(views + probes)).issuperset(probes):
                return True  # The user has git ignore our whole folder.
            files.upgrade(self._home, self._git)
            self._git.stage(journal_files + [view for view in views if view not in ignored])
        except GitFailed as error:
            self._tell(f"Recorded, but pending until git can stage it. {error.cause}")
            return False
        return True

    def _reconcile_copy(self, scratch: bool) -> list[int]:
        """Makes the pending copy and the database agree. Each keeps what the other has lost."""
        home = self._home
        is_new = not self.last_branch
        events, damaged = pending_copy.read(home)
        rows = [self._table.add_pending(event) for event in events if not self.events.get(event.id)]
        if scratch:
            return rows
        if is_new and damaged:
            raise Damaged(f"The database is gone, and line {min(damaged)} of {PENDING} is damaged.")
        if is_new and not pending_copy.is_there(home):
            if home.has_recorded():
                self._tell(BOTH_LOST)
        elif is_new or rows:
            taken = f"the journal files and {counted(len(rows), 'pending event')}"
            self._tell(f"The database was missing or behind, and was rebuilt from {taken}.")
        else:
            self._tell("The copy of the pending events was not whole, and was written again.")
        if damaged:
            home.save_aside(PENDING, home.pending.read_bytes())
        pending_copy.rewrite(home, self.memory, self.events.pending())
        return rows


def _no_longer_visible(left: list[Departure]) -> str:
    sessions = list(dict.fromkeys(session for _, _, session in left if session))
    passes = sum(kind == "feature.passed" for _, kind, _ in left)
    what = counted(len(left), "event") + (f" ({counted(passes, 'pass')})" if passes else "")
    if not sessions:
        return f"No longer visible in this checkout: {what}. `passdown log --all` still has them."
    return (
        f"No longer visible in this checkout: {what} of session {some(sessions, 3)}."
        f" `passdown rebuild --restore {sessions[-1]}` brings a session back."
    )
