"""OpenCode. Our plugin (exports/agents/opencode.js) sends these payloads and reads the answers."""

from passdown.cli.hooks.moment import Moment, edited_paths, fields, label, number, text
from passdown.store.local.presence import USAGE_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.cli.hooks.moment import Kind, Payload

KINDS: "dict[str, Kind]" = {
    "start": "start",
    "before": "before",
    "after": "after",
    "stop": "stop",
    "idle": "stop",  # Version 1, where a turn that has ended cannot be taken up again.
    "error": "cut",
    "end": "cut",
}


def read(event: str, payload: "Payload") -> Moment | None:
    if event not in KINDS:
        return None
    moment = Moment("opencode", KINDS[event], payload.get("session"), payload)
    moment.pid, moment.call = number(payload.get("pid")), label(payload.get("call"))
    moment.listens &= event != "idle"
    if payload.get("tool") in ("bash", "shell"):
        moment.command = text(fields(payload.get("args")).get("command"))
        moment.exit, moment.output = number(payload.get("exit")), text(payload.get("output"))
    elif event == "error":
        from passdown.store.model.limits import tells_of_limit

        if not tells_of_limit(text(payload.get("error"))):
            return None
        moment.why = USAGE_LIMIT
    else:
        moment.paths = edited_paths(payload.get("args"))
    return moment


def write(moment: Moment, answer: str) -> "Payload":
    return {{"before": "deny", "stop": "ask"}.get(moment.kind, "context"): answer}
