"""Points in the past: an event id, `session:N`, a git revision or a time."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile

from passdown.api.loop import briefing
from passdown.api.workspace import Workspace
from passdown.exports.views.briefing import write_briefing
from passdown.exports.views.status import Status, Work
from passdown.store.git.repository import split_paths
from passdown.store.journal import files
from passdown.store.journal.journal import Journal
from passdown.store.model.errors import BadInput, Damaged
from passdown.store.model.event import Event, ancestors
from passdown.store.model.evolve import replay
from passdown.store.model.facts import SessionEnded, SessionStarted
from passdown.store.model.state import is_session
from passdown.store.places import JOURNAL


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
    if commit := workspace.git.resolve(point):
        return iter(_in_commit(workspace, journal, commit))
    if limit := _time_limit(point):
        return (event for event in journal.log.after() if event.at < limit)
    raise BadInput(
        f"{point!r} is no event, session, git revision or time.",
        "Try an id from `passdown log`, `session:3`, `HEAD~2` or `2026-03-09T16:20`.",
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
    git, events = workspace.git, dict[str, Event]()
    for path in split_paths(git.run("ls-tree", "-r", "-z", "--name-only", commit, "--", JOURNAL)):
        name = path.removeprefix(f"{JOURNAL}/")
        if name.endswith(files.SUFFIX):
            held = journal.log.in_file(name) or files.parse(
                name, git.run("show", f"{commit}:./{path}")
            )
            if held is None:
                raise Damaged(f"{path} is damaged in commit {commit[:7]}.", "Try another point.")
            events |= {event.id: event for event in held}
    if not events:
        raise BadInput(f"Commit {commit[:7]} holds no journal.", "Name a later one.")
    return sorted(events.values(), key=lambda event: event.position)


def _time_limit(text: str) -> str | None:
    """The first instant after a time, taken as exactly as it is given: a date means all that day.

    A time without a zone is UTC, like every time that passdown prints.
    """
    text = text.removesuffix(" UTC")
    try:
        moment = datetime.fromisoformat(text)
        clock = re.search(r"[T ]\d\d(:\d\d)?(:\d\d)?(\.\d+)?", text)
        units = ("days", "hours", "minutes", "seconds", "milliseconds")
        moment += timedelta(**{units[1 + (clock.lastindex or 0) if clock else 0]: 1})
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
