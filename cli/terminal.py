"""How a command meets its terminal: the project that it opens, and what it prints where."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO, TypeVar

import msgspec

from passdown.agents.caller import Caller
from passdown.api.project import Project
from passdown.model.errors import EnvironmentFailed, PassdownError
from passdown.model.text import harmless

T = TypeVar("T")

_WORTH_A_BAR = 500


class Invocation:
    """The common options, which may come before or after the command's name."""

    folder = "."
    session: str | None = None
    as_json = False
    _opened: Project | None = None

    def project(self, *, must_exist: bool = True) -> Project:
        caller = Caller.from_environment()
        caller = msgspec.structs.replace(caller, session=self.session or caller.session)
        self._opened = Project.open(
            self.folder, caller=caller, tell=tell, track=track, must_exist=must_exist
        )
        return self._opened

    def report(self, data: object, text: str) -> None:
        try:
            if self.as_json:
                print_json(data)
            elif text:
                write(harmless(text).removesuffix("\n") + "\n")
        except OSError as error:
            if not (self._opened and self._opened._workspace.has_stored):
                raise
            # Any other exit code than 0 would invite a retry that doubles the events.
            tell(f"Recorded, but the result cannot be printed: {error.strerror}.")


def print_json(data: object) -> bool:
    return write(harmless(msgspec.json.encode(data).decode()) + "\n")


def write(text: str) -> bool:
    """UTF-8 whatever the locale, so that the same events give the same bytes.

    False if the reader has gone, as `head` does. That is no failure of the command.
    """
    try:
        send(sys.stdout, text.encode(errors="backslashreplace"))
    except BrokenPipeError:
        return False
    return True


def tell(message: str) -> None:
    with suppress(OSError):
        send(sys.stderr, f"passdown: {harmless(message)}\n".encode(errors="backslashreplace"))


def send(stream: TextIO, content: bytes) -> None:
    try:
        stream.buffer.write(content)
        stream.buffer.flush()
    except OSError:
        # Python flushes once more on its way out, and would then exit 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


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
