"""Cursor, in the editor and on the command line."""

from passdown.api.vendors.moment import AGENT_FAILED, Moment, edited_paths
from passdown.api.vendors.values import Payload, fields, number, printed, status_after, text
from passdown.api.vendors.vendor import Setup, Vendor


class Cursor(Vendor):
    mark_variable, chat_variables = "CURSOR_AGENT", ("CURSOR_CONVERSATION_ID",)
    hooks_file = ".cursor/hooks.json"
    chat_keys = ("conversation_id",)
    trust = "Trust this workspace in Cursor."
    events = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "afterFileEdit": "after",
        "preCompact": "compact",
        "stop": "stop",
        "sessionEnd": "cut",
    }

    def set_up(self, setup: Setup) -> None:
        # No allow-list: Cursor's goes by a command's first word, so would allow all of passdown.
        calls = {"preToolUse": "Shell|Write|Delete", "postToolUse": "Shell|Delete"}
        handler = {"command": setup.command(), "timeout": setup.SECONDS}
        setup.flat_hooks(
            self.matchers() | calls | {"postToolUseFailure": "Shell"}, lambda _: handler
        )
        setup.json_server(".cursor/mcp.json", server={"type": "stdio", **setup.SERVER})

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        if not moment.cwd and isinstance(roots := payload.get("workspace_roots"), list) and roots:
            moment.cwd = text(roots[0])
        moment.listens = event in ("sessionStart", "postToolUse")
        tool = payload.get("tool_name")
        if tool in ("Shell", "Bash"):
            moment.command = text(fields(payload.get("tool_input")).get("command"))
            moment.exit, moment.output = _result(payload)
        elif tool in ("Write", "Edit", "Delete") and event != "postToolUseFailure":
            moment.paths = edited_paths(payload.get("tool_input"))
        elif event == "afterFileEdit":
            moment.paths = edited_paths(payload)
        elif event == "stop" and payload.get("status") == "error":
            moment.kind, moment.why = "cut", AGENT_FAILED
        elif event == "stop":
            moment.listens = payload.get("status") != "aborted" and not payload.get("loop_count")
        return moment

    def answer(self, moment: Moment, text: str) -> Payload:
        if moment.kind == "before":
            return {"permission": "deny", "agent_message": text, "user_message": text}
        return {"followup_message" if moment.kind == "stop" else "additional_context": text}


def _result(payload: Payload) -> tuple[int | None, str]:
    if error := text(payload.get("error_message")):
        return status_after("exit code", error.partition("\n")[0]), error
    result = fields(payload.get("tool_output"))
    return number(result.get("exitCode")), printed(result) if result else text(
        payload.get("tool_output")
    )
