"""All that passdown knows of one agent tool.

A tool call waits for its hook, so vendors import next to nothing. What is heavy is handed to them.
"""

from passdown.api.vendors.moment import Moment
from passdown.api.vendors.values import Kind, Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.exports.agents.setup import Setup as Setup
else:
    Setup = object


class Vendor:
    # The variables in its agent's shell. Each begins with the tool's name in capitals.
    mark_variable = ""
    chat_variables: tuple[str, ...] = ()
    pid_variable = ""
    launches_others = False  # If so, its variables may be inherited, and count last.

    # Its hooks. Codex ties a user's approval to a hash of each, so they must not change lightly.
    hooks_file = ""
    events: dict[str, Kind] = {}
    chat_keys: tuple[str, ...] = ("session_id",)  # Where a payload names its conversation.
    watched = ""  # The matcher for the tool calls that are reported.
    trust = ""  # What the user must still do before the hooks run.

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
        return self.complete(Moment(self.name, self.events[event], chat, payload), event, payload)

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        """Adds what this tool says in its own way."""
        raise NotImplementedError

    def answer(self, moment: Moment, text: str) -> Payload:
        """A briefing, a denial or a question, in the shape that the tool takes."""
        if moment.kind == "stop":
            return {"decision": "block", "reason": text}
        event = next(name for name, kind in self.events.items() if kind == moment.kind)
        denial = {"permissionDecision": "deny", "permissionDecisionReason": text}
        said = denial if moment.kind == "before" else {"additionalContext": text}
        return {"hookSpecificOutput": {"hookEventName": event, **said}}

    def sits_at_limit(self, transcript: str) -> bool:
        """Whether a chat's latest turn ended on a usage limit, where no hook tells of that."""
        return False
