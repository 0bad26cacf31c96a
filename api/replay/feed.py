"""The event stream: what has become visible since a cursor, and what comes next."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, islice

from msgspec import structs

from passdown.api.replay.search import Query
from passdown.api.workspace import Workspace
from passdown.exports.views.history import LogEntry
from passdown.store.disk import UNSETTLED, signature
from passdown.store.journal import files
from passdown.store.journal.journal import Journal
from passdown.store.journal.stream import Stream
from passdown.store.model.errors import PassdownError
from passdown.store.model.event import Event
from passdown.store.model.state import State

_BATCH = 1000
_TICK_SECONDS = 0.025
_TICKS_A_LOOK_AT_GIT = 10
_TICKS_FOR_A_SWITCH = 80


def feed(
    workspace: Workspace, query: Query, after: str | None, follow: bool, backlog: int | None = None
) -> Iterator[tuple[State, Event]]:
    """No lock is held while the caller has an event, or while this waits for the next.

    `backlog` leaves out all but that many of the matches that are there already.
    """
    test = None
    while True:
        signs = _database_sign(workspace), _checkout_signs(workspace)
        with _settled(workspace) if test else workspace.journal() as journal:
            test = test or query.test(workspace, journal)
            state, stream = journal.state, Stream(workspace.home, journal.table.visible())
            due = stream.after(after)
            if backlog is not None:
                latest = filter(test, filter(None, map(journal.table.get, reversed(due))))
                due = {e.id: due[e.id] for e in reversed(list(islice(latest, backlog)))}
        after, backlog, ids = stream.cursor(stream.end), None, iter(due)
        while batch := list(islice(ids, _BATCH)):
            with _settled(workspace) if follow else workspace.journal() as journal:
                events = list(filter(test, filter(None, map(journal.table.get, batch))))
            yield from ((state, structs.replace(e, cursor=due[e.id])) for e in events)
        if not follow:
            return
        _wait(workspace, *signs)


def entries(
    workspace: Workspace, query: Query, after: str | None, follow: bool, backlog: int | None
) -> Iterator[LogEntry]:
    return (LogEntry.of(*pair) for pair in feed(workspace, query, after, follow, backlog))


@contextmanager
def _settled(workspace: Workspace) -> Iterator[Journal]:
    """The journal once git has left it alone: halfway through a switch, it looks damaged."""
    home = workspace.home
    with ExitStack() as stack:
        for tries in count(1):
            while home.local.exists() and not home.config.exists():  # A branch from before `init`.
                time.sleep(_TICK_SECONDS * _TICKS_A_LOOK_AT_GIT)
            try:
                journal = stack.enter_context(workspace.journal())
                break
            except PassdownError:
                if tries == _TICKS_FOR_A_SWITCH:
                    raise
                time.sleep(_TICK_SECONDS)
        yield journal


def _wait(workspace: Workspace, database: str, checkout: list[str | None]) -> None:
    """Until a command has written, or git has changed the journal's files or the branch."""
    for tick in count(1):
        time.sleep(_TICK_SECONDS)
        if database == UNSETTLED or database != _database_sign(workspace):
            return
        is_due = tick % _TICKS_A_LOOK_AT_GIT == 0
        if is_due and (UNSETTLED in checkout or checkout != _checkout_signs(workspace)):
            return


def _database_sign(workspace: Workspace) -> str:
    try:
        return signature(workspace.home.database.stat())
    except OSError:
        return "absent"


def _checkout_signs(workspace: Workspace) -> list[str | None]:
    return [workspace.git.branch(), *files.folders(workspace.home).values()]
