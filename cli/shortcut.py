"""Runs the plainest forms of the everyday commands without click, whose import is slow.

Agents call these all day. Whatever this module does not recognise goes to click, so usage errors,
help and every other option have one home. A test holds the two ways to the same results.
"""

from passdown.cli import everyday
from passdown.cli.terminal import Invocation, explain
from passdown.model.errors import PassdownError


def run(arguments: list[str]) -> int | None:
    """The exit code, or None if this is a job for click."""
    invocation = Invocation()
    if arguments[:1] == ["-C"] and len(arguments) > 2 and arguments[1]:
        _, invocation.folder, *arguments = arguments
    if arguments[-1:] == ["--json"] and "--" not in arguments:
        invocation.as_json, arguments = True, arguments[:-1]
    try:
        match arguments:
            case ["status"]:
                everyday.status(invocation)
            case ["note", text] if _are_plain(text):
                everyday.note(invocation, text)
            case ["note", text, "--next", step] if _are_plain(text, step):
                everyday.note(invocation, text, next=step)
            case ["start", *feature] if len(feature) < 2 and _are_plain(*feature):
                everyday.start(invocation, *feature)
            case ["check", *rest] if rest[:1] in ([], ["--"]):
                return everyday.check(invocation, rest[1:])
            case ["check", "-f", name, *rest] if rest[:1] in ([], ["--"]) and _are_plain(name):
                return everyday.check(invocation, rest[1:], feature=name)
            case ["pass", name, "--observed", text] if _are_plain(name, text):
                everyday.pass_feature(invocation, name, text)
            case ["commit", "-m", text, *paths] if paths and _are_plain(text, *paths):
                everyday.commit(invocation, text, paths)
            case ["end", "--state", text, "--next", step] if _are_plain(text, step):
                everyday.end(invocation, text, step)
            case _:
                return None
    except (PassdownError, OSError) as error:
        return explain(error)
    return 0


def _are_plain(*arguments: str) -> bool:
    return not any(argument.startswith("-") for argument in arguments)
