"""What `run` reports, and its text."""

from typing import Literal

from msgspec import Struct

from passdown.store.model.text import counted

Stop = Literal["done", "stuck", "ask", "no-progress", "max-sessions", "interrupted"]


class RunResult(Struct):
    stop: Stop
    reason: str
    sessions: int
    passing: int
    total: int


def run_text(result: RunResult) -> str:
    score = f"{result.passing} of {result.total} passing"
    return f"Stopped after {counted(result.sessions, 'session')}, {score}: {result.reason}"
