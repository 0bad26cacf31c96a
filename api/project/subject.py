"""The base of the method groups that make up `Project`."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Self

from passdown.agents.caller import Caller
from passdown.model.errors import BadInput
from passdown.sessions.write_path import ProjectWorkspace
from passdown.store.workspace import Workspace
from passdown.system.progress import Track, untracked

if TYPE_CHECKING:
    from passdown.api import results as results
else:

    class _Results:
        """Stands for `api.results` in annotations, and loads it only if they are evaluated."""

        def __getattr__(self, name: str) -> object:
            return getattr(import_module("passdown.api.results"), name)

    results = _Results()


class Subject:
    """One subject's methods.

    Each method imports its use case when it is called, so that `note` never pays for `audit`.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] = ".",
        *,
        caller: Caller | None = None,
        tell: Callable[[str], None] | None = None,
        track: Track = untracked,
        must_exist: bool = True,
    ) -> Self:
        """The project that `path` is in. Nothing is read until a method needs it.

        `caller` is told from the environment by default. `tell` gets warnings and notices, which
        otherwise go to the `passdown` logger. `track` wraps long loops, to show their progress.
        A watchdog passes `must_exist=False`, so that a folder that has vanished is an alarm.
        """
        if must_exist and not Path(path).is_dir():
            raise BadInput(f"There is no folder {path}.", "Check the path.")
        return cls(
            ProjectWorkspace(Path(path), caller or Caller.from_environment(), tell or _log, track)
        )

    @property
    def root(self) -> Path:
        """The folder that holds `.passdown/`."""
        return self._workspace.home.root


def _log(message: str) -> None:
    import logging

    logging.getLogger("passdown").warning(message)
