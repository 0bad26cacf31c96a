"""Many workers: the hub, partial results and the watchdog."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from passdown.api.project.subject import Subject, results


class TeamMethods(Subject):
    """Many workers: the hub, partial results and the watchdog."""

    def status_all(self) -> results.TeamStatus:
        """The status, with every worker and the features that wait for a merge."""
        from passdown.sessions.workers import status_all

        return status_all(self._workspace)

    def heartbeat(self) -> results.Beat:
        """Says that the caller's session is alive, which renews its lease."""
        from passdown.sessions.workers import heartbeat

        return heartbeat(self._workspace)

    def sync(self) -> results.Synced:
        """Sends the hub whatever it lacks of this clone's events."""
        from passdown.team.sync import sync

        return sync(self._workspace)

    def result_put(
        self, batch: str, key: str, value: str = "", *, total: int | None = None
    ) -> results.Result:
        """Stores one item's result. `total` is the batch's size, by which it is known to close."""
        from passdown.team.results import put

        return put(self._workspace, batch, key, value, total)

    def result_pending(self, batch: str, keys: Iterable[str]) -> list[str]:
        """Those of the keys that no work tree has a result for, each once and in their order."""
        from passdown.team.results import pending

        return pending(self._workspace, batch, keys)

    def result_list(self, batch: str) -> list[results.Result]:
        """The latest result for each key of a batch, from every work tree."""
        from passdown.team.results import results

        return results(self._workspace, batch)

    def run_batch(
        self, batch: str, keys: Iterable[str], work: Callable[[str], str | None]
    ) -> dict[str, str]:
        """Calls `work` for each pending key and stores what it returns, one result at a time.

        Returns the value of every key, those of earlier runs included.
        """
        from passdown.team.results import run_batch

        return run_batch(self._workspace, batch, keys, work)

    def watchdog(
        self,
        *,
        interval: float | None = None,
        exec: str | None = None,
        hub: str | None = None,
        inbox: bool = False,
    ) -> results.Watch:
        """One pass of the alarm. The shell line `exec` gets each alert as JSON on stdin.

        With `inbox`, it also tells of what newly waits for a person.
        """
        from passdown.team.watchdog import watchdog

        return watchdog(self._workspace, interval, exec, hub, inbox)

    def dismiss(self, session: str, *, hub: str | None = None) -> str:
        """Gives up a session or a loop that is gone for good, and returns its full id."""
        from passdown.team.watchdog import dismiss

        return dismiss(self._workspace, session, hub)
