"""Points in the past: an event id, `session:N`, a git revision or a time."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from passdown.model.errors import BadInput, Damaged
from passdown.model.event import Event, ancestors
from passdown.model.sessions import SessionEnded, SessionStarted
from passdown.model.state import is_session
from passdown.store import files, in_git
from passdown.store.journal import Journal
from passdown.store.workspace import Workspace
from passdown.system import clock


def events_at(
    workspace: Workspace, journal: Journal, point: str, needs_journal: bool = True
) -> Iterator[Event]:
    """The events that made up the state at that point, in replay order."""
    if point.startswith("session:"):
        return _up_to(journal, _end_of_session(journal, point.removeprefix("session:")))
    if re.fullmatch(r"[0-9a-f]{6,64}", point) and (event := event_named(journal, point)):
        return _up_to(journal, event)
    if commit := workspace.git.commit_id(point):
        if not (events := _in_commit(workspace, journal, commit)) and needs_journal:
            raise BadInput(f"Commit {commit[:7]} holds no journal.", "Name a later one.")
        return iter(events)
    if span := clock.span(point):
        return (event for event in journal.events.after() if event.at < span[1])
    raise BadInput(
        f"{point!r} is no event, session, git revision or time.",
        "Try an id from `passdown log`, `session:3`, `HEAD~2`, `2026-03-09T16:20` or `3d`.",
        code="unknown-point",
    )


def since(workspace: Workspace, journal: Journal, point: str) -> Callable[[Event], bool]:
    """Whether an event came after the point. As with git, "since a day" includes that day."""
    if (span := clock.span(point)) and not workspace.git.commit_id(point):
        return lambda event: event.at >= span[0]
    before = {event.id for event in events_at(workspace, journal, point, needs_journal=False)}
    return lambda event: event.id not in before


def event_named(journal: Journal, prefix: str) -> Event | None:
    if len(found := journal.events.starting_with(prefix)) > 1:
        raise BadInput(
            f"Several events start with {prefix}.", "Give more of the id.", code="ambiguous"
        )
    return next(iter(found), None)


def _up_to(journal: Journal, last: Event) -> Iterator[Event]:
    if journal.events.is_visible(last):
        return takewhile(lambda event: event.position <= last.position, journal.events.after())
    # It is not visible, so its past is what its author could see: its ancestors.
    replaced = journal.state.replaced
    past = [*ancestors(last, lambda id: journal.events.get(replaced.get(id, id))).values(), last]
    return iter(sorted(past, key=lambda event: event.position))


def _end_of_session(journal: Journal, name: str) -> Event:
    for everything in (False, True):
        bounds = journal.events.select(SessionStarted, SessionEnded, everything=everything)
        matches = sorted({e.session for e in bounds if e.session and is_session(name, e.session)})
        if len(matches) > 1:
            raise BadInput(
                f"Session {name} can mean {' or '.join(matches)}.",
                "Give it in full.",
                code="ambiguous",
            )
        if matches:
            return next(
                journal.events.select(session=matches[0], everything=everything, newest_first=True)
            )
    raise BadInput(
        f"There is no session {name}.", "See `passdown log --type session`.", code="unknown-session"
    )


def _in_commit(workspace: Workspace, journal: Journal, commit: str) -> list[Event]:
    held = in_git.files_at(workspace.git, commit)
    known = {name: file for name in held if (file := journal.events.in_file(name))}
    known |= in_git.sound_files(workspace.git, (c for c in held.items() if c[0] not in known))
    if damaged := held.keys() - known.keys():
        cause = f"{files.path_of(min(damaged))} is damaged in commit {commit[:7]}."
        raise Damaged(cause, "Try another point.")
    events, replaced = {}, journal.state.replaced
    for file in known.values():
        for event in file:
            if event.id in replaced:  # The commit holds it as it was before a redaction.
                event = journal.events.get(replaced[event.id]) or event
            events[event.id] = event
    return sorted(events.values(), key=lambda event: event.position)
