"""What a vendor reports, in terms that all of them share."""

from passdown.api.vendors.values import Kind, Payload, fields, label, text

CHAT_ENDED = "its conversation ended"
OURS = "passdown: "  # What we say to an agent opens so. Some tools send it back as a prompt.
AGENT_FAILED = "its agent stopped on an error"

_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path", "target_file")
_PATCH_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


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
        self.why = CHAT_ENDED  # Of a cut.
        self.transcript = text(payload.get("transcript_path") or payload.get("transcriptPath"))
        self.compaction = ""  # Names the latest one, where no event tells of it.
        # Whether the tool would pass an answer on to the model.
        self.listens = kind in ("start", "stop") and not payload.get("stop_hook_active")


def edited_paths(arguments: object) -> list[str]:
    """The files that an edit tool's arguments name, outright or in a patch."""
    given = fields(arguments)
    if named := [path for key in _PATH_KEYS if (path := text(given.get(key)))]:
        return named[:1]
    patch = "\n".join(map(text, given.values())) or text(arguments)
    lines = [line for line in patch.split("\n") if line.startswith(_PATCH_HEADS)]
    return [line.partition(": ")[2].strip() for line in lines]
