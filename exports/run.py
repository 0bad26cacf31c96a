"""What `run` reports, and its text."""

from typing import Literal

from msgspec import Struct

from passdown.store.model.text import counted, some

Stop = Literal["done", "stuck", "ask", "no-progress", "max-sessions", "max-tokens", "interrupted"]


class RunResult(Struct):
    stop: Stop
    reason: str
    sessions: int
    passing: int
    total: int
    unchecked: list[str] = []  # Passing features with no green check on the final code.
    claimed: list[str] = []  # Features that were marked as passing meanwhile, with no evidence.
    doubted: list[str] = []  # Passes with a doubt that no person has settled.
    tokens: int | None = None  # Counted only under `--max-tokens`.


def run_text(result: RunResult) -> str:
    score = f"{result.passing} of {result.total} passing"
    parts = [f"Stopped after {counted(result.sessions, 'session')}, {score}: {result.reason}"]
    if result.claimed:
        parts.append(f"Only claimed, with no evidence: {some(result.claimed, 3)}.")
    if result.doubted:
        parts.append(f"Passed with doubts: {some(result.doubted, 3)}; see `passdown audit`.")
    if number := len(result.unchecked):
        passes = "1 pass was" if number == 1 else f"{number} passes were"
        parts.append(f"{passes} not checked on the final code; see `passdown recheck`.")
    return " ".join(parts)
