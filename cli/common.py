"""What every click command shares: the common options, and an example in its help."""

import os
import sys
from collections.abc import Callable
from typing import Any

import click

from passdown.api.project import Project
from passdown.cli.terminal import Invocation, write
from passdown.model.errors import BadInput
from passdown.model.text import MAX_TEXT_BYTES, harmless


class Command(click.Command):
    """A command with the common options, and an example at the end of its help."""

    def __init__(self, *args: Any, example: str = "", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.example = example
        taken = {flag for parameter in self.params for flag in parameter.opts}
        self.params += [option for option in COMMON_OPTIONS if option.opts[0] not in taken]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.example:
            with formatter.section("Example"):
                formatter.write("".join(f"  {line}\n" for line in self.example.splitlines()))


class CommandGroup(Command, click.Group):
    command_class = Command


def command(name: str, example: str, **settings: Any) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, example=example, **settings)


def group(name: str, example: str) -> Callable[[Callable[..., Any]], CommandGroup]:
    return click.group(name, cls=CommandGroup, example=example)


class _Text(click.types.StringParamType):
    """A text, or `-` to read it from standard input."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value != "-":
            return value
        content = sys.stdin.buffer.read(2 * MAX_TEXT_BYTES)  # Enough to be refused as too long.
        if len(content) == 2 * MAX_TEXT_BYTES:
            raise BadInput(
                "The text is over the limit of 64 KB.", "Put it in a file and name that."
            )
        return content.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")


TEXT = _Text()


def invocation() -> Invocation:
    return click.get_current_context().ensure_object(Invocation)


def project() -> Project:
    return invocation().project()


def report(data: object, text: str) -> None:
    """Prints the result: `data` with --json, and otherwise `text`."""
    invocation().report(data, text)


def write_output(text: str, file: str | None) -> None:
    """For `-o FILE`. A file or a pipe gets the text exactly; a terminal gets it made harmless."""
    if file in (None, "-"):
        write(harmless(text) if sys.stdout.isatty() else text)
    else:
        with open(path_from_folder(file or ""), "wb") as output:
            output.write(text.encode())


def path_from_folder(path: str) -> str:
    """A path that the user gave. As with git, -C applies to it."""
    return os.path.join(invocation().folder, path)


def _remember(name: str) -> Callable[[click.Context, click.Parameter, Any], None]:
    def callback(context: click.Context, _: click.Parameter, value: Any) -> None:
        if value:
            setattr(context.ensure_object(Invocation), name, value)

    return callback


def _common(flag: str, name: str, help: str, **settings: Any) -> click.Option:
    return click.Option([flag], help=help, expose_value=False, callback=_remember(name), **settings)


COMMON_OPTIONS = [
    _common("-C", "folder", "Work in this folder.", metavar="DIR"),
    _common("--session", "session", "Act in this session.", metavar="S"),
    _common("--json", "as_json", "Print data, not text.", is_flag=True),
]
