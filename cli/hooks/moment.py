"""What a vendor reports, in terms that all of them share."""

import json
import os

TYPE_CHECKING = False  # Importing `typing` for this name would double a hook's cost.
if TYPE_CHECKING:
    from typing import Any, Literal

    Payload = dict[str, Any]
    Kind = Literal["start", "prompt", "before", "after", "compact", "stop", "cut"]

CHAT_ENDED = "its conversation ended"

_PATH_KEYS = ("file_path", "notebook_path", "filePath", "path", "target_file")
_PATCH_HEADS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Moment:
    """One event in an agent's conversation. `before` and `after` are those of a tool call."""

    def __init__(self, tool: str, kind: "Kind", conversation: object, payload: "Payload") -> None:
        self.tool = tool
        self.kind = kind
        self.conversation = label(conversation)
        self.cwd = text(payload.get("cwd"))
        self.model = label(payload.get("model"))
        self.pid: int | None = None  # Where the vendor names its process.
        self.call = label(payload.get("tool_use_id"))
        self.command = ""
        self.exit: int | None = None
        self.output = ""
        self.paths: list[str] = []
        self.why = CHAT_ENDED  # Of a cut.
        self.transcript = ""  # Only where it is the one place that tells of a usage limit.
        self.compaction = ""  # Names the latest one, where no event tells of it.
        # Whether the tool would pass an answer on to the model.
        self.listens = kind in ("start", "stop") and not payload.get("stop_hook_active")


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def label(value: object) -> str | None:
    """A name or an id that is fit to store."""
    return text(value)[:200] or None if text(value).isprintable() else None


def number(value: object) -> int | None:
    return value if isinstance(value, int) and abs(value) < 2**31 else None


def fields(value: object) -> "Payload":
    """An object, which some vendors send as JSON inside a string."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}


def edited_paths(arguments: object) -> list[str]:
    """The files that an edit tool's arguments name, outright or in a patch."""
    given = fields(arguments)
    if named := [path for key in _PATH_KEYS if (path := text(given.get(key)))]:
        return named[:1]
    patch = "\n".join(map(text, given.values())) or text(arguments)
    lines = [line for line in patch.split("\n") if line.startswith(_PATCH_HEADS)]
    return [line.partition(": ")[2].strip() for line in lines]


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
