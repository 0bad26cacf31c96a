"""All that passdown knows of one agent tool.

A tool call waits for its hook, so vendors import next to nothing. What is heavy is handed to them.
"""

import re

from passdown.api.vendors.moment import Moment
from passdown.api.vendors.values import Kind, Payload, fields, objects, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path as Path

    from passdown.exports.agents.setup import Setup as Setup
    from passdown.exports.resume.conversation import (
        Conversation as Conversation,
        Ending,
        Todos as Todos,
    )
    from passdown.store.transcripts import Search as Search, Transcript as Transcript
else:
    Conversation = Ending = Path = Search = Setup = Todos = Transcript = object

_LIMIT_ERROR = (
    r"(?i)(?:usage|rate|session|weekly|hour|spend)[ _-]?limit|hit your (?:\w+ )?(?:limit|spend cap)"
    r"|(?<!disk )quota|too many requests|resource[ _]exhausted|exhausted your capacity"
    r"|credit balance|out of credits|billing[ _]error|\b429\b"
)
_OVERLOAD_ERROR = r"(?i)overloaded|at capacity|high demand|\b(?:503|529)\b"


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
    watched = ""  # The matcher for the tool calls that are reported.
    trust = ""  # What the user must still do before the hooks run.

    todo_tools: tuple[str, ...] = ()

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
    mention = r"(?<!\S)@"  # Where it would take a prompt's text for a file to attach.

    def __init__(self, name: str) -> None:
        self.name = name

    def set_up(self, setup: Setup) -> None:
        """Says what `install` puts into a project."""
        raise NotImplementedError

    def matchers(self) -> dict[str, str]:
        calls = ("before", "after")
        return {event: self.watched * (kind in calls) for event, kind in self.events.items()}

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

    def transcript_files(self, search: Search) -> list[Path]:
        """The files that may hold conversations of the search's folder."""
        raise NotImplementedError

    def conversations(self, file: Transcript) -> list[Transcript]:
        """Those in a file, with no subagent's. Raises `ValueError` for an unknown format."""
        return [file]

    def read(self, transcript: Transcript, into: Conversation, search: Search) -> None:
        raise NotImplementedError
