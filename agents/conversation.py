"""A conversation, in terms that all tools share. A vendor's reader tells it what happened.

Only what a successor needs is kept, so its size does not follow the transcript's. A briefing from
`passdown resume` stands between tags, by which a conversation is traced to the one before it.
"""

import re
from collections import Counter
from struct import Struct as Packing
from typing import Literal

from msgspec import Struct

from passdown.model.sessions import Tokens

Ending = Literal["finished", "unfinished", "interrupted", "limit", "overload", "error"]
Todos = dict[str, tuple[str, str]]  # From the tool's id for an item to its text and status.

END = "[end of briefing]"
_BRIEFING = rf"(?s)\[passdown resume: (\w+) (\S+)\].*?(?:\n{re.escape(END)}|\Z)"
_KEPT_CHARS = 10_000  # Of any text but the task. Far more than is shown, so no cut halves a secret.
_REPLY = "reply"  # The id of a prompt that began no turn.
_MOST_PROMPTS = 1000
_MOST_COMMANDS = 50
_SEARCHES = ("grep", "rg", "find", "diff", "test", "[", "which", "ls", "cat")
_USAGE = Packing("4Q")  # Packed, since a long transcript has hundreds of thousands of these.


class ShellCall(Struct):
    command: str
    finished: bool = False
    exit: int | None = None
    failed: bool = False  # Also where the tool gives no status.
    output: str = ""

    @property
    def is_trouble(self) -> bool:
        """A search that finds nothing fails too, and must not hide a failing test."""
        return self.failed and self.command.strip().partition(" ")[0] not in _SEARCHES


class _Prompt(Struct):
    text: str
    id: object
    before: tuple[str, Todos, dict[str, ShellCall]]  # What a rewind goes back to.


class Conversation:
    def __init__(self, tool: str, folder: str) -> None:
        self.tool = tool
        self.folder = folder
        self.title = ""  # What stands for the task when there is no prompt: a bare slash command.
        self.slash_command = ""  # It is a prompt once the model takes it up.
        self.said = ""
        self.todos: Todos = {}  # Replaced, never changed in place.
        self.commands: dict[str, ShellCall] = {}
        self.files: dict[str, None] = {}
        self.ended: Ending = "unfinished"
        self.error = ""
        self.error_at = ""  # An ISO time, from which a message's "3pm" is counted.
        self.resets_at: float | None = None
        self.cost: float | None = None
        self.strange: Counter[str] = Counter()  # The types of record that the reader passed over.
        self.follows: tuple[str, str] | None = None  # The chat whose briefing began this one.
        self._prompts: list[_Prompt] = []
        self._main = self  # For a subagent, the conversation that has the user.
        self._trouble: ShellCall | None = None
        self._jobs: dict[str, str] = {}  # The call that began each command in the background.
        self._usage: dict[int, bytes] = {}

    @property
    def prompts(self) -> list[str]:
        if self._prompts:
            return [prompt.text for prompt in self._prompts]
        return [self.title] if self.title and self.has_work else []

    @property
    def prompt_count(self) -> int:
        return len(self._prompts)

    @property
    def has_work(self) -> bool:
        return bool(self.said or self.commands or self.files or self.todos)

    @property
    def tokens(self) -> Tokens | None:
        if not self._usage:
            return None
        numbers = memoryview(b"".join(self._usage.values())).cast("Q")
        return Tokens.of(*(sum(numbers[part::4]) for part in range(4)))

    def prompt(self, text: str, id: object = None) -> None:
        if not text.strip():
            return
        self.slash_command = ""
        if not self.has_work:
            self.follows = self.follows or predecessor(text)
        text = text[:_KEPT_CHARS] if self._prompts else text
        self._prompts.append(_Prompt(text, id, (self.said, self.todos, dict(self.commands))))
        if len(self._prompts) > _MOST_PROMPTS:
            del self._prompts[_MOST_PROMPTS // 2]
        self.ended = "unfinished"

    def take_up_slash_command(self) -> None:
        """The model answers, so the last one was a request, and no setting such as `/model`."""
        if " " in self.slash_command or self._prompts:
            self.prompt(self.slash_command)
        self.title = self.title or self.slash_command
        self.slash_command = ""

    def reply(self, text: str) -> None:
        """What the user said to a question or a tool call, be it a subagent's."""
        self._main.prompt(text, _REPLY)

    def inherit(self, before: "Conversation") -> None:
        """Puts the conversation that this one follows in the place of its briefing."""
        own = list(filter(None, map(own_words, self.prompts)))
        self._prompts = [_Prompt(text, None, ("", {}, {})) for text in before.prompts + own]
        ours = {f"+{id}": c for id, c in self.commands.items() if not predecessor(c.output)}
        self.commands = before.commands | ours
        self.files = before.files | self.files
        self.todos = self.todos or before.todos
        self.said = self.said or before.said

    def reword(self, id: object, text: str) -> None:
        """Changes a prompt, or with no text takes it out."""
        number = self.prompt_number(id)
        if number is not None:
            self._prompts[number].text = text
            self._prompts = [prompt for prompt in self._prompts if prompt.text]

    def prompt_number(self, id: object) -> int | None:
        ids = [prompt.id for prompt in self._prompts]
        return ids.index(id) if id and id in ids else None

    def rewind(self, number: int | None) -> None:
        """Takes back that prompt and what followed. The edits may well be on disk still."""
        if number is not None and self._prompts[number:]:
            self.said, self.todos, self.commands = self._prompts[number].before
            del self._prompts[number:]

    def rewind_turns(self, count: int) -> None:
        turns = [number for number, prompt in enumerate(self._prompts) if prompt.id != _REPLY]
        if count and turns:
            self.rewind(turns[-count:][0])

    def say(self, text: str, *, ends_turn: bool = False) -> None:
        if text := text[:_KEPT_CHARS].strip():
            self.said = text
            self.ended = "finished" if ends_turn else "unfinished"

    def run(self, id: str, command: str) -> None:
        if command and id not in self.commands:
            self.commands[id] = ShellCall(command[:_KEPT_CHARS])
            self.ended = "unfinished"
            if len(self.commands) > _MOST_COMMANDS:
                oldest, next_oldest, *_ = self.commands
                is_kept = self.commands[oldest] is self._trouble
                del self.commands[next_oldest if is_kept else oldest]

    def result(self, id: str, exit: int | None, output: str, failed: bool = False) -> None:
        call = self.commands.get(id)
        if call is None or call.exit is not None:
            return
        call.finished = True
        call.exit = exit
        call.output = output[-_KEPT_CHARS:]
        call.failed = failed if exit is None else exit != 0
        if call.is_trouble:
            self._trouble = call
        if "passdown resume" in call.command and not self.files:
            self.follows = self.follows or predecessor(output)

    def send_to_background(self, id: str, job: str | None) -> None:
        if job and id in self.commands:
            self._jobs[job] = id

    def job_result(self, job: str | None, exit: int | None, output: str) -> None:
        """What a later call read of a command in the background."""
        if job in self._jobs:
            self.result(self._jobs[job], exit, output)

    def edit(self, paths: list[str]) -> None:
        for path in filter(None, paths):
            self.files[path] = self.files.pop(path, None)  # The latest comes last.

    def fail(self, how: Ending, error: str, at: object = "", resets_at: object = None) -> None:
        self.ended = how
        self.error = error[:_KEPT_CHARS]
        self.error_at = str(at or "")
        self.resets_at = None
        if isinstance(resets_at, int | float) and 0 < resets_at < 10**10:
            self.resets_at = float(resets_at)

    def spend(self, response: object, input: int, read: int, write: int, output: int) -> None:
        """A response counts once, at its largest: early lines may hold a placeholder."""
        key = hash(str(response))
        usage = _USAGE.pack(input if input > 0 else 0, read, write, output)
        known = self._usage.setdefault(key, usage)
        if known != usage and sum(_USAGE.unpack(known)) < sum(_USAGE.unpack(usage)):
            self._usage[key] = usage

    def pass_over(self, kind: object) -> None:
        if len(self.strange) < 20:
            self.strange[str(kind)[:40] if kind else "untyped"] += 1

    def subagent(self) -> "Conversation":
        """Its tokens and edits are ours. Its prompts were written by a model."""
        child = Conversation(self.tool, self.folder)
        child._main = self._main
        child._usage = self._usage
        child.files = self.files
        return child


def tag(tool: str, conversation: str) -> str:
    return f"[passdown resume: {tool} {conversation}]"


def predecessor(text: str) -> tuple[str, str] | None:
    """The tool and the conversation whose briefing a text holds."""
    found = re.search(_BRIEFING, text)
    return (found[1], found[2]) if found else None


def own_words(prompt: str) -> str:
    """What the user wrote around a briefing."""
    return re.sub(_BRIEFING, "", prompt).strip()
