"""The tag that opens a briefing, by which a conversation that began with one is traced back."""

import re


def tag(tool: str, conversation: str) -> str:
    return f"[passdown resume: {tool} {conversation}]"


def predecessor(prompt: str) -> tuple[str, str] | None:
    """The tool and the conversation that a prompt is the briefing of."""
    found = re.match(r"\s*\[passdown resume: (\w+) (\S+)\]", prompt)
    return (found[1], found[2]) if found else None
