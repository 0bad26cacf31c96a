"""Finds the chat that a subagent works for, in tools that give it an id of its own.

Cursor names no parent in a subagent's events, and in Copilot and OpenCode its shell has an id that
no hook reports. But only a user's chat starts or is prompted under its own id. Any other id that
appears during a chat's turn is that of its subagent. Tool-call hooks use this module.
"""

from passdown.agents.vendors.vendor import Moment
from passdown.store.local.activity import of_chat


def follow(local: str, moment: Moment) -> None:
    """Notes whose turn it is, and puts a subagent's moment into the chat that it works for."""
    chat = moment.conversation
    if not chat:
        return
    turn, parent = of_chat(local, moment.tool, "turn"), of_chat(local, chat, "parent")
    if moment.kind in ("start", "prompt"):
        parent.write(chat)
    moment.conversation = users_chat(local, moment.tool, chat) or chat
    if moment.conversation != chat:
        moment.is_subagent, moment.model = True, None
        parent.write(moment.conversation)  # It may outlast the turn.
    elif moment.kind == "prompt":
        turn.write(chat)
    elif moment.kind in ("stop", "cut") and turn.text() == chat:
        turn.remove()


def users_chat(local: str, tool: str | None, conversation: str | None) -> str | None:
    """The chat itself or, for a subagent, the one that started it."""
    if not conversation:
        return None
    known = of_chat(local, conversation, "parent").text()
    return known or of_chat(local, tool, "turn").text() or conversation
