"""The task in `HANDOFF.md`, where only the live note and a packet that asks for it may have it."""

from passdown.api.tasks.current import current_task
from passdown.api.workspace import Workspace
from passdown.exports.views.handoff import PRIVATE_BEGIN, PRIVATE_END, shared_task, task_section
from passdown.store.local.slot import Slot
from passdown.store.model.errors import PassdownError
from passdown.store.model.state import State


def private_section(workspace: Workspace, state: State) -> bytes:
    """Empty if there is no task, or if the note has it already."""
    task = current_task(workspace, state, state.sessions.get(state.current or ""))
    if not task or task == shared_task(state):
        return b""
    return PRIVATE_BEGIN + task_section(task).encode() + PRIVATE_END


def _is_settled(workspace: Workspace) -> bool:
    """Whether the note was written after the index and the ignore file."""
    note = workspace.home.root / workspace.config.handoff
    others = Slot(note.parent, ".gitignore"), Slot(workspace.git.directory or "", "index")
    written = Slot(note).touched_at() or 0
    return all((other.touched_at() or written) < written for other in others)


def live_section(workspace: Workspace, state: State, on_disk: bytes | None) -> bytes:
    """Only while git ignores the note. It is asked again when its answer could matter anew."""
    section, git = private_section(workspace, state), workspace.git
    if not section or not git.usable or (section in (on_disk or b"") and _is_settled(workspace)):
        return section
    try:
        return section if workspace.git.ignored([workspace.config.handoff]) else b""
    except PassdownError:
        return b""
