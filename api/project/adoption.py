"""Taking in files that others wrote."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Self

from passdown.agents.caller import Caller
from passdown.api.project.subject import Subject, results

File = str | os.PathLike[str]


class AdoptionMethods(Subject):
    """Taking in files that others wrote. A relative path starts from the folder that was opened."""

    @classmethod
    def init(
        cls,
        path: File = ".",
        features: File | None = None,
        progress: File | None = None,
        base_check: str | None = None,
        commit: bool = True,
        *,
        here: bool = False,
        local: bool = False,
        trunk: str | None = None,
        caller: Caller | None = None,
        tell: Callable[[str], None] | None = None,
    ) -> Self:
        """Sets passdown up, as `set_up` does, and opens the project."""
        project = cls.open(path, caller=caller, tell=tell)
        project.set_up(features, progress, base_check, commit, here=here, local=local, trunk=trunk)
        return project

    def set_up(
        self,
        features: File | None = None,
        progress: File | None = None,
        base_check: str | None = None,
        commit: bool = True,
        *,
        here: bool = False,
        local: bool = False,
        trunk: str | None = None,
    ) -> results.Initialized:
        """Adopts the plan and log that it finds or is given. Safe to repeat.

        `here` makes the opened folder a project of its own. `local` keeps all of it from git.
        `trunk` names the branch that pull requests are merged into.
        """
        from passdown.plans.init import initialize

        return initialize(
            self._workspace,
            features,
            progress,
            base_check,
            commit,
            here=here,
            local=local,
            trunk=trunk,
        )

    def import_files(self, *files: File) -> results.Imported:
        """Adopts lists, logs, handoff notes and event files; with none, hand edits of the views."""
        from passdown.plans.imports import import_files

        return import_files(self._workspace, files)
