"""The one way to keep a small thing between commands: a file that is replaced whole.

Its modification time says when it was last written or touched. A file that is missing or damaged
reads as empty, since all of this can be done without. Tool-call hooks use this module.
"""

import json
import os
import time

TYPE_CHECKING = False  # Importing `typing` for this name would double a hook's cost.
if TYPE_CHECKING:
    from typing import Any, TypeVar

    T = TypeVar("T")


class Slot:
    _mode = 0o666

    def __init__(self, folder: "str | os.PathLike[str]", *names: str) -> None:
        self.path = os.path.join(folder, *names)

    def names(self) -> list[str]:
        """The slots inside, if this one is a folder."""
        return sorted(os.listdir(self.path)) if os.path.isdir(self.path) else []

    def forget_older_than(self, seconds: float) -> None:
        for name in self.names():
            if (slot := Slot(self.path, name)).age() > seconds:
                slot.remove()

    def text(self) -> str:
        try:
            with open(self.path, encoding="utf-8", errors="replace") as file:
                return file.read()
        except OSError:
            return ""

    def fields(self) -> "dict[str, Any]":
        """A JSON object, for those who cannot wait for msgspec."""
        try:
            return dict(json.loads(self.text()))
        except (ValueError, TypeError):
            return {}

    def load(self, kind: "type[T]") -> "T | None":
        import msgspec

        try:
            return msgspec.json.decode(self.text(), type=kind)
        except msgspec.DecodeError:
            return None

    def write(self, content: str | bytes, *, make_folder: bool = True) -> None:
        if make_folder:
            os.makedirs(os.path.dirname(self.path), exist_ok=True)
        draft = f"{self.path}.{os.urandom(4).hex()}.draft"
        with open(draft, "wb", opener=lambda path, how: os.open(path, how, self._mode)) as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
        os.replace(draft, self.path)

    def touch(self, at: float | None = None) -> bool:
        """Whether it was there to touch."""
        try:
            os.utime(self.path, None if at is None else (at, at))
        except FileNotFoundError:
            return False
        return True

    def touched_at(self) -> float | None:
        try:
            return os.stat(self.path).st_mtime
        except OSError:
            return None

    def age(self) -> float:
        """Seconds since it was touched. Infinite if it is not there."""
        at = self.touched_at()
        return float("inf") if at is None else max(0.0, time.time() - at)

    def remove(self) -> None:
        try:
            os.remove(self.path)
        except FileNotFoundError:
            return  # Another command was at it.


class PrivateSlot(Slot):
    """Only its owner can read it."""

    _mode = 0o600


def safe_name(name: str) -> str:
    """A file's name, from one that a tool gave."""
    return "".join(c if c.isalnum() or c in "-." else "_" for c in name[:120])
