"""Finding damage and repairing it."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from passdown.api.project.subject import Subject

if TYPE_CHECKING:
    from passdown.api.recovery.rebuild import Rebuilt
    from passdown.api.recovery.verify import Verified


class Recovery(Subject):
    """Finding damage and repairing it."""

    def verify(self) -> Verified:
        """Checks hashes, links, the database and the views, and repairs nothing."""
        from passdown.api.recovery.verify import verify

        return verify(self._workspace)

    def rebuild(self, *, restore: str | None = None) -> Rebuilt:
        """Repairs the database, the journal files and the views from whatever survives.

        `restore` names a session, or a single event, that left the view and is to come back.
        """
        from passdown.api.recovery.rebuild import rebuild

        return rebuild(self._workspace, restore)

    def rebuild_at(self, point: str, out: str | os.PathLike[str]) -> Rebuilt:
        """Writes the views as they were at an earlier point into a folder of their own."""
        from passdown.api.recovery.rebuild import rebuild_at

        return rebuild_at(self._workspace, point, out)
