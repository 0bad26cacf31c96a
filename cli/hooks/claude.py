"""Claude Code."""

import os

from passdown.cli.hooks.moment import (
    Moment,
    edited_paths,
    fields,
    number,
    status_after,
    text,
)
from passdown.store.local.presence import USAGE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.cli.hooks.moment import Kind, Payload

KINDS: "dict[str, Kind]" = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "Stop": "stop",
    "StopFailure": "cut",
    "SessionEnd": "cut",
}


def read(event: str, payload: "Payload") -> Moment | None:
    if event not in KINDS:
        return None
    moment = Moment("claude", KINDS[event], payload.get("session_id"), payload)
    if (pid := os.environ.get("CLAUDE_PID", "")).isdecimal():
        moment.pid = number(int(pid))
    tool, failed = payload.get("tool_name"), event == "PostToolUseFailure"
    if tool in ("Bash", "PowerShell"):
        moment.command = text(fields(payload.get("tool_input")).get("command"))
        moment.exit, moment.output = _failure(payload) if failed else _success(payload)
    elif tool in ("Edit", "MultiEdit", "Write", "NotebookEdit") and not failed:
        moment.paths = edited_paths(payload.get("tool_input"))
    elif event == "StopFailure":
        limited = payload.get("error") in ("rate_limit", "billing_error")
        moment.why = USAGE_LIMIT if limited else "its model's API failed"
    return moment


def write(moment: Moment, answer: str) -> "Payload":
    if moment.kind == "stop":
        return {"decision": "block", "reason": answer}
    if moment.kind == "before":
        verdict = {"permissionDecision": "deny", "permissionDecisionReason": answer}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}
    event = next(name for name, kind in KINDS.items() if kind == moment.kind)
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": answer}}


def _success(payload: "Payload") -> tuple[int | None, str]:
    response = fields(payload.get("tool_response"))
    output = "\n".join(filter(None, (text(response.get("stdout")), text(response.get("stderr")))))
    unsure = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
    return (None if any(map(response.get, unsure)) else 0), output


def _failure(payload: "Payload") -> tuple[int | None, str]:
    error = text(payload.get("error"))
    first, _, rest = error.partition("\n")
    status = status_after("Exit code", first)
    return status, error if status is None else rest
