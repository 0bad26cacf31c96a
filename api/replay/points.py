"""Points in the past: an event id, `session:N`, a git revision or a time."""

import re
from collections.abc import Iterator
from itertools import takewhile

from passdown.api.loop import briefing
from passdown.api.workspace import Workspace
from passdown.exports.views.briefing import write_briefing
from passdown.exports.views.status import Status, Work
from passdown.store import clock
from passdown.store.journal import files, in_git
from passdown.store.journal.journal import Journal
from passdown.store.model.errors import BadInput, Damaged
from passdown.store.model.event import Event, ancestors
from passdown.store.model.evolve import replay
from passdown.store.model.facts import SessionEnded, SessionStarted
from passdown.store.model.state import is_session


def status_at(workspace: Workspace, point: str) -> Status:
    with workspace.journal() as journal:
        state = replay(events_at(workspace, journal, point))
    session = state.sessions.get(state.current or "")
    status = briefing.outline(state, session, {})
    if session:
        status.session = session.id
        status.work = Work(session.id, session.agent, session.role, "yours", said=session.steps)
        status.work.feature = status.feature.id if session.feature and status.feature else None
    status.briefing = write_briefing(status)
    return status


def events_at(workspace: Workspace, journal: Journal, point: str) -> Iterator[Event]:
    """The events that made up the state at that point, in replay order."""
    if point.startswith("session:"):
        return _up_to(journal, _end_of_session(journal, point.removeprefix("session:")))
    if re.fullmatch(r"[0-9a-f]{6,64}", point) and (found := journal.log.starting_with(point)):
        if len(found) > 1:
            raise BadInput(f"Several events start with {point}.", "Give more of the id.")
        return _up_to(journal, found[0])
    if commit := workspace.git.commit_id(point):
        return iter(_in_commit(workspace, journal, commit))
    if span := clock.span(point):
        return (event for event in journal.log.after() if event.at < span[1])
    raise BadInput(
        f"{point!r} is no event, session, git revision or time.",
        "Try an id from `passdown log`, `session:3`, `HEAD~2`, `2026-03-09T16:20` or `3d`.",
    )


def _up_to(journal: Journal, last: Event) -> Iterator[Event]:
    if journal.log.is_in_view(last):
        return takewhile(lambda event: event.position <= last.position, journal.log.after())
    # It left the view, so its past is what its author could see: its ancestors.
    past = [*ancestors(last, journal.log.get).values(), last]
    return iter(sorted(past, key=lambda event: event.position))


def _end_of_session(journal: Journal, name: str) -> Event:
    for everything in (False, True):
        bounds = journal.log.events(SessionStarted, SessionEnded, everything=everything)
        matches = sorted({e.session for e in bounds if e.session and is_session(name, e.session)})
        if len(matches) > 1:
            raise BadInput(f"Session {name} can mean {' or '.join(matches)}.", "Give it in full.")
        if matches:
            return next(
                journal.log.events(session=matches[0], everything=everything, newest_first=True)
            )
    raise BadInput(f"There is no session {name}.", "See `passdown log --type session`.")


def _in_commit(workspace: Workspace, journal: Journal, commit: str) -> list[Event]:
    held = in_git.files_at(workspace.git, commit)
    known = {name: file for name in held if (file := journal.log.in_file(name))}
    known |= in_git.sound_files(workspace.git, (c for c in held.items() if c[0] not in known))
    if damaged := held.keys() - known.keys():
        cause = f"{files.path_of(min(damaged))} is damaged in commit {commit[:7]}."
        raise Damaged(cause, "Try another point.")
    events = {event.id: event for file in known.values() for event in file}
    if not events:
        raise BadInput(f"Commit {commit[:7]} holds no journal.", "Name a later one.")
    return sorted(events.values(), key=lambda event: event.position)
