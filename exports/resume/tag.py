"""The tags around a briefing, by which a conversation that was given one is traced back."""

import re

END = "[end of briefing]"
_BRIEFING = rf"(?s)\[passdown resume: (\w+) (\S+)\].*?(?:\n{re.escape(END)}|\Z)"


def tag(tool: str, conversation: str) -> str:
    return f"[passdown resume: {tool} {conversation}]"


def predecessor(text: str) -> tuple[str, str] | None:
    """The tool and the conversation whose briefing a text holds."""
    found = re.search(_BRIEFING, text)
    return (found[1], found[2]) if found else None


def own_words(prompt: str) -> str:
    """What the user wrote around a briefing."""
    return re.sub(_BRIEFING, "", prompt).strip()
