"""Who is calling: a person, or an agent in some vendor's tool."""

import os
from collections.abc import Mapping

from msgspec import Struct

from passdown.store.model.event import Actor
from passdown.store.model.text import one_line

# Each tool's marker variable, and those with its conversation id and its process id. An agent
# that another launched inherits both sets; Claude Code is most often the outer one, so it is last.
TOOLS = {
    "codex": ("CODEX_THREAD_ID", "CODEX_THREAD_ID", ""),
    "gemini": ("GEMINI_CLI", "GEMINI_SESSION_ID", ""),
    "cursor": ("CURSOR_AGENT", "CURSOR_CONVERSATION_ID", ""),
    "copilot": ("COPILOT_CLI", "COPILOT_AGENT_SESSION_ID", ""),
    "opencode": ("OPENCODE", "OPENCODE_SESSION_ID", "OPENCODE_PID"),
    "claude": ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_PID"),
}


class Caller(Struct, frozen=True, kw_only=True):
    tool: str | None = None  # None for a person.
    conversation: str | None = None
    pid: int | None = None  # The tool's process. When it is gone, the session is cut off.
    model: str | None = None
    session: str | None = None  # A session that the caller names.
    user: str = "human"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> "Caller":
        def get(name: str) -> str | None:
            return (
                one_line(environment.get(name, ""), 200).encode(errors="replace").decode() or None
            )

        present = [tool for tool, (mark, chat, _) in TOOLS.items() if get(mark) or get(chat)]
        tool = get("PASSDOWN_AGENT") or next(iter(present), get("AI_AGENT"))
        _, conversation, pid = TOOLS.get(tool or "", ("", "", ""))
        process = get(pid) or ""
        return cls(
            tool=tool,
            conversation=get(conversation),
            pid=int(process) if process.isdecimal() and len(process) < 10 else None,
            model=get("PASSDOWN_MODEL"),
            session=get("PASSDOWN_SESSION"),
            user=get("PASSDOWN_USER") or get("USER") or get("USERNAME") or "human",
        )

    @property
    def actor(self) -> Actor:
        return Actor(self.tool or self.user, agent=self.tool is not None, model=self.model)
