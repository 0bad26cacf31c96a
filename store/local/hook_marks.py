"""What hooks remember between calls: small files under `local/hooks/`.

Every tool call sets one, so this module imports next to nothing.
"""

from passdown.store.local.slot import Slot, safe_name

_KEPT_SECONDS = 30 * 24 * 3600


def fired(local: str, tool: str, moment: str) -> Slot:
    """Touched whenever a tool reports that kind of moment."""
    return Slot(local, "hooks", tool, moment)


def failure(local: str, tool: str) -> Slot:
    """The latest error that a hook kept from its tool."""
    return Slot(local, "hooks", tool, "failure")


def of_chat(local: str, conversation: str | None, name: str) -> Slot:
    return Slot(local, "hooks", "chats", safe_name(f"{name}.{conversation}"))


def forget_old_chats(local: str) -> None:
    for folder in ("hooks/chats", "tasks"):
        Slot(local, folder).forget_older_than(_KEPT_SECONDS)
