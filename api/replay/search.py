"""`passdown log`: the events, or the local activity, that match."""

from itertools import islice
from typing import Any

from msgspec import Struct, json

from passdown.api.workspace import Workspace
from passdown.exports.views.history import LogEntry, feature_key
from passdown.store.local import activity as local_activity
from passdown.store.model.errors import BadInput
from passdown.store.model.event import TYPES, Event
from passdown.store.model.state import State, is_session


class Query(Struct):
    session: str | None
    feature: str | None
    type: str | None
    grep: str | None


def log(workspace: Workspace, query: Query, last: int | None, everything: bool) -> list[LogEntry]:
    with workspace.journal() as journal:
        state = journal.state
        feature = state.find(query.feature) if query.feature else None
        types = _types(state, query.type) if query.type else None

        def matches(event: Event) -> bool:
            return (
                (not query.session or is_session(query.session, event.session))
                and (not feature or state.feature(feature_key(event)) is feature)
                and (not types or event.type in types)
                and (not query.grep or _holds(json.decode(event.line)["data"], query.grep))
            )

        events = journal.log.events(everything=everything, newest_first=True)
        return [
            LogEntry.of(state, event, not everything or journal.log.is_in_view(event))
            for event in islice(filter(matches, events), last)
        ][::-1]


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


def _types(state: State, word: str) -> set[str]:
    """`feature.passed`, `feature` and `pass` all name types."""
    known = [*TYPES, *state.unknown]
    types = {t for t in known if t == word or any(part.startswith(word) for part in t.split("."))}
    if not types:
        raise BadInput(f"There is no event type {word!r}.", f"Use one of: {', '.join(known)}.")
    return types


def _holds(value: object, text: str) -> bool:
    if isinstance(value, dict | list):
        return any(
            _holds(item, text) for item in (value.values() if isinstance(value, dict) else value)
        )
    return isinstance(value, str) and text.casefold() in value.casefold()
