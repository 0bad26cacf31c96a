"""One work tree's journal, open and locked: its state, and the way that events get in."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from passdown.store.disk import locked
from passdown.store.git.repository import GitFailed, Repository
from passdown.store.home import Home
from passdown.store.journal import database, files, pending_copy
from passdown.store.journal.checkout import Checkout
from passdown.store.journal.log import Log
from passdown.store.journal.snapshots import Snapshots
from passdown.store.model.errors import Damaged
from passdown.store.model.event import Actor, Event, seal
from passdown.store.model.evolve import evolve
from passdown.store.model.facts import Fact
from passdown.store.model.state import State
from passdown.store.model.text import counted, some
from passdown.store.progress import Track


@contextmanager
def open_journal(
    home: Home, git: Repository, tell: Callable[[str], None], track: Track, *, thorough: bool
) -> Iterator["Journal"]:
    """Takes the lock and catches up with the checkout.

    One lock covers the database and the files, readers included. Nobody then meets SQLite's own
    locks, and no view can be overwritten by an older one.
    """
    home.make_local()
    with locked(home.local / "lock"), database.connect(home.database) as connection:
        journal = Journal(connection, home, git, tell, track)
        journal.catch_up(thorough)
        yield journal


class Journal:
    def __init__(
        self,
        connection: sqlite3.Connection,
        home: Home,
        git: Repository,
        tell: Callable[[str], None],
        track: Track,
    ) -> None:
        self.log = Log(connection)
        self.memory = database.Memory(connection)
        self.checkout = Checkout(connection, self.log, self.memory, home, git)
        self.branch = git.branch()
        self._connection = connection
        self._home = home
        self._git = git
        self._tell = tell
        self._track = track
        self._snapshots = Snapshots(connection, tell)
        self._uncommitted: list[Event] = []

    @cached_property
    def state(self) -> State:
        return self._snapshots.load(self.log, self._track)

    def catch_up(self, thorough: bool) -> None:
        rows = self.checkout.scan(thorough, self._track)
        if not self.memory.get("filled", bool, False):
            rows += self._recover_pending()
        if self.memory.get("branch", str, "") != (self.branch or ""):
            self.memory.set("branch", self.branch or "")
            rows += self.log.pending_marks()
        if left := self.log.update_view(rows, self.branch):
            self._tell(_left_the_view(left))
        self._connection.commit()

    def require_intact(self) -> None:
        if self.checkout.damaged:
            names = some([files.path_of(name) for name in self.checkout.damaged], 3)
            remedy = "`passdown verify` names the events; `passdown rebuild` repairs it."
            raise Damaged(f"The journal is damaged: {names} is not as it was written.", remedy)

    def append(self, fact: Fact, session: str | None, actor: Actor) -> Event:
        """Adds a pending event. It is stored once `commit` returns."""
        state = self.state
        event = seal(
            fact,
            clock=self.log.next_clock(),
            at=_now(),
            session=session,
            actor=actor,
            branch=self.branch,
            parents=state.heads,
        )
        self.log.update_view([self.log.add_pending(event)], self.branch)
        evolve(state, event)
        self._uncommitted.append(event)
        return event

    def receive(self, events: Iterable[Event]) -> list[Event]:
        """Brings events from elsewhere into view, as pending ones. Returns those that were not."""
        new = list({e.id: e for e in events if not self.log.is_in_view(e)}.values())
        rows = [self.log.add_pending(event, on_any_branch=True) for event in new]
        self.log.update_view(rows, self.branch)
        self._uncommitted += new
        self.__dict__.pop("state", None)
        return new

    def commit(self) -> list[Event]:
        """Stores what was added since the last commit, wholly or not at all, and returns it."""
        added, self._uncommitted = self._uncommitted, []
        if not added:
            self._connection.commit()
            return added
        if self.state.heads[-1:] == [added[-1].id]:
            self._snapshots.save_if_due(self.state, added[-1].position)
        copy, copied = pending_copy.content_of(added), self.memory.get("copied", int, 0)
        self.memory.set("copied", copied + len(copy))
        self._connection.commit()
        if pending_copy.size(self._home) == copied:
            pending_copy.append(self._home, copy)
        else:
            self._tell("The copy of the pending events was incomplete, and was written again.")
            self.copy_pending()
        return added

    def publish(self, views: list[str]) -> bool:
        """Writes the pending events as one journal file, and stages it together with the views.

        If git will not stage them, the events stay pending and the file goes again: untracked,
        it would follow the user from branch to branch.
        """
        names = self.checkout.holding_pending()  # Left by a publish that was killed.
        written = {event.id for name in names for event in self.log.in_file(name)}
        if events := [e for e in self.log.pending(in_view=True) if e.id not in written]:
            content = files.content_of(events)
            names.append(files.name_of(content))
            self._home.write(files.path_of(names[-1]), content)
            self.checkout.add(names[-1], events)
        staged = self._stage([files.path_of(name) for name in names], views)
        published = names if staged else self.checkout.held_by_index(names)
        for name in names:
            if name in published:
                self.checkout.mark_published(name)
            else:
                (self._home.journal / name).unlink(missing_ok=True)
                self.log.update_view(self.checkout.remove(name), self.branch)
        self.copy_pending()
        return staged

    def copy_pending(self) -> None:
        """Commits, and writes the copy of the pending events afresh."""
        content = pending_copy.content_of(self.log.pending())
        self.memory.set("copied", len(content))
        self._connection.commit()
        pending_copy.rewrite(self._home, content)

    def _stage(self, journal_files: list[str], views: list[str]) -> bool:
        if self._git.top is None:
            return True
        try:
            ignored = self._git.ignored(views)
            self._git.stage(journal_files + [view for view in views if view not in ignored])
        except GitFailed as error:
            self._tell(f"Recorded, but pending until git can stage it. {error.cause}")
            return False
        return True

    def _recover_pending(self) -> list[int]:
        """Fills a new database from the copy that an earlier one left."""
        events, damaged = pending_copy.read(self._home)
        if self._home.pending.exists():
            self._tell(
                "The database was missing or empty, and was rebuilt from the journal files"
                f" and {counted(len(events), 'pending event')}."
            )
        if damaged:
            saved = self._home.save_aside(self._home.pending.name, self._home.pending.read_bytes())
            lines = some([str(number) for number in damaged])
            self._tell(f"Pending events are lost: line {lines} of {saved} is damaged.")
        rows = [self.log.add_pending(event) for event in events]
        self.memory.set("filled", True)
        self.memory.set("copied", -1 if damaged else pending_copy.size(self._home))
        return rows


def _left_the_view(left: list[tuple[str, str | None]]) -> str:
    sessions = list(dict.fromkeys(session for _, session in left if session))
    passes = sum(kind == "feature.passed" for kind, _ in left)
    what = counted(len(left), "event") + (f" ({counted(passes, 'pass')})" if passes else "")
    if not sessions:
        return f"{what} left the view with the checkout; `passdown log --all` still has them."
    return (
        f"{what} of session {some(sessions, 3)} left the view with the checkout;"
        f" `passdown rebuild --restore {sessions[-1]}` brings a session back."
    )


def _now() -> str:
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03}Z", time.gmtime(seconds))
