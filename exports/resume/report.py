"""What `passdown resume` reports. Every text in it is masked."""

from msgspec import Struct

from passdown.exports.resume.conversation import Ending, ShellCall
from passdown.store.model.task import Todo
from passdown.store.model.tokens import Tokens


class GitNow(Struct):
    branch: str | None
    head: str | None  # The short id and the subject.
    changes: list[str]  # As in `git status --short`.


class Resumed(Struct, kw_only=True):
    tool: str
    id: str
    transcript: str
    folder: str
    updated: str
    task: str | None  # The first real prompt, whole.
    amendments: list[str]
    todos: list[Todo]
    said: str  # The agent's last words.
    last_command: str | None
    commands: list[ShellCall]  # The latest, and before them a failure that was not mended.
    files: list[str]
    ended: Ending
    error: str | None
    resets_at: str | None
    tokens: Tokens | None
    cost: float | None  # In US dollars, where the tool states one.
    warnings: list[str]
    git: GitNow | None = None
    briefing: str = ""
