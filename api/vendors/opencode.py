"""OpenCode. Our plugin (exports/agents/opencode.js) sends these payloads and reads the answers."""

from passdown.api.vendors.moment import Moment, edited_paths
from passdown.api.vendors.values import Payload, fields, label, number, text
from passdown.api.vendors.vendor import Setup, Vendor
from passdown.store.local.presence import USAGE_LIMIT
from passdown.store.model.limits import tells_of_limit


class OpenCode(Vendor):
    mark_variable, pid_variable = "OPENCODE", "OPENCODE_PID"
    chat_variables = ("OPENCODE_SESSION_ID",)
    hooks_file = ".opencode/plugins/passdown.js"
    chat_keys = ("session",)
    trust = "Restart OpenCode. It needs no trust step."
    events = {
        "start": "start",
        "before": "before",
        "after": "after",
        "stop": "stop",
        "idle": "stop",  # Version 1, where a turn that has ended cannot be taken up again.
        "error": "cut",
        "end": "cut",
    }

    def set_up(self, setup: Setup) -> None:
        setup.plugin("opencode.js")
        path = "opencode.jsonc" if setup.read("opencode.jsonc") else "opencode.json"
        setup.json_server(path, "mcp", {"type": "local", "command": ["passdown", "mcp"]})
        # OpenCode allows every command, unless the user keeps a list.
        if isinstance(setup.setting(path, "permission", "bash"), dict):
            setup.allow_by_key(path, ("permission", "bash"), "passdown {} *")

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        moment.pid, moment.call = number(payload.get("pid")), label(payload.get("call"))
        moment.listens &= event != "idle"
        if payload.get("tool") in ("bash", "shell"):
            moment.command = text(fields(payload.get("args")).get("command"))
            moment.exit, moment.output = number(payload.get("exit")), text(payload.get("output"))
        elif event == "error":
            if not tells_of_limit(text(payload.get("error"))):
                return None
            moment.why = USAGE_LIMIT
        else:
            moment.paths = edited_paths(payload.get("args"))
        return moment

    def answer(self, moment: Moment, text: str) -> Payload:
        return {{"before": "deny", "stop": "ask"}.get(moment.kind, "context"): text}
