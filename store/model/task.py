"""What a user asked an agent for, and the agent's own list of what is left."""

from msgspec import Struct


class Todo(Struct, frozen=True):
    text: str
    status: str  # pending, in_progress, completed, or a word of the tool's own.


class Task(Struct, frozen=True):
    prompts: list[str] = []  # The first is the task, and the later ones amend it.
    todos: list[Todo] = []
