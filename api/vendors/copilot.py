"""GitHub Copilot CLI. Through Claude's file, the same fields come in snake case."""

from passdown.api.vendors.moment import AGENT_FAILED, Moment, edited_paths
from passdown.api.vendors.values import Payload, fields, status_after, text
from passdown.api.vendors.vendor import Setup, Vendor
from passdown.store.local.presence import USAGE_LIMIT
from passdown.store.model.limits import tells_of_limit

_EDITORS = ("create", "edit", "write", "apply_patch", "str_replace_editor")


class Copilot(Vendor):
    mark_variable, chat_variables = "COPILOT_CLI", ("COPILOT_AGENT_SESSION_ID",)
    hooks_file = ".github/hooks/passdown.json"
    chat_keys = ("sessionId", "session_id")
    watched = "bash|powershell|create|edit|apply_patch|str_replace_editor"
    trust = (
        "Trust this folder in Copilot CLI; for -p, set GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true."
    )
    events = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "userPromptSubmit": "prompt",  # This one and `stop` come through Claude's file.
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "preCompact": "compact",
        "agentStop": "stop",
        "stop": "stop",
        "errorOccurred": "cut",
        "sessionEnd": "cut",
    }

    def set_up(self, setup: Setup) -> None:
        def handler(event: str) -> Payload:
            shells = {"bash": setup.command(event), "powershell": setup.powershell_command(event)}
            return {"type": "command", **shells, "timeoutSec": setup.SECONDS}

        own = {e: m for e, m in self.matchers().items() if e not in ("userPromptSubmit", "stop")}
        setup.flat_hooks(own, handler)

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        moment.listens |= moment.kind == "after"
        tool = text(payload.get("toolName", payload.get("tool_name"))).lower()
        arguments = payload.get("toolArgs", payload.get("tool_input"))
        if tool in ("bash", "powershell"):
            moment.command = text(fields(arguments).get("command"))
            moment.exit, moment.output = _result(payload)
        elif tool in _EDITORS and event != "postToolUseFailure":
            moment.paths = (
                [] if fields(arguments).get("command") == "view" else edited_paths(arguments)
            )
        elif event == "errorOccurred":
            error = fields(payload.get("error"))
            if tells_of_limit(f"{error.get('name')} {error.get('message')}"):
                moment.why = USAGE_LIMIT
            elif payload.get("recoverable"):
                return None
            else:
                moment.why = AGENT_FAILED
        return moment

    def answer(self, moment: Moment, text: str) -> Payload:
        if moment.kind == "before":
            return {"permissionDecision": "deny", "permissionDecisionReason": text}
        if moment.kind == "stop":
            return {"decision": "block", "reason": text}
        return {"additionalContext": text}


def _result(payload: Payload) -> tuple[int | None, str]:
    result = fields(payload.get("toolResult", payload.get("tool_result")))
    shown = result.get("textResultForLlm", result.get("text_result_for_llm"))
    output = text(shown or payload.get("error")).rstrip()
    before, _, last = output.rpartition("<")
    status = status_after("exit code", last)
    return status, output if status is None else before or output
