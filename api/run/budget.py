"""The tokens that a loop may spend."""

from time import monotonic

from passdown.api.run.stops import Reason
from passdown.api.vendors.meter import Meter
from passdown.api.workspace import Workspace

_READING_SECONDS = 20  # Between readings within a session: a transcript can be large.


class TokenBudget:
    def __init__(self, workspace: Workspace, limit: int | None) -> None:
        self._limit, self._tell = limit, workspace.tell
        self._meter = Meter(workspace.home.root) if limit else None
        self._read_at = monotonic()
        self._has_warned = False

    def spent(self) -> int | None:
        """None without a limit, since nothing is counted then."""
        self._read_at = monotonic()
        return self._meter.spent() if self._meter else None

    def reason_to_cut(self) -> str | None:
        is_due = monotonic() - self._read_at > _READING_SECONDS
        return "the loop's tokens ran out" if is_due and self.reason_to_stop(worked=False) else None

    def reason_to_stop(self, *, worked: bool) -> Reason | None:
        """`worked` says that an agent has been at work, so that some tokens should show."""
        if self._limit is None or (spent := self.spent()) is None:
            return None
        if worked and not spent and not self._has_warned:
            self._has_warned = True
            self._tell("No transcript shows this agent's tokens, so --max-tokens cannot stop it.")
        if spent < self._limit:
            return None
        return "max-tokens", f"{spent:,} tokens are spent, and --max-tokens is {self._limit:,}."
