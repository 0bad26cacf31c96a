"""The task in `HANDOFF.md`, where only the live note and a packet that asks for it may have it."""

from passdown.api.tasks.current import current_task
from passdown.api.workspace import Workspace
from passdown.exports.views.handoff import PRIVATE_BEGIN, PRIVATE_END, shared_task, task_section
from passdown.store.model.errors import PassdownError
from passdown.store.model.state import State


def private_section(workspace: Workspace, state: State) -> bytes:
    """Empty if there is no task, or if the note has it already."""
    task = current_task(workspace, state, state.sessions.get(state.current or ""))
    if not task or task == shared_task(state):
        return b""
    return PRIVATE_BEGIN + task_section(task).encode() + PRIVATE_END


def live_section(workspace: Workspace, state: State, on_disk: bytes | None) -> bytes:
    """git is asked once, before the task first goes in, whether it really ignores the note."""
    section = private_section(workspace, state)
    if not section or PRIVATE_BEGIN in (on_disk or b"") or not workspace.git.usable:
        return section
    try:
        return section if workspace.git.ignored([workspace.config.handoff]) else b""
    except PassdownError:
        return b""
