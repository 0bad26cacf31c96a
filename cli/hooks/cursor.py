"""Cursor, in the editor and on the command line."""

from passdown.cli.hooks.moment import Moment, edited_paths, fields, number, status_after, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.cli.hooks.moment import Kind, Payload

SETTINGS = ".cursor/hooks.json"
KINDS: "dict[str, Kind]" = {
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


def read(event: str, payload: "Payload") -> Moment | None:
    event = event[:1].lower() + event[1:]  # Claude's names, when it comes through Claude's file.
    if event not in KINDS:
        return None
    moment = Moment("cursor", KINDS[event], payload.get("conversation_id"), payload)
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
        moment.kind, moment.why = "cut", "its agent stopped on an error"
    elif event == "stop":
        moment.listens = payload.get("status") != "aborted" and not payload.get("loop_count")
    return moment


def write(moment: Moment, answer: str) -> "Payload":
    if moment.kind == "before":
        return {"permission": "deny", "agent_message": answer, "user_message": answer}
    return {"followup_message" if moment.kind == "stop" else "additional_context": answer}


def _result(payload: "Payload") -> tuple[int | None, str]:
    if error := text(payload.get("error_message")):
        return status_after("exit code", error.partition("\n")[0]), error
    result = fields(payload.get("tool_output"))
    output = "\n".join(filter(None, (text(result.get("stdout")), text(result.get("stderr")))))
    return number(result.get("exitCode")), output if result else text(payload.get("tool_output"))
