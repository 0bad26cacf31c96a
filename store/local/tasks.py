"""What users asked their agents for. It is private, so it is kept here, masked and capped.

Hooks keep a file for each chat. A session has one for what no hook of its chat saw, and when it is
cut off that file takes in the rest, for the session that takes over.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct, json

from passdown.model.state import Task, Todo
from passdown.system.disk import locked
from passdown.system.slot import PrivateSlot, Slot, safe_name

FOLDER = "tasks"

# Idle between turns. A closed chat has its task back if it goes on; after `end` it is done with.
Stage = Literal["open", "idle", "cut", "closed", "done"]


class Chat(Struct):
    prompts: list[str] = []
    todos: dict[str, tuple[str, str]] = {}  # By the tool's own ids.
    state: Stage = "open"

    @property
    def task(self) -> Task:
        return Task(self.prompts, [Todo(*item) for item in self.todos.values()])


def chat(local: str, conversation: str | None) -> Chat | None:
    return chat_slot(local, conversation).load(Chat) if conversation else None


def latest_chat(local: str) -> Chat | None:
    latest = _latest_slot(local)
    return latest.load(Chat) if latest else None


@contextmanager
def changed(local: str, conversation: str) -> Iterator[Chat]:
    """Under a lock, since an agent adds its to-dos in parallel calls."""
    os.makedirs(os.path.join(local, FOLDER), exist_ok=True)
    with locked(Path(local, FOLDER, "lock")):
        known = chat(local, conversation) or Chat()
        yield known
        chat_slot(local, conversation).write(json.encode(known))


def mark(local: str, conversation: str | None, state: Stage) -> None:
    """A chat that is cut off or done stays so: its tool reports an end after a cut-off too."""
    known = chat(local, conversation)
    if conversation and known and known.state in ("open", "idle"):
        with changed(local, conversation) as known:
            known.state = state


def finish(local: str, conversation: str | None) -> None:
    """A session has ended. If no chat is known to be its own, it worked on the latest."""
    slot = chat_slot(local, conversation) if chat(local, conversation) else _latest_slot(local)
    known = slot.load(Chat) if slot else None
    if slot and known:
        known.state = "done"
        slot.write(json.encode(known))


def set_aside(local: str, conversation: str | None, task: Task) -> None:
    """A finished chat's task is nobody's, until that chat goes on."""
    if conversation and task:
        with changed(local, conversation) as known:
            known.prompts, known.state = task.prompts, "closed"


def hand_on(local: str, name: str, task: Task) -> None:
    """A task from elsewhere waits for the next chat, as that of one that was cut off does."""
    with changed(local, name) as waiting:
        waiting.prompts = task.prompts
        waiting.state = "cut"
        waiting.todos = {str(n): (todo.text, todo.status) for n, todo in enumerate(task.todos)}


def of_session(local: str, session: str | None) -> Task:
    return _session_slot(local, session).load(Task) or Task()


def keep(local: str, session: str, task: Task) -> None:
    _session_slot(local, session).write(json.encode(task))


def chat_slot(local: str, conversation: str | None) -> Slot:
    return PrivateSlot(local, FOLDER, safe_name(f"chat.{conversation}"))


def was_idle(local: str, session: str | None) -> Slot:
    """There if the session's chat had finished its turn when it ended."""
    return Slot(local, FOLDER, safe_name(f"idle.{session}"))


def _session_slot(local: str, session: str | None) -> Slot:
    return PrivateSlot(local, FOLDER, safe_name(f"session.{session}"))


def _latest_slot(local: str) -> Slot | None:
    names = [name for name in Slot(local, FOLDER).names() if name.startswith("chat.")]
    return min((PrivateSlot(local, FOLDER, name) for name in names), key=Slot.age, default=None)
