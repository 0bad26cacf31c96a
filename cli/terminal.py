"""How a command meets its terminal: the project that it opens, what it reads, what it prints."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol, TextIO, TypeVar

import msgspec

from passdown.agents.caller import Caller
from passdown.api.project import Project
from passdown.model.errors import BadInput, EnvironmentFailed, PassdownError
from passdown.model.text import MAX_TEXT_BYTES, harmless

T = TypeVar("T")

_WORTH_A_BAR = 500


class Result(Protocol):
    def render(self) -> str: ...


class Call:
    """One run of a command: its common options, and the way out for its result."""

    def __init__(
        self,
        command: str = "passdown",
        folder: str = ".",
        session: str | None = None,
        as_json: bool = False,
    ) -> None:
        self.command = command
        self.folder = folder
        self.session = session
        self.as_json = as_json
        self._opened: Project | None = None

    def project(self, *, must_exist: bool = True) -> Project:
        caller = Caller.from_environment()
        caller = msgspec.structs.replace(caller, session=self.session or caller.session)
        self._opened = Project.open(
            self.folder, caller=caller, tell=tell, track=track, must_exist=must_exist
        )
        return self._opened

    def path(self, given: str) -> str:
        """As with git, -C applies to a path that the user gave."""
        return os.path.join(self.folder, given)

    def show(self, result: Result) -> None:
        self.report(result, result.render())

    def report(self, data: object, text: str) -> None:
        """Prints `data` with --json, and otherwise `text`."""
        try:
            if self.as_json:
                write(json_text(data) + "\n")
            elif text:
                write(harmless(text).removesuffix("\n") + "\n")
        except OSError as error:
            if not (self._opened and self._opened._workspace.has_stored):
                raise
            # Any other exit code than 0 would invite a retry that doubles the events.
            tell(f"Recorded, but the result cannot be printed: {error.strerror}.")

    def write_output(self, text: str, file: str | None) -> None:
        """For `-o FILE`. A file or a pipe gets the exact text; a terminal gets it made harmless."""
        if file is None or file == "-":
            write(harmless(text) if sys.stdout.isatty() else text)
        else:
            with open(self.path(file), "wb") as output:
                output.write(text.encode())

    def usage_error(self, cause: str) -> BadInput:
        return BadInput(cause, f"See `{self.command} --help`.", code="usage")

    def fail(
        self, error: PassdownError | OSError, data: Mapping[str, object] = {}, text: str = ""
    ) -> int:
        """Reports a failure, with any `data` and `text` that go with it. Returns the exit code."""
        if isinstance(error, OSError):
            place = error.filename or os.curdir
            error = EnvironmentFailed(f"Cannot use {place}: {error.strerror or error}.")
        facts = {"error": str(error), "code": error.code, "cause": error.cause, "hint": error.hint}
        # A message may quote an argument or a file name that is not UTF-8, which JSON cannot hold.
        facts = {
            key: said.encode(errors="backslashreplace").decode() for key, said in facts.items()
        }
        self._report_failure({**facts, **data}, text)
        return error.exit_code

    def _report_failure(self, data: dict[str, object], text: str) -> None:
        with suppress(OSError):  # Standard output may be the very thing that failed.
            self.report(data, text)
        tell(str(data["error"]))


def json_text(data: object) -> str:
    return harmless(msgspec.json.encode(data).decode())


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


def track(items: Iterable[T], label: str, total: int | None, /) -> Iterable[T]:
    """Shows a progress bar for long work, on a terminal only."""
    if not sys.stderr.isatty() or (total is not None and total < _WORTH_A_BAR):
        return items
    from rich.console import Console
    from rich.progress import track as show

    return show(items, label, total, console=Console(stderr=True), transient=True)


def read_text() -> str:
    """All of standard input, as one text."""
    most = 2 * MAX_TEXT_BYTES  # The exact limit is the model's. This one only bounds the read.
    content = sys.stdin.buffer.read(most)
    if len(content) == most:
        cause = "The text is over the limit of 64 KB."
        raise BadInput(cause, "Put it in a file and name that.", code="too-large")
    return content.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")


def prompt(question: str, choices: Sequence[str] = (), default: str | None = None) -> str:
    import click

    kind = click.Choice(choices) if choices else None
    try:
        return str(click.prompt(question, default, type=kind, show_choices=False))
    except click.Abort:
        raise KeyboardInterrupt from None


def confirm(question: str) -> bool:
    import click

    try:
        return click.confirm(question, err=True)
    except click.Abort:
        raise KeyboardInterrupt from None
