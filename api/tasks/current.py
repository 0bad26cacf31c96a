"""The task that this work tree is on."""

from passdown.api.workspace import Workspace
from passdown.store.local import tasks
from passdown.store.local.presence import Presence, has_tasks
from passdown.store.model.state import Session, State
from passdown.store.model.task import Task

_LONGEST_NUDGE = 40  # "go on from where the other one stopped" is no task of its own.


def current_task(workspace: Workspace, state: State, session: Session | None) -> Task:
    """That of the session, or else of the caller's chat, or else of the latest that is not done."""
    local = workspace.local
    if session and (task := task_of(workspace, state, session)):
        return task
    shared = _shared(state, session)
    if not (workspace.config.capture_prompts and has_tasks(local)):
        return shared
    chat = tasks.chat(local, workspace.caller.conversation) or tasks.latest_chat(local)
    return shared + chat.task if chat and chat.state != "done" else shared


def task_of(workspace: Workspace, state: State, session: Session) -> Task:
    """What it took over, then what a transcript told, then what hooks saw of its chat."""
    local = workspace.local
    if not (workspace.config.capture_prompts and has_tasks(local)):
        return _shared(state, session)
    presence = presence_of(local, session.id)
    chat = tasks.chat(local, presence.conversation if presence else None)
    inherited = tasks.of_session(local, session.takes_over) or _shared(state, session)
    own = tasks.of_session(local, session.id) + (chat.task if chat else Task())
    # People who never run `end` leave each finished chat's session to the next chat.
    is_new = own.prompts and len(own.prompts[0]) > _LONGEST_NUDGE
    return (
        own
        if is_new and tasks.was_idle(local, session.takes_over).touched_at()
        else inherited + own
    )


def presence_of(local: str, session: str) -> Presence | None:
    return next((each for each in Presence.all(local) if each.session == session), None)


def _shared(state: State, session: Session | None) -> Task:
    """A task that came through git or a packet, with the entry of a session that was cut off."""
    last = state.last_entry
    is_open_work = last and last.cut and (session is None or session.takes_over == last.session)
    return last.task if last and last.task and is_open_work else Task()
