"""GitHub Copilot CLI. Through Claude's file, the same fields come in snake case."""

from passdown.cli.hooks.moment import (
    Moment,
    edited_paths,
    fields,
    status_after,
    text,
)
from passdown.store.local.presence import USAGE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.cli.hooks.moment import Kind, Payload

SETTINGS = ".github/hooks/passdown.json"
KINDS: "dict[str, Kind]" = {
    "sessionStart": "start",
    "userPromptSubmitted": "prompt",
    "userPromptSubmit": "prompt",
    "preToolUse": "before",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "preCompact": "compact",
    "agentStop": "stop",
    "stop": "stop",
    "errorOccurred": "cut",
    "sessionEnd": "cut",
}
_EDITORS = ("create", "edit", "write", "apply_patch", "str_replace_editor")


def read(event: str, payload: "Payload") -> Moment | None:
    event = event[:1].lower() + event[1:]
    if event not in KINDS:
        return None
    chat = payload.get("sessionId", payload.get("session_id"))
    moment = Moment("copilot", KINDS[event], chat, payload)
    moment.listens |= moment.kind == "after"
    tool = text(payload.get("toolName", payload.get("tool_name"))).lower()
    arguments = payload.get("toolArgs", payload.get("tool_input"))
    if tool in ("bash", "powershell"):
        moment.command = text(fields(arguments).get("command"))
        moment.exit, moment.output = _result(payload)
    elif tool in _EDITORS and event != "postToolUseFailure":
        moment.paths = [] if fields(arguments).get("command") == "view" else edited_paths(arguments)
    elif event == "errorOccurred":
        from passdown.store.model.limits import tells_of_limit

        error = fields(payload.get("error"))
        if tells_of_limit(f"{error.get('name')} {error.get('message')}"):
            moment.why = USAGE_LIMIT
        elif payload.get("recoverable"):
            return None
        else:
            moment.why = "its agent stopped on an error"
    return moment


def write(moment: Moment, answer: str) -> "Payload":
    if moment.kind == "before":
        return {"permissionDecision": "deny", "permissionDecisionReason": answer}
    if moment.kind == "stop":
        return {"decision": "block", "reason": answer}
    return {"additionalContext": answer}


def _result(payload: "Payload") -> tuple[int | None, str]:
    result = fields(payload.get("toolResult", payload.get("tool_result")))
    shown = result.get("textResultForLlm", result.get("text_result_for_llm"))
    output = text(shown or payload.get("error")).rstrip()
    before, _, last = output.rpartition("<")
    status = status_after("exit code", last)
    return status, output if status is None else before or output
