"""Events on their way to the hub, kept where `git worktree remove` cannot take them.

Linked work trees append to one file for each project, in the main work tree. Each line is an
event's id, a space and its bytes, as in the copy of the pending events.
"""

from collections.abc import Iterable
from pathlib import Path

from passdown.store.disk import locked, read_if_there, replace_file
from passdown.store.hub.clone import Clone
from passdown.store.journal import pending_copy
from passdown.store.model.codec import NotAnEvent, decode, event_id
from passdown.store.model.event import Event

_SUFFIX = ".spool"


class Spool:
    def __init__(self, clone: Clone, project: str) -> None:
        self._clone = clone
        self._path = Path(clone.shared, project + _SUFFIX)
        self._lock = Path(clone.shared, "spool.lock")
        self._read = b""

    @staticmethod
    def projects(clone: Clone) -> list[str]:
        return [path.stem for path in Path(clone.shared).glob(f"*{_SUFFIX}")]

    def append(self, events: Iterable[Event]) -> None:
        self._clone.make_shared()
        with locked(self._lock), open(self._path, "ab") as file:
            # The line end comes first, so that a line torn by a kill spoils no other.
            file.write(b"\n" + pending_copy.content_of(events))

    def read(self) -> list[Event]:
        """A line that was torn was never acknowledged, and is passed over."""
        content = read_if_there(self._path) or b""
        self._read = content[: content.rfind(b"\n") + 1]
        pairs = (line.partition(b" ")[::2] for line in self._read.split(b"\n"))
        return list(sound((name.decode("latin-1"), line) for name, line in pairs))

    def drop_what_was_read(self) -> None:
        if not self._read:
            return
        with locked(self._lock):
            content = read_if_there(self._path) or b""
            if content == self._read:
                self._path.unlink()
            elif content.startswith(self._read):  # Else another has dropped it already.
                replace_file(self._path, content[len(self._read) :], self._path.parent, sync=False)


def sound(rows: Iterable[tuple[str, bytes]]) -> Iterable[Event]:
    """The events among these ids and lines that are what their ids say."""
    for name, line in rows:
        if isinstance(line, bytes) and event_id(line) == name:
            try:
                yield decode(line)
            except NotAnEvent:
                continue
