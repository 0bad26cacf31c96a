"""The text of those results whose classes have no `render` yet."""

from importlib import import_module
from typing import Any

from passdown.model.text import counted

_WRITERS = {
    "Installed": "installed_text",
    "Uninstalled": "uninstalled_text",
    "Digest": "write_digest",
    "RunResult": "run_text",
}


def render(result: Any) -> Any:
    name = type(result).__name__
    if hasattr(result, "render"):
        return result.render()
    if name in _WRITERS:
        return getattr(import_module(type(result).__module__), _WRITERS[name])(result)
    match name:
        case "Recorded":
            return result.receipt()
        case "Resumed":
            return result.briefing
        case "Started":
            return result.status.briefing
        case "Watch":
            return result.text
        case "Ended":
            return result.entry
        case "Beat":
            return (
                f"Session {result.session} is alive." if result.session else "No session is open."
            )
        case "Result":
            return f"Result {result.id[:7]} stored."
        case "Synced":
            sent = counted(result.sent, "event")
            return f"Sent {sent} to {result.hub}, which holds {result.held:,}."
        case "Redacted":
            return "\n".join(
                f"{m.place}: {m.context}" if m.context else m.place for m in result.matches
            )
    from passdown.store.recovery.problem import problem_lines, removal_hint

    lines = [*problem_lines("", result.problems), *problem_lines("Notice: ", result.notices)]
    summary = f"Sound: {counted(result.events, 'event')}, {counted(result.files, 'file')}."
    if not result.ok:
        remedy = removal_hint(result.problems) or "Run `passdown rebuild`."
        if all(problem.kind == "signature" for problem in result.problems):
            remedy = "A signer settles each with `passdown audit --accept FINDING --why TEXT`."
        summary = f"{counted(len(result.problems), 'problem')}. {remedy}"
    return "\n".join([*lines, summary])
