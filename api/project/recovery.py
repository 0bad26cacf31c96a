"""Finding damage and repairing it."""

from __future__ import annotations

import os
from collections.abc import Callable

from passdown.api.project.subject import Subject, results


class RecoveryMethods(Subject):
    """Finding damage and repairing it."""

    def verify(self) -> results.Verified:
        """Checks hashes, links, the database and the views, and repairs nothing."""
        from passdown.sessions.verify import verify

        return verify(self._workspace)

    def rebuild(self, *, restore: str | None = None) -> results.Rebuilt:
        """Repairs the database, the journal files and the views from whatever survives.

        `restore` names a session, or a single event, that is no longer visible and is to return.
        """
        from passdown.sessions.rebuild import rebuild

        return rebuild(self._workspace, restore)

    def redact(
        self,
        text: str,
        *,
        why: str,
        dry_run: bool = False,
        confirm: Callable[[results.Redacted], bool] | None = None,
    ) -> results.Redacted:
        """Takes a text out of all that passdown holds, for good. For a person only.

        `confirm` is shown the matches first, and may call it off.
        """
        from passdown.sessions.redact import redact

        return redact(self._workspace, text, why, dry_run, confirm)

    def rebuild_at(self, point: str, out: str | os.PathLike[str]) -> results.Rebuilt:
        """Writes the views as they were at an earlier point into a folder of their own."""
        from passdown.sessions.rebuild import rebuild_at

        return rebuild_at(self._workspace, point, out)
