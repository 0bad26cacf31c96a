"""Agent tools."""

from __future__ import annotations

from collections.abc import Sequence

from passdown.api.project.subject import Subject, results


class AgentsMethods(Subject):
    """Agent tools."""

    def install(self, tools: Sequence[str], *, mcp: bool = False) -> results.Installed:
        """Adds hooks and rules to the project's settings for these tools. Safe to repeat."""
        from passdown.agents.install import install

        return install(self._workspace, tools, mcp)

    def install_check(self, tools: Sequence[str] = ()) -> list[results.ToolCheck]:
        """Whether the hooks of these tools, or of all installed ones, are in place and fire."""
        from passdown.agents.install import check

        return check(self._workspace, tools)

    def uninstall(self, tools: Sequence[str] = (), *, all: bool = False) -> results.Uninstalled:
        """Takes out what `install` put in, for these tools or for every tool.

        `all` takes out the merge drivers too, and leaves the views as plain files.
        """
        from passdown.agents.install import uninstall, uninstall_all

        return uninstall_all(self._workspace) if all else uninstall(self._workspace, tools)

    def resume(self, source: str | None = None) -> results.Resumed:
        """The latest conversation in this folder, with a briefing. It needs no project.

        `source` picks one: a tool's name, a conversation's id, or a transcript's path.
        """
        from passdown.agents.resume import resume

        return resume(self._workspace, source)

    def conversations(self, source: str | None = None) -> list[results.Resumed]:
        """This folder's conversations, the latest first."""
        from passdown.agents.resume import conversations

        return conversations(self._workspace, source)

    def publish_left_over(self) -> bool:
        """Publishes, if a sandbox kept a command from doing so. Returns whether it did."""
        from passdown.sessions.end import publish_left_over

        return publish_left_over(self._workspace)

    def has_unnoted_work(self, session: str, *, since: str = "") -> bool:
        """Whether hooks saw the session work after its last note, and after the time `since`."""
        from passdown.sessions.end import has_unnoted_work

        return has_unnoted_work(self._workspace, session, since)
