"""The unattended loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from passdown.api.project.subject import Subject, results


class RunMethods(Subject):
    def run(
        self,
        agents: Sequence[str],
        *,
        goal: str | Path | None = None,
        max_sessions: int | None = None,
        initializer_prompt: str | Path | None = None,
        coding_prompt: str | Path | None = None,
        hang_timeout: float = 1800,
        session_timeout: float = 4 * 3600,
        backoff: float = 60,
        keep_changes: bool = False,
        take_over: bool = False,
        on_output: Callable[[bytes], None] | None = None,
        recheck: bool = False,
        held_out: str | None = None,
        max_tokens: int | None = None,
        keep_going: bool = False,
    ) -> results.RunResult:
        """Runs one fresh agent after another, until there is a reason to stop.

        `agents` and `held_out` are shell lines. The goal and the prompts are files, and times are
        in seconds.
        """
        from passdown.fleet.supervisor import RunOptions, run

        options = RunOptions(
            agents=list(agents),
            goal=goal,
            max_sessions=max_sessions,
            initializer_prompt=initializer_prompt,
            coding_prompt=coding_prompt,
            hang_timeout=hang_timeout,
            session_timeout=session_timeout,
            backoff=backoff,
            keep_changes=keep_changes,
            take_over=take_over,
            on_output=on_output or (lambda _: None),
            recheck=recheck,
            held_out=held_out,
            max_tokens=max_tokens,
            keep_going=keep_going,
        )
        return run(self._workspace, options)
