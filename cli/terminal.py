"""How a command meets its terminal: the project that it opens, and what it prints where."""

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

import msgspec

from passdown.api.caller import Caller
from passdown.api.project import Project
from passdown.store.model.errors import EnvironmentFailed, PassdownError
from passdown.store.model.text import harmless

T = TypeVar("T")

_WORTH_A_BAR = 500


class Invocation:
    """The common options, which may come before or after the command's name."""

    folder = "."
    session: str | None = None
    as_json = False

    def project(self, *, must_exist: bool = True) -> Project:
        caller = Caller.from_environment()
        caller = msgspec.structs.replace(caller, session=self.session or caller.session)
        return Project.open(
            self.folder, caller=caller, tell=tell, track=track, must_exist=must_exist
        )

    def report(self, data: object, text: str) -> None:
        if self.as_json:
            print_json(data)
        elif text:
            write(harmless(text).removesuffix("\n") + "\n")


def print_json(data: object) -> None:
    write(harmless(msgspec.json.encode(data).decode()) + "\n")


def write(text: str) -> None:
    """UTF-8 whatever the locale, so that the same events give the same bytes."""
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def tell(message: str) -> None:
    print(f"passdown: {harmless(message)}", file=sys.stderr)


def explain(error: PassdownError | OSError) -> int:
    """Says what went wrong in one line, and returns the exit code for it."""
    if isinstance(error, PassdownError):
        tell(str(error))
        return error.exit_code
    tell(f"Cannot use {error.filename or os.curdir}: {error.strerror or error}.")
    return EnvironmentFailed.exit_code


def track(items: Iterable[T], label: str, total: int | None, /) -> Iterable[T]:
    """Shows a progress bar for long work, on a terminal only."""
    if not sys.stderr.isatty() or (total is not None and total < _WORTH_A_BAR):
        return items
    from rich.console import Console
    from rich.progress import track as show

    return show(items, label, total, console=Console(stderr=True), transient=True)
