"""The output of checks that are running, so that one that is cut off leaves what it had printed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct, json

from passdown.system.home import Home
from passdown.system.slot import Slot


class Partial(Struct):
    command: str
    output_tail: str


@contextmanager
def kept(home: Home, session: str, command: str) -> Iterator[Callable[[str], None]]:
    """Yields a function that saves the tail so far. It stays unless the block runs to its end."""
    slot = Slot(home.local, "checks", f"{session}.json")
    saved = None

    def keep(tail: str) -> None:
        nonlocal saved
        if tail != saved:
            slot.write(json.encode(Partial(command, tail)))
            saved = tail

    keep("")
    yield keep
    slot.remove()


def unfinished(home: Home, session: str) -> Partial | None:
    return Slot(home.local, "checks", f"{session}.json").load(Partial)
