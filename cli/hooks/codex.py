"""OpenAI Codex CLI. It shares Claude's events and answers, and keeps the rest in a transcript."""

from passdown.cli.hooks import claude
from passdown.cli.hooks.moment import (
    Moment,
    edited_paths,
    fields,
    number,
    status_after,
    tail_of,
    text,
)
from passdown.store.local.presence import USAGE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.cli.hooks.moment import Payload

_TAIL_BYTES = (64 * 1024, 8 * 1024 * 1024)  # A record holds its command's output, so can be long.

write = claude.write


def read(event: str, payload: "Payload") -> Moment | None:
    if event not in claude.KINDS:
        return None
    moment = Moment("codex", claude.KINDS[event], payload.get("session_id"), payload)
    moment.transcript = text(payload.get("transcript_path"))
    tool, command = payload.get("tool_name"), text(fields(payload.get("tool_input")).get("command"))
    response = text(payload.get("tool_response"))
    if tool == "apply_patch" and not status_after("Exit code:", response.partition("\n")[0]):
        moment.paths = edited_paths(command)
    elif tool == "Bash" and not command.startswith("apply_patch"):  # That comes again, as a patch.
        moment.command, moment.output = command, response
        if moment.kind == "after" and moment.call:
            moment.exit = _exit_status(moment.transcript, moment.call)
    elif moment.kind == "cut" and is_limited(moment.transcript):
        moment.why = USAGE_LIMIT
    return moment


def is_limited(transcript: str) -> bool:
    """Whether the latest turn ended on a usage limit, of which no hook tells."""
    from passdown.store.model.limits import tells_of_limit

    for record in _latest_records(transcript, '"task_', _TAIL_BYTES[0]):
        if record.get("type") in ("task_started", "task_complete"):
            return tells_of_limit(str(record.get("error", "")))
    return False


def _exit_status(transcript: str, call: str) -> int | None:
    for size in _TAIL_BYTES:
        for record in _latest_records(transcript, call, size):
            if (item := fields(record.get("item"))).get("id") == call:
                return number(item.get("exit_code"))
    return None


def _latest_records(transcript: str, cue: str, size: int) -> "list[Payload]":
    """The records that hold the cue, newest first."""
    lines = tail_of(transcript, size).split("\n")
    return [fields(fields(line).get("payload")) for line in reversed(lines) if cue in line]
