"""Reading the past."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from passdown.api.project.subject import Subject

if TYPE_CHECKING:
    from passdown.exports.views.history import LogEntry


class Replay(Subject):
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
    ) -> list[LogEntry]:
        """The matching events, oldest first. `all` includes those that left the view."""
        from passdown.api.replay.search import Query, log

        return log(self._workspace, Query(session, feature, type, grep), last, all)

    def activity(
        self, *, session: str | None = None, grep: str | None = None, last: int | None = None
    ) -> list[dict[str, Any]]:
        """The shell commands and edits that hooks saw in this work tree, oldest first."""
        from passdown.api.replay.search import activity

        return activity(self._workspace, session, grep, last)

    def export(self, format: str, *, at: str | None = None) -> str:
        """The journal in a format of `passdown export`, now or at an earlier point."""
        from passdown.api.replay.export import export

        return export(self._workspace, format, at)
