"""Ends all that a program has started, even if that program is killed.

Each process inherits a tag in its environment, so a server is found after it has left its parent.
The keeper is a process of its own that waits on a pipe, which closes however the program ends.
"""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING

from passdown.system import process

if TYPE_CHECKING:
    import psutil

TAGS = "PASSDOWN_RUN"
_GRACE_SECONDS = 2
_KILL_ROUNDS = 5  # A process may start another between our look and our signal.

_pipes: list[IO[bytes]] = []  # To the keepers that are at work.


def new_tag() -> tuple[str, dict[str, str]]:
    """A tag, and the variable that adds it to those that a child inherits anyway."""
    tag = os.urandom(8).hex()
    return tag, {TAGS: f"{process.environment().get(TAGS, '')} {tag}".strip()}


@contextmanager
def keeping() -> Iterator[None]:
    """No command that is started with `process.environment()` outlives this block for long."""
    tag, variables = new_tag()
    # In a session of its own, it survives a signal to our whole process group.
    with subprocess.Popen(
        [sys.executable, "-m", __name__, tag],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    ) as keeper:
        assert keeper.stdin is not None
        before = process.added_variables
        process.added_variables = before | variables
        _pipes.append(keeper.stdin)
        try:
            yield
        finally:
            _pipes.remove(keeper.stdin)
            process.added_variables = before


@contextmanager
def keeping_session(leader: int) -> Iterator[None]:
    """Names a process session to the keeper. That finds a command which clears its variables."""
    _tell(f"+{leader}\n")
    try:
        yield
    finally:
        _tell(f"-{leader}\n")


def end_all(tag: str, sessions: Collection[int]) -> None:
    """Ends the processes with that tag or in those sessions, and their descendants."""
    family = _family(tag, sessions)
    _signal(family, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while any(map(_is_alive, family)) and time.monotonic() < deadline:
        time.sleep(0.02)
    for _ in range(_KILL_ROUNDS):
        if family:
            family = {*filter(_is_alive, family), *_family(tag, sessions)}
            _signal(family, signal.SIGKILL)


def _family(tag: str, sessions: Collection[int]) -> "set[psutil.Process]":
    """One pass over all processes, however many belong."""
    import psutil

    found = []
    children = defaultdict(list)
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):  # It is gone, or another user's.
            each = psutil.Process(pid)
            children[each.ppid()].append(each)
            if os.getsid(pid) in sessions or tag in each.environ().get(TAGS, ""):
                found.append(each)
    family = set()
    while found:
        member = found.pop()
        family.add(member)
        found += children.pop(member.pid, [])
    return set(filter(_is_alive, family))


def _is_alive(member: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.Error):
        return member.is_running() and member.status() != psutil.STATUS_ZOMBIE
    return False


def _signal(family: "set[psutil.Process]", number: int) -> None:
    import psutil

    for member in family:
        with suppress(psutil.Error):
            member.send_signal(number)


def _tell(line: str) -> None:
    for pipe in _pipes:
        with suppress(OSError, ValueError):  # The work goes on if somebody has ended the keeper.
            pipe.write(line.encode())


def _keep(tag: str) -> None:
    sessions: set[int] = set()
    for line in sys.stdin:
        if line.startswith("+"):
            sessions.add(int(line[1:]))
        else:
            sessions.discard(int(line[1:]))
    end_all(tag, sessions)


if __name__ == "__main__":
    _keep(sys.argv[1])
