"""The installed packages that a check needs, and that no commit holds."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from passdown.api.workspace import Workspace
from passdown.store.git.code import Code

_FOLDERS = ("node_modules", ".venv", "venv", "vendor", ".bundle")


@contextmanager
def spare_packages(workspace: Workspace) -> Iterator[dict[str, Path]]:
    """Copies by their path from the root, so that no check can write to the user's own."""
    has_none = workspace.config.rerun_setup or not workspace.git.usable
    ignored = [] if has_none else Code(workspace.git, workspace.config).ignored()
    with TemporaryDirectory(prefix="passdown-blame-", ignore_cleanup_errors=True) as folder:
        copies = {path: Path(folder, path) for path in ignored if Path(path).name in _FOLDERS}
        for path, copy in copies.items():
            with suppress(OSError):  # The check will say what it lacks.
                shutil.copytree(workspace.home.root / path, copy, symlinks=True)
        yield copies
