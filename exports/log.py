"""`passdown log` and `show`: the events or the local activity that match, now or as they come."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, islice, starmap
from typing import Any

from msgspec import Struct, json, structs

from passdown.exports.history import LogEntry, feature_key
from passdown.model.catalog import TYPES
from passdown.model.errors import BadInput, PassdownError
from passdown.model.event import CUSTOM, Event
from passdown.model.files import EditNoticed
from passdown.model.plan_files import PlanRead
from passdown.model.state import State, is_session
from passdown.store import files, points
from passdown.store.journal import Journal
from passdown.store.local.activity import newest_first
from passdown.store.outgoing import OutgoingMasker
from passdown.store.stream import Stream
from passdown.store.workspace import Workspace
from passdown.system.disk import UNSETTLED, signature_of

Test = Callable[[Event], bool]

_BATCH = 1000
_TICK_SECONDS = 0.025
_TICKS_A_LOOK_AT_GIT = 10
_TICKS_FOR_A_SWITCH = 80


class Query(Struct):
    session: str | None = None
    feature: str | None = None
    types: list[str] = []
    grep: str | None = None
    since: str | None = None

    def test(self, workspace: Workspace, journal: Journal) -> Test:
        """It needs no lock, and holds for later events too."""
        state = journal.state
        feature = state.find(self.feature) if self.feature else None
        keys = {key for key in [*state.features, *state.aliases] if state.feature(key) is feature}
        is_recent = points.since(workspace, journal, self.since) if self.since else None
        known = [*TYPES, *state.unknown]
        for word in self.types:
            if not f"{word}.".startswith(CUSTOM) and not any(_names(word, name) for name in known):
                hint = f"Use x.NAME, or one of: {', '.join(known)}."
                raise BadInput(f"There is no event type {word!r}.", hint)
        return lambda event: (
            (not self.session or is_session(self.session, event.session))
            and (not feature or feature_key(event) in keys)
            and (not self.types or any(_names(word, event.type) for word in self.types))
            and (not is_recent or is_recent(event))
            and (not self.grep or _holds(json.decode(event.line)["data"], self.grep))
        )


def log(
    workspace: Workspace, query: Query, last: int | None, everything: bool, cursors: bool
) -> list[LogEntry]:
    with workspace.journal() as journal:
        events = journal.events.select(everything=everything, newest_first=True)
        if cursors:
            events = _with_cursors(Stream(workspace.home, journal.events.visible()), events)
        if not everything:
            events = _each_reading_once(journal.state, events)
        found = [
            LogEntry.of(journal.state, event, not everything or journal.events.is_visible(event))
            for event in islice(filter(query.test(workspace, journal), events), last)
        ]
        return _masked(found[::-1], OutgoingMasker(workspace, journal))


def _each_reading_once(state: State, events: Iterable[Event]) -> Iterator[Event]:
    """Each clone that finds a committed edit before it syncs records that edit."""
    seen = set()
    for event in events:
        if isinstance(event.data, EditNoticed | PlanRead) and event.data.commit:
            edit = event.data.commit, event.data.describe()
            if edit in seen:
                continue
            seen.add(edit)
        if event.id not in state.repeats:
            yield event


def show(workspace: Workspace, name: str) -> LogEntry:
    with workspace.journal() as journal:
        is_id = re.fullmatch("[0-9a-f]{4,64}", name)
        if not (event := points.event_named(journal, name) if is_id else None):
            hint = "Give four or more digits of an id from `passdown log`."
            raise BadInput(f"There is no event {name[:80]!r}.", hint, code="unknown-event")
        stream = Stream(workspace.home, journal.events.visible())
        event = structs.replace(event, cursor=stream.cursor(stream.places.get(event.id, 0)))
        entry = LogEntry.of(journal.state, event, event.id in stream.places)
        return OutgoingMasker(workspace, journal).mask_result(entry)


def activity(
    workspace: Workspace, session: str | None, grep: str | None, last: int | None
) -> list[dict[str, Any]]:
    workspace.require_project()
    found = (
        entry
        for entry in newest_first(workspace.local)
        if (not session or is_session(session, entry["session"])) and _holds(entry, grep or "")
    )
    return OutgoingMasker(workspace).mask_result(list(islice(found, last))[::-1])


def _masked(found: list[LogEntry], masker: OutgoingMasker) -> list[LogEntry]:
    labels = {(e.type, e.session, e.actor, e.branch, e.feature) for e in found}
    texts = labels, {e.summary for e in found}, [e.data for e in found]
    return masker.mask_result(found) if masker.suspects(texts) else found


def _with_cursors(stream: Stream, events: Iterable[Event]) -> Iterator[Event]:
    """The events come newest first. A line's cursor stands before every line below it."""
    place = max(stream.places.values(), default=0)
    for event in events:
        yield structs.replace(event, cursor=stream.cursor(place))
        place = min(place, stream.places.get(event.id, place + 1) - 1)


def _names(word: str, type: str) -> bool:
    """`feature.passed`, `feature` and `pass` all name types. Users' own go by their beginning."""
    if type.startswith(CUSTOM):
        return f"{type}.".startswith(f"{word.rstrip('.')}.")
    return type == word or any(part.startswith(word) for part in type.split("."))


def _holds(value: object, text: str) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return any(_holds(item, text) for item in items)
    return isinstance(value, str) and text.casefold() in value.casefold()


def feed(
    workspace: Workspace, query: Query, after: str | None, follow: bool, backlog: int | None = None
) -> Iterator[tuple[State, Event]]:
    """What has become visible since the cursor `after`, and with `follow` what comes next.

    No lock is held while the caller has an event, or while this waits for the next.
    `backlog` leaves out all but that many of the matches that are there already.
    """
    test = None
    workspace = workspace.as_bystander() if follow else workspace
    while True:
        signs = signature_of(workspace.home.database), checkout_signs(workspace)
        with _settled(workspace) if test else workspace.journal() as journal:
            test = test or query.test(workspace, journal)
            state, stream = journal.state, Stream(workspace.home, journal.events.visible())
            due = stream.after(after)
            if backlog is not None:
                latest = filter(test, filter(None, map(journal.events.get, reversed(due))))
                due = {e.id: due[e.id] for e in reversed(list(islice(latest, backlog)))}
        after, backlog, ids = stream.cursor(stream.end), None, iter(due)
        while batch := list(islice(ids, _BATCH)):
            with _settled(workspace) if follow else workspace.journal() as journal:
                events = list(filter(test, filter(None, map(journal.events.get, batch))))
            yield from ((state, structs.replace(e, cursor=due[e.id])) for e in events)
        if not follow:
            return
        _wait(workspace, *signs)


def entries(
    workspace: Workspace, query: Query, after: str | None, follow: bool, backlog: int | None
) -> Iterator[LogEntry]:
    masker = OutgoingMasker(workspace)
    found = starmap(LogEntry.of, feed(workspace, query, after, follow, backlog))
    while batch := list(islice(found, 1 if follow else _BATCH)):
        yield from _masked(batch, masker)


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
        if database == UNSETTLED or database != signature_of(workspace.home.database):
            return
        is_due = tick % _TICKS_A_LOOK_AT_GIT == 0
        if is_due and (UNSETTLED in checkout or checkout != checkout_signs(workspace)):
            return


def checkout_signs(workspace: Workspace) -> list[str | None]:
    """They change when git changes the journal's files or the branch."""
    return [workspace.git.branch(), *files.folders(workspace.home).values()]
