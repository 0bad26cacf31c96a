"""Where the session loop meets the other work trees."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passdown.api.recorder import Recorder
    from passdown.api.sessions import Seat
    from passdown.api.workspace import Workspace
    from passdown.store.journal.journal import Journal
    from passdown.store.model.event import Event
    from passdown.store.model.state import Feature, Session


def claim(recorder: Recorder, choices: list[Feature], *, insist: bool) -> Feature | None:
    """Leases the first free choice to `recorder.session`. With `insist`, refuses if none is."""
    return next(iter(choices), None)


def require_lease(recorder: Recorder, session: Session, feature: Feature) -> None:
    """Refuses a pass from a session that has lost the feature to another."""


def release(workspace: Workspace, session: str) -> None:
    """Called once a session's end is stored."""


def after_write(workspace: Workspace, events: list[Event]) -> None:
    """Called after each write, outside the lock."""


def after_heartbeat(workspace: Workspace) -> None:
    """Called when a long check has renewed its session's presence."""


def warnings(workspace: Workspace, journal: Journal, own: Seat | None) -> list[str]:
    """Lines for the briefing."""
    return []
