"""Puts the caller in a session: its own, one that it takes over, or a new one."""

import os

from passdown.api import sessions
from passdown.api.caller import TOOLS
from passdown.api.recorder import Recorder
from passdown.api.sessions import Seat
from passdown.store.local.presence import Presence, is_running
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import SessionStarted
from passdown.store.model.state import Session


def enter(recorder: Recorder) -> Session:
    """The caller's session. With none open one begins, so a skipped ritual never loses a fact."""
    workspace, caller = recorder.workspace, recorder.workspace.caller
    here = sessions.seats(workspace, recorder.journal)
    possible = sessions.callers(workspace, recorder.journal, here)
    # A person may add to a session that was cut off. An agent that is not its owner takes it over.
    own = [seat for seat in possible if not (caller.tool and seat.cut_off(caller))]
    if len(own) > 1:
        names = ", ".join(seat.id for seat in own)
        hint = "Name yours with --session or PASSDOWN_SESSION."
        raise BadInput(f"Several sessions are open here: {names}.", hint)
    if own:
        return resume(recorder, own[0])
    before = None
    for seat in here:
        if why := seat.cut_off(caller):
            from passdown.api.loop.closing import close_cut_session

            before = close_cut_session(recorder, seat, why)
            workspace.tell(f"Took over session {seat.id}, which was cut off: {why}.")
            break
    return begin(recorder, ritual=False, feature=before.feature if before else None, before=before)


def reenter(recorder: Recorder, session: str) -> None:
    """Goes back into a session after a long command, unless it was closed meanwhile."""
    recorder.session = session
    for seat in sessions.seats(recorder.workspace, recorder.journal):
        if seat.id == session:
            resume(recorder, seat)


def join(recorder: Recorder) -> None:
    """Attributes an agent's events to its session, if it has one. This opens none."""
    workspace = recorder.workspace
    if workspace.caller.tool or workspace.caller.session:
        here = sessions.seats(workspace, recorder.journal)
        if len(own := sessions.callers(workspace, recorder.journal, here)) == 1:
            resume(recorder, own[0])


def resume(recorder: Recorder, seat: Seat) -> Session:
    recorder.session = seat.id
    session = bring_into_view(recorder, seat)
    if seat.presence is None:
        recorder.once_stored.append(_presence(recorder, session).save)
        return session
    caller = recorder.workspace.caller
    if caller.tool:
        recorder.name_model(seat.presence.model)
    if not seat.cut_off(caller):
        if seat.is_callers(caller) and caller.pid not in (None, seat.presence.pid):
            seat.presence.pid = _presence(recorder, session).pid  # The chat was resumed.
            recorder.once_stored.append(seat.presence.save)
        recorder.once_stored.append(seat.presence.beat)
    return session


def bring_into_view(recorder: Recorder, seat: Seat) -> Session:
    """Says again that a session started, where git has taken the first saying out of view."""
    if seat.id not in recorder.state.sessions:
        starts = list(recorder.journal.log.events(SessionStarted, session=seat.id, everything=True))
        recorder.record_in(seat.id, starts[-1].data)
    return recorder.state.sessions[seat.id]


def new_id(recorder: Recorder) -> str:
    """Branches number their sessions alike, so a random part tells them apart."""
    return f"{recorder.state.last_number + 1}-{os.urandom(3).hex()}"


def begin(
    recorder: Recorder,
    *,
    ritual: bool,
    feature: str | None,
    before: Session | None = None,
    agent: str | None = None,
    kept_changes: list[str] | None = None,
) -> Session:
    """Records the start of `recorder.session`, or of a new session. `before` is taken over."""
    workspace = recorder.workspace
    recorder.session = recorder.session or new_id(recorder)
    recorder.record(
        SessionStarted(
            agent=agent or recorder.actor.name,
            worktree=workspace.home.worktree,
            feature=feature,
            head=(before and before.head) or workspace.git.head(),
            ritual=ritual,
            role=before.role if before else "",
            takes_over=before.id if before else None,
            kept_changes=kept_changes or [],
        )
    )
    session = recorder.state.sessions[recorder.session]
    recorder.once_stored.append(_presence(recorder, session).save)
    return session


def _presence(recorder: Recorder, session: Session) -> Presence:
    local, caller = recorder.workspace.local, recorder.workspace.caller
    known = (presence for presence in Presence.all(local) if presence.session == session.id)
    presence = next(known, None) or Presence(local, session.id)
    presence.tool = (
        caller.tool or presence.tool or (session.agent if session.agent in TOOLS else None)
    )
    presence.conversation = caller.conversation or presence.conversation
    presence.model = caller.model or presence.model
    presence.cut = None
    if caller.pid and is_running(caller.pid):  # From inside a sandbox it may not be visible.
        presence.pid = caller.pid
    return presence
