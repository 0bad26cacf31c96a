"""Agent tools, and the unattended loop."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from passdown.api.project.subject import Subject

if TYPE_CHECKING:
    from passdown.exports.agents.reports import Installed, RunResult, ToolCheck, Uninstalled


class Agents(Subject):
    """Agent tools, and the unattended loop."""

    def install(self, tools: Sequence[str], *, mcp: bool = False) -> Installed:
        """Adds hooks and rules to the project's settings for these tools. Safe to repeat."""
        from passdown.api.agents.installation import install

        return install(self._workspace, tools, mcp)

    def install_check(self, tools: Sequence[str] = ()) -> list[ToolCheck]:
        """Whether the hooks of these tools, or of all installed ones, are in place and fire."""
        from passdown.api.agents.installation import check

        return check(self._workspace, tools)

    def uninstall(self, tools: Sequence[str] = ()) -> Uninstalled:
        """Takes out what `install` put in, for these tools or for all."""
        from passdown.api.agents.installation import uninstall

        return uninstall(self._workspace, tools)

    def publish_left_over(self) -> bool:
        """Publishes, if a sandbox kept a command from doing so. Returns whether it did."""
        from passdown.api.agents.turn_end import publish_left_over

        return publish_left_over(self._workspace)

    def has_unnoted_work(self, session: str, *, since: str = "") -> bool:
        """Whether hooks saw the session work after its last note, and after the time `since`."""
        from passdown.api.agents.turn_end import has_unnoted_work

        return has_unnoted_work(self._workspace, session, since)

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
    ) -> RunResult:
        """Runs one fresh agent after another, until there is a reason to stop.

        `agents` are shell lines. The goal and the prompts are files, and times are in seconds.
        """
        from passdown.api.run.supervisor import Options, run

        options = Options(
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
        )
        return run(self._workspace, options)
