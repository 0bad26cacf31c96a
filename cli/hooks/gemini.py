"""Gemini CLI."""

from passdown.cli.hooks.moment import Moment, edited_paths, fields, status_after, tail_of, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.cli.hooks.moment import Kind, Payload

KINDS: "dict[str, Kind]" = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "PreCompress": "compact",
    "AfterAgent": "stop",
    "SessionEnd": "cut",
}
_AFTER_SUMMARY = '"content":[{"text":"Got it. Thanks for the additional context!"}]'
_TAIL_BYTES = 512 * 1024
_TRAILERS = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")


def read(event: str, payload: "Payload") -> Moment | None:
    # An automatic PreCompress comes before every request, whether or not anything is compressed.
    if event not in KINDS or payload.get("trigger") == "auto":
        return None
    moment = Moment("gemini", KINDS[event], payload.get("session_id"), payload)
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


def write(moment: Moment, answer: str) -> "Payload":
    if moment.kind in ("before", "stop"):
        return {"decision": "deny" if moment.kind == "before" else "block", "reason": answer}
    event = next(name for name, kind in KINDS.items() if kind == moment.kind)
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": answer}}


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
