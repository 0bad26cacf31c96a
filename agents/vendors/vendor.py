"""`Vendor`: all that passdown knows of one agent tool. `Moment`: what one of its hooks reports.

The functions take values out of what tools write, where any field may be missing or of another
type. A tool call waits for its hook, so vendors import next to nothing. What is heavy is handed to
them, and its name here is only for type checking.
"""

import os
import re

from passdown.store.local.presence import CHAT_ENDED as CHAT_ENDED

TYPE_CHECKING = False  # Importing `typing` for this name would double a hook's cost.

if TYPE_CHECKING:
    from pathlib import Path as Path
    from typing import Any, Literal

    from passdown.agents.conversation import Conversation as Conversation, Ending, Todos as Todos
    from passdown.agents.setup import Setup as Setup
    from passdown.agents.transcripts import Search as Search, Transcript as Transcript

    Kind = Literal["start", "prompt", "before", "after", "compact", "stop", "cut"]
else:
    Any = object
    Kind = str
    Conversation = Ending = Path = Search = Setup = Todos = Transcript = object

Payload = dict[str, Any]

OURS = "passdown: "  # What we say to an agent opens so. Some tools send it back as a prompt.
AGENT_FAILED = "its agent stopped on an error"
FROM_PLUGIN = "--plugin"  # Ends the command of a hook that came with the plugin.

_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path", "target_file")
_PATCH_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
_LIMIT_ERROR = (
    r"(?i)(?:usage|rate|session|weekly|hour|spend)[ _-]?limit|hit your (?:\w+ )?(?:limit|spend cap)"
    r"|(?<!disk )quota|too many requests|resource[ _]exhausted|exhausted your capacity"
    r"|credit balance|out of credits|billing[ _]error|\b429\b"
    r"|out of your (?:included )?AI credits|used all your Copilot"
)
_OVERLOAD_ERROR = r"(?i)overloaded|at capacity|high demand|\b(?:503|529)\b"


class Moment:
    """One event in an agent's conversation. `before` and `after` are those of a tool call."""

    def __init__(self, tool: str, kind: Kind, conversation: object, payload: Payload) -> None:
        self.tool = tool
        self.kind = kind
        self.conversation = label(conversation)
        self.cwd = text(payload.get("cwd"))
        self.is_subagent = bool(payload.get("agent_id"))
        self.model = None if self.is_subagent else label(payload.get("model"))
        self.pid: int | None = None  # Where the vendor names its process.
        self.call = label(payload.get("tool_use_id"))
        self.command = ""
        self.exit: int | None = None
        self.failed = False  # Where the tool says so, but gives no status.
        self.output = ""
        self.prompt = text(payload.get("prompt")) if kind == "prompt" else ""
        # The name, the arguments and the result of a call that may change the to-do list.
        self.tool_call = [payload.get(key) for key in ("tool_name", "tool_input", "tool_response")]
        self.paths: list[str] = []
        self.last_words = text(
            payload.get("last_assistant_message") or payload.get("prompt_response")
        )
        self.is_interrupted = False  # Of a stop: the user broke the turn off.
        self.arguments = payload.get("tool_input") or payload.get("toolArgs") or payload.get("args")
        self.job: str | None = None  # Names a command that goes on in the background.
        self.why = CHAT_ENDED  # Of a cut.
        self.transcript = text(payload.get("transcript_path") or payload.get("transcriptPath"))
        self.compaction = ""  # Names the latest one, where no event tells of it.
        # Whether the tool would pass an answer on to the model.
        self.listens = kind in ("start", "stop") and not payload.get("stop_hook_active")


class Vendor:
    # The variables in its agent's shell. Each begins with the tool's name in capitals.
    mark_variable = ""
    chat_variables: tuple[str, ...] = ()
    pid_variable = ""
    proof_variable = ""  # Where the mark alone may be on a person's terminal.
    launches_others = False  # If so, its variables may be inherited, and count last.

    # Its hooks. Codex ties a user's approval to a hash of each, so they must not change lightly.
    hooks_file = ""
    events: dict[str, Kind] = {}
    chat_keys: tuple[str, ...] = ("session_id",)  # Where a payload names its conversation.
    subagents_have_own_ids = False
    watched = ""  # The matcher for the tool calls that are reported.
    trust = ""  # What the user must still do before the hooks run.
    # Where it looks for a manifest: in a plugin's folder, or at the top of a repository.
    plugin_manifest = ""
    extension_manifest = ""
    folder_variable = ""  # Names the chat's folder, where a plugin's hooks start in another.

    todo_tools: tuple[str, ...] = ()
    refusal = r"(?!)"  # A pattern for what opens a call's error, before the user's reason.

    # Patterns for the openings of the messages that it prints when it gives up.
    limit_messages = ""
    overload_messages = ""

    signature = b""  # A pattern that tells the first lines of its transcripts from the others'.
    writes_json_lines = True
    supersedes_files = False  # Whether a conversation's later file stands for its earlier ones.

    # Its program, and the arguments that go before a first prompt.
    program = ""
    interactive: tuple[str, ...] = ()
    headless: tuple[str, ...] = ("-p",)
    may_edit: tuple[str, ...] = ()  # Headless, nobody is there to allow an edit.
    mention = r"(?<!\S)@"  # Where it would take a prompt's text for a file to attach.

    def __init__(self, name: str) -> None:
        self.name = name

    def set_up(self, setup: Setup) -> None:
        """Says what `install` puts into a project."""
        raise NotImplementedError

    def matchers(self) -> dict[str, str]:
        calls = ("before", "after")
        return {event: self.watched if kind in calls else "" for event, kind in self.events.items()}

    def sender(self, payload: Payload) -> str:
        """The tool that sent a payload, where others run this one's hooks too."""
        return self.name

    def moment(self, event: str, payload: Payload) -> Moment | None:
        """What a hook's payload reports, unless that is of no interest."""
        if event not in self.events:  # Through Claude's file, they come with Claude's capitals.
            event = event[:1].lower() + event[1:]
        if event not in self.events:
            return None
        chat = next(filter(None, map(payload.get, self.chat_keys)), None)
        moment = self.complete(Moment(self.name, self.events[event], chat, payload), event, payload)
        if moment and (moment.kind != "after" or moment.tool_call[0] not in self.todo_tools):
            moment.tool_call = []
        return moment

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        """Adds what this tool says in its own way."""
        raise NotImplementedError

    def answer(self, moment: Moment, message: str) -> Payload:
        """A briefing, a denial or a question, in the shape that the tool takes."""
        if moment.kind == "stop":
            return {"decision": "block", "reason": message}
        event = next(name for name, kind in self.events.items() if kind == moment.kind)
        denial = {"permissionDecision": "deny", "permissionDecisionReason": message}
        said = denial if moment.kind == "before" else {"additionalContext": message}
        return {"hookSpecificOutput": {"hookEventName": event, **said}}

    def sits_at_limit(self, transcript: str) -> bool:
        """Whether a chat's latest turn ended on a usage limit, where no hook tells of that."""
        return False

    def ending_of(self, error: str) -> Ending:
        """What an error of the model's API amounts to. Ordinary output needs `setback`."""
        if re.search(_LIMIT_ERROR, error):
            return "limit"
        return "overload" if re.search(_OVERLOAD_ERROR, error) else "error"

    def todos_after(self, todos: Todos, tool: object, arguments: object, result: object) -> Todos:
        """The to-do list after a call of one of `todo_tools`. Most give the whole list."""
        given = fields(arguments)
        after = dict(todos) if given.get("merge") else {}
        for number, item in enumerate(objects(given.get("todos") or given.get("plan"))):
            id = str(item.get("id", number))
            said = text(item.get("content") or item.get("description") or item.get("step"))
            after[id] = said or after.get(id, ("",))[0], text(item.get("status")) or "pending"
        return after

    def reason_for_refusal(self, error: str) -> str:
        """What the user said on refusing a call. A command's output may quote such a text."""
        opening = re.match(self.refusal, error)
        reason = error[opening.end() :].partition("<system-reminder>")[0].strip() if opening else ""
        return reason and f"{reason} (refusing a tool call)"

    def transcript_files(self, search: Search) -> list[Path]:
        """The files that may hold conversations of the search's folder."""
        raise NotImplementedError

    def conversations(self, file: Transcript) -> list[Transcript]:
        """Those in a file, with no subagent's. Raises `ValueError` for an unknown format."""
        return [file]

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        raise NotImplementedError


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def label(value: object) -> str | None:
    """A name or an id that is fit to store."""
    name = text(value)
    return name[:200] if name and name.isprintable() else None


def number(value: object) -> int | None:
    return value if isinstance(value, int) and abs(value) < 2**31 else None


def fields(value: object) -> Payload:
    """An object, which some vendors send as JSON inside a string."""
    if type(value) is dict:
        return value
    if isinstance(value, str) and value.startswith("{"):
        import json  # Every command comes through this module, and only hooks need it.

        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def count(value: object) -> int:
    return value if type(value) is int and 0 < value < 2**53 else 0


def amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 < value < 10**9 else None


def objects(value: object) -> list[Payload]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def words(content: object) -> str:
    """A message's content, which is a text or a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (text(block.get("text")) for block in objects(content))))


def answered(question: object, answer: object) -> str:
    """The answer comes first, since a long text is cut at its end."""
    said = ", ".join(map(text, answer)) if isinstance(answer, list) else text(answer)
    return said and f"{said} (asked: {text(question)})"


def printed(result: Payload) -> str:
    return "\n".join(filter(None, (text(result.get(key)) for key in ("stdout", "stderr"))))


def tail_of(path: str, size: int) -> str:
    """The end of a transcript, or nothing."""
    try:
        with open(path, "rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read().decode(errors="replace")
    except OSError:
        return ""


def status_after(words: str, line: str) -> int | None:
    """The 3 of `... exit code 3>`."""
    _, found, rest = line.rpartition(words)
    digits = rest.strip().rstrip(">.")
    return int(digits) if found and digits.removeprefix("-").isdecimal() else None


def edited_paths(arguments: object) -> list[str]:
    """The files that an edit tool's arguments name, outright or in a patch."""
    given = fields(arguments)
    for key in _PATH_KEYS:
        if path := text(given.get(key)):
            return [path]
    patch = "\n".join(map(text, given.values())) or text(arguments)
    lines = [line for line in patch.split("\n") if line.startswith(_PATCH_HEADS)]
    return [line.partition(": ")[2].strip() for line in lines]
