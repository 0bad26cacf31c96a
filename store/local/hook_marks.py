"""What hooks remember between calls: small files under `local/hooks/`.

Every tool call sets one, so this module imports next to nothing.
"""

from passdown.store.local.slot import Slot

_KEPT_SECONDS = 30 * 24 * 3600


def fired(local: str, tool: str, moment: str) -> Slot:
    """Touched whenever a tool reports that kind of moment."""
    return Slot(local, "hooks", tool, moment)


def failure(local: str, tool: str) -> Slot:
    """The latest error that a hook kept from its tool."""
    return Slot(local, "hooks", tool, "failure")


def of_chat(local: str, conversation: str | None, name: str) -> Slot:
    safe = "".join(c if c.isalnum() or c in "-." else "_" for c in f"{name}.{conversation}"[:120])
    return Slot(local, "hooks", "chats", safe)


def forget_old_chats(local: str) -> None:
    chats = Slot(local, "hooks", "chats")
    for name in chats.names():
        if (mark := Slot(chats.path, name)).age() > _KEPT_SECONDS:
            mark.remove()
