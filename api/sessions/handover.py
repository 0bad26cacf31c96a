"""A sender whose session was closed when its packet was accepted."""

from passdown.api.sessions import seats
from passdown.api.workspace import Workspace
from passdown.store.model.custody import HANDED_OVER
from passdown.store.model.event import Event
from passdown.store.model.facts import SessionEnded, SessionStarted
from passdown.store.model.state import is_session


def closing_entry(workspace: Workspace) -> Event | None:
    """The entry that a handoff wrote for the caller's last session, unless it has a new one."""
    caller = workspace.caller

    def is_callers(event: Event) -> bool:
        if caller.session:
            return is_session(caller.session, event.session)
        is_here = getattr(event.data, "worktree", "") == workspace.home.worktree
        return is_here and event.actor.name == caller.actor.name

    with workspace.journal() as journal:
        if journal.state.custody.packet is None:
            return None
        starts = journal.table.events(SessionStarted, newest_first=True)
        last = next(filter(is_callers, starts), None)
        own = seats.callers(workspace, journal, seats.here(workspace, journal))
        if last is None or (own and not caller.session):
            return None
        for event in journal.table.events(SessionEnded, session=last.session):
            if isinstance(ended := event.data, SessionEnded) and (ended.cut or "").startswith(
                HANDED_OVER
            ):
                return event
    return None
