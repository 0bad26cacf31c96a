"""OpenAI Codex CLI. It shares Claude's events and answers, and keeps the rest in a transcript."""

from passdown.api.vendors.moment import Moment, edited_paths
from passdown.api.vendors.values import Payload, fields, number, status_after, tail_of, text
from passdown.api.vendors.vendor import Setup, Vendor
from passdown.store.local.presence import USAGE_LIMIT
from passdown.store.model.limits import tells_of_limit

_TAIL_BYTES = (64 * 1024, 8 * 1024 * 1024)  # A record holds its command's output, so can be long.


class Codex(Vendor):
    chat_variables = ("CODEX_THREAD_ID",)
    hooks_file = ".codex/hooks.json"
    watched = "^(Bash|apply_patch)$"
    trust = (
        "Trust this project in Codex, then approve the hooks with /hooks. "
        "Until then Codex skips them without a word."
    )
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "Stop": "stop",
        "SessionEnd": "cut",
    }

    def set_up(self, setup: Setup) -> None:
        # No allow-list: Codex's lifts the sandbox, and inside it our commands need no approval.
        setup.grouped_hooks(self.matchers(), SessionEnd=3)
        setup.toml_server(".codex/config.toml", 'default_tools_approval_mode = "approve"')

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        moment.transcript = text(payload.get("transcript_path"))
        tool, response = payload.get("tool_name"), text(payload.get("tool_response"))
        command = text(fields(payload.get("tool_input")).get("command"))
        if tool == "apply_patch" and not status_after("Exit code:", response.partition("\n")[0]):
            moment.paths = edited_paths(command)
        elif tool == "Bash" and not command.startswith("apply_patch"):  # That comes again.
            moment.command, moment.output = command, response
            if moment.kind == "after" and moment.call:
                moment.exit = _exit_status(moment.transcript, moment.call)
        elif moment.kind == "cut" and self.sits_at_limit(moment.transcript):
            moment.why = USAGE_LIMIT
        return moment

    def sits_at_limit(self, transcript: str) -> bool:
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


def _latest_records(transcript: str, cue: str, size: int) -> list[Payload]:
    """The records that hold the cue, newest first."""
    lines = tail_of(transcript, size).split("\n")
    return [fields(fields(line).get("payload")) for line in reversed(lines) if cue in line]
