"""The output of checks that are running, so that one that is cut off leaves what it had printed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct, json

from passdown.store.disk import replace_file
from passdown.store.home import Home


class Partial(Struct):
    command: str
    output_tail: str


@contextmanager
def kept(home: Home, session: str, command: str) -> Iterator[Callable[[str], None]]:
    """Yields a function that saves the tail so far. It stays unless the block runs to its end."""
    path = home.local / "checks" / f"{session}.json"
    saved = None

    def keep(tail: str) -> None:
        nonlocal saved
        if tail != saved:
            replace_file(path, json.encode(Partial(command, tail)), home.local, sync=False)
            saved = tail

    keep("")
    yield keep
    path.unlink(missing_ok=True)


def unfinished(home: Home, session: str) -> Partial | None:
    try:
        return json.decode((home.local / "checks" / f"{session}.json").read_bytes(), type=Partial)
    except (OSError, ValueError):
        return None
