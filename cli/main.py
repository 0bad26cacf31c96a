"""Runs a command line: parses it, calls the command, and reports a failure.

click is slow to import, so a well-formed line is parsed here. Any other line goes to click, which
gives the help, the usage errors and the completions. A test holds both to the same reading.
"""

from typing import Any

from passdown.cli import commands
from passdown.cli.declaration import (
    COMMON_OPTIONS,
    PATH,
    TEXT,
    WORD,
    Argument,
    Flag,
    Group,
    Integer,
    Kind,
    Option,
    Parameter,
    Parsed,
    Seconds,
)
from passdown.cli.terminal import Call, read_text
from passdown.model.errors import Interrupted, PassdownError

Given = dict[Parameter, list[str]]


class _NeedsClick(Exception):
    """The line asks for help, is faulty, or is spelled in a rare way."""


def run(arguments: list[str]) -> int:
    """Returns the exit code."""
    # Until the line is parsed, this guess says how to report a usage error.
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    call = Call(as_json="--json" in options)
    try:
        parsed = parse_quickly(arguments) or _parse_with_click(arguments)
        if isinstance(parsed, int):
            return parsed
        call = Call(parsed.command.path, **parsed.common)
        return parsed.command.function(call, **_with_standard_input(parsed)) or 0
    except (PassdownError, OSError) as error:
        return call.fail(error)
    except KeyboardInterrupt:
        return call.fail(Interrupted())


def parse_quickly(arguments: list[str]) -> Parsed | None:
    """None if this is a job for click."""
    try:
        return _parse(list(arguments))
    except (_NeedsClick, ValueError):
        return None


def _parse_with_click(arguments: list[str]) -> Parsed | int:
    from passdown.cli.click_parser import parse

    return parse(arguments)


def _parse(words: list[str]) -> Parsed:
    given: Given = {}
    command = commands.find(_take_name(words, given))
    while isinstance(command, Group):
        command = command.members.get(_take_name(words, given))
    if command is None:
        raise _NeedsClick

    options = [p for p in (*command.parameters, *command.common_options) if isinstance(p, Option)]
    positional: list[str] = []
    while words and words[0] != "--":
        if _is_option(words[0]):
            _take_option(words, options, given)
        elif command.options_first:
            break
        else:
            positional.append(words.pop(0))
    positional += words[1:] if words[:1] == ["--"] else words

    for argument in command.parameters:
        if isinstance(argument, Argument) and positional:
            count = len(positional) if argument.repeats else 1
            given[argument] = positional[:count]
            del positional[:count]
    if positional:
        raise _NeedsClick

    values = {p.name: _value(p, given.get(p, [])) for p in command.parameters}
    common = {p.name: _value(p, given.get(p, [])) for p in COMMON_OPTIONS}
    return Parsed(command, values, {name: value for name, value in common.items() if value})


def _take_name(words: list[str], given: Given) -> str:
    """Takes a command's name off the line, with the common options before it."""
    while words and _is_option(words[0]):
        _take_option(words, list(COMMON_OPTIONS), given)
    if not words:
        raise _NeedsClick
    return words.pop(0)


def _take_option(words: list[str], options: list[Option], given: Given) -> None:
    word = words.pop(0)
    flag, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
    option = next((option for option in options if flag in option.flags), None)
    if option is None or (isinstance(option, Flag) and equals):
        raise _NeedsClick
    if not (isinstance(option, Flag) or equals):
        if not words:
            raise _NeedsClick
        value = words.pop(0)
    if option in COMMON_OPTIONS and option in given:
        raise _NeedsClick
    given.setdefault(option, []).append(value)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _value(parameter: Parameter, words: list[str]) -> object:
    if not words:
        if parameter.required:
            raise _NeedsClick
        return parameter.when_absent
    if isinstance(parameter, Flag):
        return True
    if parameter.repeats:
        return tuple(_convert(parameter.kind, word) for word in words)
    return _convert(parameter.kind, words[-1])


def _convert(kind: Kind, word: str) -> object:
    match kind:
        case Integer(least) if least is None or int(word) >= least:
            return int(word)
        case Seconds(most) if float(word) > 0 and (most is None or float(word) <= most):
            return float(word)
        case tuple() if word in kind:
            return word
        case str() if kind in (WORD, TEXT, PATH):
            return word
    raise _NeedsClick


def _with_standard_input(parsed: Parsed) -> dict[str, Any]:
    """The values, with what standard input holds in place of a text of `-`."""
    values = dict(parsed.values)
    for parameter in parsed.command.parameters:
        value = values[parameter.name]
        if parameter.kind == TEXT and parameter.repeats:
            values[parameter.name] = tuple(read_text() if text == "-" else text for text in value)
        elif parameter.kind == TEXT and value == "-":
            values[parameter.name] = read_text()
    return values
