"""Whether a check runs on this checkout's code, or on another's."""

import os
from pathlib import Path

from passdown.api.workspace import Workspace
from passdown.store.model.rules.shell import elsewhere


def other_checkout(workspace: Workspace, command: str, folder: Path) -> str | None:
    """A path outside this checkout, if the line, started in `folder`, checks the code there."""
    root, plan_file = workspace.home.root, workspace.config.features
    # The project may be one folder of a larger repository, whose root is no other checkout.
    top = next((each for each in (root, *root.parents) if _has(each, ".git")), root)

    def is_copy(path: str) -> bool:
        for each in (Path(path), *Path(path).parents):
            if each in (root, top):
                break
            is_project, is_checkout = _has(each, ".passdown"), _has(each, ".git")
            if is_checkout and (is_project or _has(each, plan_file)):
                return True
            if is_project and not each.is_relative_to(top) and not root.is_relative_to(each):
                return True
        return False

    return elsewhere(command, str(top), str(folder), is_copy, _resolve)


def _has(folder: Path, name: str) -> bool:
    return os.path.exists(folder / name)


def _resolve(path: str) -> str:
    path = os.path.expanduser(os.path.expandvars(path))
    return path if "$" in path or "\0" in path else os.path.realpath(path)
