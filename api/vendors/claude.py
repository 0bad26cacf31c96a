"""Claude Code."""

import os

from passdown.api.vendors.moment import Moment, edited_paths
from passdown.api.vendors.values import Payload, fields, number, printed, status_after, text
from passdown.api.vendors.vendor import Setup, Vendor
from passdown.store.local.presence import USAGE_LIMIT


class Claude(Vendor):
    mark_variable, pid_variable = "CLAUDECODE", "CLAUDE_PID"
    chat_variables = ("CLAUDE_CODE_SESSION_ID",)
    launches_others = True
    hooks_file = ".claude/settings.json"
    watched = "Bash|PowerShell|Edit|MultiEdit|Write|NotebookEdit"
    trust = "Open Claude Code here and accept its folder-trust dialog."
    events = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "after",
        "Stop": "stop",
        "StopFailure": "cut",
        "SessionEnd": "cut",
    }

    def set_up(self, setup: Setup) -> None:
        setup.grouped_hooks(self.matchers())
        setup.allow(("permissions", "allow"), "Bash(passdown {}:*)")
        setup.rules_in("CLAUDE.md", hides="AGENTS.md", pointer="@AGENTS.md")

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        if (pid := os.environ.get(self.pid_variable, "")).isdecimal():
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

    def sender(self, payload: Payload) -> str:
        if "cursor_version" in payload:
            return "cursor"
        return "copilot" if "timestamp" in payload or "tool_result" in payload else self.name


def _success(payload: Payload) -> tuple[int | None, str]:
    response = fields(payload.get("tool_response"))
    unsure = ("interrupted", "backgroundTaskId", "returnCodeInterpretation")
    return (None if any(map(response.get, unsure)) else 0), printed(response)


def _failure(payload: Payload) -> tuple[int | None, str]:
    error = text(payload.get("error"))
    first, _, rest = error.partition("\n")
    status = status_after("Exit code", first)
    return status, error if status is None else rest
