"""Gemini CLI."""

from passdown.api.vendors.moment import Moment, edited_paths
from passdown.api.vendors.values import Payload, fields, status_after, tail_of, text
from passdown.api.vendors.vendor import Setup, Vendor

_AFTER_SUMMARY = '"content":[{"text":"Got it. Thanks for the additional context!"}]'
_TAIL_BYTES = 512 * 1024
_TRAILERS = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")


class Gemini(Vendor):
    mark_variable, chat_variables = "GEMINI_CLI", ("GEMINI_SESSION_ID",)
    hooks_file = ".gemini/settings.json"
    watched = "^(run_shell_command|write_file|replace)$"
    trust = (
        "Trust this folder in Gemini CLI; headless, set GEMINI_CLI_TRUST_WORKSPACE=true. "
        "With --skip-trust the hooks do not run."
    )
    events = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "AfterTool": "after",
        "PreCompress": "compact",
        "AfterAgent": "stop",
        "SessionEnd": "cut",
    }

    def set_up(self, setup: Setup) -> None:
        milliseconds = dict.fromkeys(self.events, setup.SECONDS * 1000)
        setup.grouped_hooks(self.matchers() | {"PreCompress": "manual"}, **milliseconds)
        setup.json_server(self.hooks_file)
        # One shell entry in this list makes Gemini deny all other commands, so we never begin one.
        if "run_shell_command(" in str(setup.setting(self.hooks_file, "tools", "allowed")):
            setup.allow(("tools", "allowed"), "run_shell_command(passdown {})")
        names = setup.setting(self.hooks_file, "context", "fileName") or "GEMINI.md"
        names = names if isinstance(names, list) else [names]
        if (rules := "GEMINI.md" if "GEMINI.md" in names else str(names[0])) != "AGENTS.md":
            setup.rules_in(rules)

    def complete(self, moment: Moment, event: str, payload: Payload) -> Moment | None:
        if payload.get("trigger") == "auto":
            return None  # That PreCompress comes before every request, compressed or not.
        if moment.kind in ("start", "prompt", "after"):
            moment.listens = payload.get("source") != "clear"  # There, Gemini drops the answer.
            moment.compaction = _latest_compression(text(payload.get("transcript_path")))
        tool, response = payload.get("tool_name"), fields(payload.get("tool_response"))
        if tool == "run_shell_command":
            moment.command = text(fields(payload.get("tool_input")).get("command"))
            moment.exit, moment.output = _result(text(response.get("llmContent")))
        elif tool in ("write_file", "replace") and not response.get("error"):
            moment.paths = edited_paths(payload.get("tool_input"))
        return moment

    def answer(self, moment: Moment, text: str) -> Payload:
        denial = {"decision": "deny", "reason": text}
        return denial if moment.kind == "before" else super().answer(moment, text)


def _latest_compression(transcript: str) -> str:
    """The id of the reply that Gemini makes up after a summary, which is its only trace."""
    before, found, _ = tail_of(transcript, _TAIL_BYTES).rpartition(_AFTER_SUMMARY)
    return before[before.rfind("\n") + 1 :][:44] if found else ""


def _result(content: str) -> tuple[int | None, str]:
    """The status is among the last lines, and only when it is not 0."""
    body = content.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if not body.startswith("Output: "):
        return None, body  # It was cancelled, or sent to the background.
    lines = body.removeprefix("Output: ").split("\n")
    status: int | None = 0
    for trailer in reversed(_TRAILERS):
        if lines and lines[-1].startswith(trailer):
            line = lines.pop()
            if trailer in ("Exit Code: ", "Signal: "):
                status = status_after("Exit Code: ", line)
    return status, "\n".join(lines)
