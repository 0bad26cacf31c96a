"""The task in `HANDOFF.md`, where only the live note and a packet that asks for it may have it."""

from passdown.api.tasks.current import current_task
from passdown.api.workspace import Workspace
from passdown.exports.views.handoff import PRIVATE_BEGIN, PRIVATE_END, shared_task, task_section
from passdown.store.git import drivers
from passdown.store.local.slot import Slot
from passdown.store.model.errors import PassdownError
from passdown.store.model.state import State
from passdown.store.model.task import Task


def private_task(workspace: Workspace, state: State) -> Task:
    """Empty if the events have it already."""
    task = current_task(workspace, state, state.sessions.get(state.current or ""))
    return Task() if task == shared_task(state) else task


def private_section(task: Task) -> bytes:
    return PRIVATE_BEGIN + task_section(task).encode() + PRIVATE_END if task else b""


def _is_settled(workspace: Workspace) -> bool:
    """Whether the note was written after the index and the ignore file."""
    note = workspace.home.root / workspace.config.handoff
    others = Slot(note.parent, ".gitignore"), Slot(workspace.git.directory or "", "index")
    written = Slot(note).touched_at() or 0
    return all((other.touched_at() or written) < written for other in others)


def live_section(workspace: Workspace, state: State, on_disk: bytes | None) -> bytes:
    """Only while git ignores the note, and would drop the section from it if it were added.

    git is asked again when its answer could matter anew.
    """
    section, git = private_section(private_task(workspace, state)), workspace.git
    if not section or not git.usable or (section in (on_disk or b"") and _is_settled(workspace)):
        return section
    path = workspace.config.handoff
    try:
        is_safe = git.ignored([path]) and drivers.withhold(git, path, PRIVATE_BEGIN, PRIVATE_END)
        return section if is_safe else b""
    except PassdownError:
        return b""
