"""Reading the past."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from passdown.api.project.subject import Subject, results
from passdown.model.event import Event, Fact


class ReplayMethods(Subject):
    """Reading the past. A point is an event id, `session:N`, a git revision or a time."""

    def log(
        self,
        *,
        session: str | None = None,
        feature: str | None = None,
        type: str | None = None,
        grep: str | None = None,
        last: int | None = None,
        all: bool = False,
        since: str | None = None,
        after: str | None = None,
        cursors: bool = True,
    ) -> list[results.LogEntry]:
        """The matching events, oldest first. `all` includes those that are not visible.

        `after` is a cursor, as for `events`. Without `cursors`, a long journal is read faster.
        """
        from passdown.exports.log import Query, entries, log

        query = Query(session, feature, [type] if type else [], grep, since)
        if after is None:
            return log(self._workspace, query, last, all, cursors)
        return list(entries(self._workspace, query, after, False, last))

    def follow(
        self,
        *,
        session: str | None = None,
        feature: str | None = None,
        type: str | None = None,
        grep: str | None = None,
        last: int | None = None,
        since: str | None = None,
        after: str | None = None,
    ) -> Iterator[results.LogEntry]:
        """The entries of `log`, and then each new one as it comes, for ever."""
        from passdown.exports.log import Query, entries

        query = Query(session, feature, [type] if type else [], grep, since)
        return entries(self._workspace, query, after, True, last)

    def events(
        self,
        after: str | None = None,
        types: Iterable[str | type[Fact]] = (),
        follow: bool = False,
    ) -> Iterator[Event]:
        """The events that became visible after a cursor, in the order in which they did.

        `types` holds names or classes. With `follow` it waits for more, and never ends.
        """
        from passdown.exports.log import Query, feed

        kinds = [types] if isinstance(types, str | type) else types
        query = Query(types=[getattr(kind, "TYPE", "") or str(kind) for kind in kinds])
        return (event for _, event in feed(self._workspace, query, after, follow))

    def show(self, id: str) -> results.LogEntry:
        """One event, by its id or the start of that."""
        from passdown.exports.log import show

        return show(self._workspace, id)

    def activity(
        self, *, session: str | None = None, grep: str | None = None, last: int | None = None
    ) -> list[dict[str, Any]]:
        """The shell commands and edits that hooks saw in this work tree, oldest first."""
        from passdown.exports.log import activity

        return activity(self._workspace, session, grep, last)

    def export(self, format: str, *, at: str | None = None) -> str:
        """The journal in a format of `passdown export`, now or at an earlier point."""
        from passdown.sessions.export import export

        return export(self._workspace, format, at)
