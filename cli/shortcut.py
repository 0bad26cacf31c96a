"""Runs the plainest forms of `note` and `status` without click, whose import costs a third more.

Agents call these two all day. Whatever this module does not recognise goes to click, so usage
errors, help and every other option have one home. A test holds the two ways to the same results.
"""

from passdown.cli.terminal import Invocation, explain
from passdown.store.model.errors import PassdownError


def run(arguments: list[str]) -> int | None:
    """The exit code, or None if this is a job for click."""
    invocation = Invocation()
    if arguments[:1] == ["-C"] and len(arguments) > 2 and arguments[1]:
        _, invocation.folder, *arguments = arguments
    if arguments[-1:] == ["--json"]:
        invocation.as_json, arguments = True, arguments[:-1]
    try:
        match arguments:
            case ["status"]:
                status = invocation.project().status()
                invocation.report(status, status.briefing)
            case ["note", text] if _is_text(text):
                _note(invocation, text, "")
            case ["note", text, "--next", next_step] if _is_text(text) and _is_text(next_step):
                _note(invocation, text, next_step)
            case _:
                return None
    except (PassdownError, OSError) as error:
        return explain(error)
    return 0


def _note(invocation: Invocation, text: str, next_step: str) -> None:
    done = invocation.project().note(text, next=next_step)
    invocation.report(done, done.receipt())


def _is_text(argument: str) -> bool:
    return not argument.startswith("-")
