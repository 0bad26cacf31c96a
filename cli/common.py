"""What every command shares: the common options, the project, and how to print."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click
import msgspec

from passdown.api.caller import Caller
from passdown.api.project import Project
from passdown.store.model.errors import BadInput
from passdown.store.model.text import MAX_TEXT_BYTES, harmless

T = TypeVar("T")

_WORTH_A_BAR = 500


class Invocation:
    """The common options, which may come before or after the command's name."""

    folder = "."
    session: str | None = None
    as_json = False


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


class Group(Command, click.Group):
    command_class = Command


def command(name: str, example: str, **settings: Any) -> Callable[[Callable[..., Any]], Command]:
    return click.command(name, cls=Command, example=example, **settings)


def group(name: str, example: str) -> Callable[[Callable[..., Any]], Group]:
    return click.group(name, cls=Group, example=example)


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
        return content.decode("utf-8-sig", "surrogateescape")


TEXT = _Text()


def invocation() -> Invocation:
    return click.get_current_context().ensure_object(Invocation)


def project() -> Project:
    options, caller = invocation(), Caller.from_environment()
    caller = msgspec.structs.replace(caller, session=options.session or caller.session)
    return Project.open(options.folder, caller=caller, tell=tell, track=track)


def report(data: object, text: str) -> None:
    """Prints the result: `data` with --json, and otherwise `text`."""
    if invocation().as_json:
        print_json(data)
    elif text:
        write(harmless(text).removesuffix("\n") + "\n")


def print_json(data: object) -> None:
    write(harmless(msgspec.json.encode(data).decode()) + "\n")


def write(text: str) -> None:
    """UTF-8 whatever the locale, so that the same events give the same bytes."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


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


def tell(message: str) -> None:
    print(f"passdown: {harmless(message)}", file=sys.stderr)


def track(items: Iterable[T], label: str, total: int | None, /) -> Iterable[T]:
    """Shows a progress bar for long work, on a terminal only."""
    if not sys.stderr.isatty() or (total is not None and total < _WORTH_A_BAR):
        return items
    from rich.console import Console
    from rich.progress import track as show

    return show(items, label, total, console=Console(stderr=True), transient=True)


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
