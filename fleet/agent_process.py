"""An agent's process under `run`: started with a prompt, watched, and ended with all it began."""

import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread

import psutil
from msgspec import Struct

from passdown.agents.limits import Setback, setback
from passdown.model.errors import BadInput, PassdownError
from passdown.store.local.presence import OVERLOAD, USAGE_LIMIT, Presence, is_running
from passdown.store.workspace import Workspace
from passdown.system.git.code import Code
from passdown.system.process import environment, kill_tree, wrapped

PLACEHOLDER = "{prompt}"
_PROMPT = "PASSDOWN_PROMPT"
_TAG = "PASSDOWN_RUN"  # Inherited, so it still marks a server that has left its parent.
_INNER_SHELL = re.compile(r"sh +-\w*c +$")  # What follows is read as code once more.
_TAIL_BYTES = 4096
_GRACE_SECONDS = 2

_TICK_SECONDS = 1.0
_LIMIT_GRACE_SECONDS = 60  # Some tools retry a limit for ever; a short one may pass.
_LAST_LINES = 5


class Timeouts(Struct, frozen=True):
    idle_seconds: float
    total_seconds: float


class Child:
    """A running agent. A thread echoes its output, and keeps the end of that."""

    def __init__(self, process: "subprocess.Popen[bytes]", echo: Callable[[bytes], None]) -> None:
        self.process = process
        self.bytes_written = 0
        self._tail = b""
        self._echo = echo
        self.reader = Thread(target=self._read, daemon=True)
        self.reader.start()

    @property
    def tail(self) -> str:
        return self._tail.decode(errors="replace").strip()

    def exits_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode is not None

    def _read(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as pipe:
            while chunk := pipe.read(65536):
                self.bytes_written += len(chunk)
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
                with suppress(OSError):  # The agent works on when nobody reads our output.
                    self._echo(chunk)


@contextmanager
def started(
    command: str,
    prompt: str,
    folder: Path,
    variables: dict[str, str],
    echo: Callable[[bytes], None],
    wrapper: str = "",
) -> Iterator[Child]:
    """Runs a shell line. However the block is left, none of its processes survives."""
    tag = os.urandom(8).hex()
    variables = {**variables, _TAG: tag}
    with TemporaryFile() as stdin:  # Unlike a pipe, a file waits for no reader.
        if PLACEHOLDER in command:
            variables[_PROMPT] = prompt
        else:
            stdin.write(prompt.encode())
            stdin.seek(0)
        process = subprocess.Popen(
            wrapped(_with_prompt(command), wrapper),
            shell=True,
            cwd=folder,
            env=environment() | variables,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    child = Child(process, echo)
    try:
        yield child
    finally:
        with on_stop_signals(signal.SIG_IGN):  # A second Ctrl-C must not leave processes behind.
            _end_all(process, tag)
        child.reader.join(_GRACE_SECONDS)


def words_of(command: str) -> list[str]:
    """A shell line's words, without the variables that it sets."""
    try:
        words = [word for word in shlex.split(command) if not re.match(r"\w+=", word)]
    except ValueError as error:
        raise BadInput(f"An --agent cannot be read: {error}.", "Mend its quotes.") from None
    if not words:
        raise BadInput("An --agent is empty.", "Give the command that starts the agent.")
    return words


@contextmanager
def on_stop_signals(handler: "signal._HANDLER") -> Iterator[None]:
    """Sets what the signals that ask us to stop do. Only the main thread may."""
    previous = {}
    with suppress(ValueError):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # A signal that is ignored, as under nohup, stays so.
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
                previous[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)


def watch(
    workspace: Workspace,
    session: str,
    child: Child,
    timeouts: Timeouts,
    tick: Callable[[], str | None],
) -> str:
    """Waits for the agent, and says how it left: the reason for a cut, if its session is open.

    `tick` may give a reason to end it.
    """
    began = last_progress = last_unlimited = time.monotonic()
    signs = _signs_of_life(workspace, session, child)
    code = fingerprint(workspace)
    while not child.exits_within(min(_TICK_SECONDS, timeouts.idle_seconds / 4)):
        if reason := tick():
            return reason
        now = time.monotonic()
        presence = presence_of(workspace, session)
        if signs != _signs_of_life(workspace, session, child):
            last_progress = now
        elif now - last_progress > timeouts.idle_seconds:
            # An agent without hooks may edit in silence. Looking costs too much to do each tick.
            code_now = fingerprint(workspace)
            if code_now == code:
                return f"its agent made no progress for {timeouts.idle_seconds:g} s"
            code = code_now
            last_progress = now
        if last_progress == now and presence and not presence.cut:
            presence.beat()
        signs = _signs_of_life(workspace, session, child)  # Our own beat is no sign of its life.
        if not (presence and presence.cut == USAGE_LIMIT):
            last_unlimited = now
        if now - last_unlimited > min(_LIMIT_GRACE_SECONDS, timeouts.idle_seconds):
            return USAGE_LIMIT
        if now - began > timeouts.total_seconds:
            return f"its agent ran for over {timeouts.total_seconds:g} s"
    status = child.process.returncode
    if status == 0:
        return "its agent exited without ending it"
    if status < 0:  # A signal ended it. Shells report that as 128 plus the signal's number.
        status = 128 - status
    return f"its agent exited with status {status}"


def setback_of(child: Child, presence: Presence | None, worked: bool) -> Setback | None:
    """The limit or the overload that stopped the agent, by its last words or by its hooks."""
    last_words = [line for line in child.tail.splitlines() if line.strip()][-_LAST_LINES:]
    said = setback("\n".join(last_words), datetime.now().astimezone())
    if presence and presence.cut in (USAGE_LIMIT, OVERLOAD):
        return said or Setback("limit" if presence.cut == USAGE_LIMIT else "overload", "", None)
    # An agent that worked and exited well may merely be telling of the rate limit it built.
    return said if child.process.returncode != 0 or not worked else None


def cut_reason(setback: Setback) -> str:
    """Why the session was cut off, for the next one's briefing."""
    cause = USAGE_LIMIT if setback.kind == "limit" else OVERLOAD
    return f"{cause}, until {local_time(setback.resets_at)}" if setback.resets_at else cause


def local_time(at: datetime) -> str:
    return f"{at.astimezone():%a %Y-%m-%d %H:%M %Z}"


def presence_of(workspace: Workspace, session: str) -> Presence | None:
    return next((p for p in Presence.all(workspace.local) if p.session == session), None)


def fingerprint(workspace: Workspace) -> str | None:
    with suppress(PassdownError, OSError):  # The agent may be in the middle of anything.
        return Code(workspace.git, workspace.config).fingerprint
    return None


def _with_prompt(command: str) -> str:
    """The prompt holds stored text, so it reaches the shell as a variable and never as code."""

    def replace(match: re.Match[str]) -> str:
        if PLACEHOLDER in match[0] and _INNER_SHELL.search(command, 0, match.start()):
            return shlex.quote(_with_prompt(shlex.split(match[0])[0]))
        # The variable must end up in double quotes, whichever quotes the placeholder stands in.
        around = {"'": "'\"{}\"'", '"': "{}"}.get(match[0][0], '"{}"')
        return match[0].replace(PLACEHOLDER, around.format(f"${{{_PROMPT}}}"))

    return re.sub(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|\{prompt\}""", replace, command)


def _end_all(process: "subprocess.Popen[bytes]", tag: str) -> None:
    """Agents give their commands process groups of their own, which ending the agent's misses."""
    family = _family(process.pid, tag)
    _signal(family, signal.SIGTERM)
    kill_tree(process)
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(is_running(member.pid) for member in family) and time.monotonic() < deadline:
        time.sleep(0.05)
    _signal(family | _family(None, tag), signal.SIGKILL)


def _signal(family: set[psutil.Process], number: int) -> None:
    for member in family:
        with suppress(psutil.Error):
            member.send_signal(number)


def _family(root: int | None, tag: str) -> set[psutil.Process]:
    """`root` and the processes that carry the tag, with their descendants."""
    family: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid == root or process.environ().get(_TAG) == tag:
                family.update([process, *process.children(recursive=True)])
    return family


def _signs_of_life(workspace: Workspace, session: str, child: Child) -> list[int]:
    """Changes when the agent prints, calls a tool, records something or runs a check."""
    local = workspace.home.local
    files = [local / "activity.jsonl", workspace.home.pending, local / f"sessions/{session}.json"]
    return [child.bytes_written, *map(_changed_at, files)]


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
