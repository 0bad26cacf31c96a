"""`passdown log` and `show`: the events, or the local activity, that match."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from msgspec import Struct, json, structs

from passdown.api.replay import points
from passdown.api.workspace import Workspace
from passdown.exports.views.history import LogEntry, feature_key
from passdown.store.journal.journal import Journal
from passdown.store.journal.stream import Stream
from passdown.store.local import activity as local_activity
from passdown.store.model.errors import BadInput
from passdown.store.model.event import CUSTOM, Event
from passdown.store.model.facts import TYPES
from passdown.store.model.state import is_session

Test = Callable[[Event], bool]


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
        events = journal.table.events(everything=everything, newest_first=True)
        if cursors:
            events = _with_cursors(Stream(workspace.home, journal.table.visible()), events)
        return [
            LogEntry.of(journal.state, event, not everything or journal.table.is_visible(event))
            for event in islice(filter(query.test(workspace, journal), events), last)
        ][::-1]


def show(workspace: Workspace, name: str) -> LogEntry:
    with workspace.journal() as journal:
        is_id = re.fullmatch("[0-9a-f]{4,64}", name)
        if not (event := points.event_named(journal, name) if is_id else None):
            hint = "Give four or more digits of an id from `passdown log`."
            raise BadInput(f"There is no event {name[:80]!r}.", hint)
        stream = Stream(workspace.home, journal.table.visible())
        event = structs.replace(event, cursor=stream.cursor(stream.places.get(event.id, 0)))
        return LogEntry.of(journal.state, event, event.id in stream.places)


def activity(
    workspace: Workspace, session: str | None, grep: str | None, last: int | None
) -> list[dict[str, Any]]:
    workspace.require_project()
    found = (
        entry
        for entry in local_activity.newest_first(workspace.local)
        if (not session or is_session(session, entry["session"])) and _holds(entry, grep or "")
    )
    return list(islice(found, last))[::-1]


def _with_cursors(stream: Stream, newest_first: Iterable[Event]) -> Iterator[Event]:
    """In replay order, a line's cursor stands before every line below it, whenever those came."""
    place = max(stream.places.values(), default=0)
    for event in newest_first:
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
