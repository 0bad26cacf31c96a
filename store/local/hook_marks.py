"""What hooks remember between calls: small files under `local/hooks/`.

Every tool call sets one, so this module imports next to nothing.
"""

import os
import time

_KEPT_SECONDS = 30 * 24 * 3600


class Mark:
    """A short text, and the time at which it was set. Missing and empty are the same."""

    def __init__(self, local: str, folder: str, name: str) -> None:
        safe = "".join(c if c.isalnum() or c in "-." else "_" for c in name[:120])
        self._path = os.path.join(local, "hooks", folder, safe)

    def set(self, text: str = "") -> None:
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        with open(self._path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text)

    def get(self) -> str:
        try:
            with open(self._path, encoding="utf-8", errors="replace") as file:
                return file.read()
        except OSError:
            return ""

    def clear(self) -> None:
        if self.get():
            self.set()

    def time(self) -> float | None:
        try:
            return os.stat(self._path).st_mtime
        except OSError:
            return None


def fired(local: str, tool: str, moment: str) -> Mark:
    """Set whenever a tool reports that kind of moment."""
    return Mark(local, tool, moment)


def failure(local: str, tool: str) -> Mark:
    """The latest error that a hook kept from its tool."""
    return Mark(local, tool, "failure")


def of_chat(local: str, conversation: str | None, name: str) -> Mark:
    return Mark(local, "chats", f"{name}.{conversation}")


def forget_old_chats(local: str) -> None:
    folder = os.path.join(local, "hooks", "chats")
    try:
        for entry in os.scandir(folder):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.remove(entry.path)
    except FileNotFoundError:
        pass  # There are none, or another hook is at it.
