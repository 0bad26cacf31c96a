"""Runs a check as it was defined before, against the new code, in a temporary checkout."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from passdown.evidence.runners.registry import Tally
from passdown.evidence.work import FeatureWork
from passdown.model.errors import PassdownError
from passdown.store.workspace import Workspace
from passdown.system import process
from passdown.system.git.scratch import temporary_checkout
from passdown.system.places import FOLDER

# Ignored files are copied, since a link would let the check write to the user's own.
_MOST_IGNORED_BYTES = 2**30
_CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", FOLDER)


def holds_as_before(
    workspace: Workspace,
    work: FeatureWork,
    line: str,
    folder: Path,
    timeout: float,
    variables: dict[str, str],
) -> bool | None:
    """None where the copy cannot run the check at all."""
    root = workspace.home.root
    head = workspace.git.head()
    if head is None:
        return None
    workspace.tell("The check's own files have changed, so it also runs as it was before.")

    hide = workspace.secrets().mask

    def succeeds(definition: dict[str, bytes | None]) -> bool:
        with temporary_checkout(workspace.git, head) as copy:
            _overlay(work, root, copy)
            for path, content in definition.items():
                _put(copy, path, content)
            here = re.sub(re.escape(str(root)) + r"(?![\w.-])", lambda _: str(copy), line)
            tally = Tally()
            there = copy / folder.relative_to(root)
            outcome = process.run(here, there, timeout, tally.feed, variables=variables, hide=hide)
            process.end_group(outcome.group)
        tests = tally.result()
        return outcome.exit == 0 and not (tests and tests.objection)

    try:
        # A red run accuses nobody unless the same copy is green with the new definition.
        if succeeds(work.definition()):
            return True
        if succeeds({}):
            return False
        workspace.tell("The check does not run in a copy of the checkout, so the diff must decide.")
        return None
    except (PassdownError, OSError) as error:
        workspace.tell(f"That could not be done: {error}")
        return None


def _overlay(work: FeatureWork, root: Path, copy: Path) -> None:
    """Makes a checkout of HEAD look like the user's."""
    for path in [*work.code.uncommitted, *work.code.overlooked]:
        if (root / path).is_symlink() or not (root / path).is_dir():
            _put(copy, path, None)
            if (root / path).is_symlink() or (root / path).exists():
                shutil.copy2(root / path, copy / path, follow_symlinks=False)
    left = _MOST_IGNORED_BYTES
    ignored = [root / path for path in work.code.ignored() if Path(path).name not in _CACHES]
    for size, source in sorted((_size(source), source) for source in ignored):
        left -= size
        if left < 0:
            break
        target = copy / source.relative_to(root)
        target.parent.mkdir(parents=True, exist_ok=True)
        with suppress(shutil.Error):  # Sockets and the like.
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
            elif source.is_file() or source.is_symlink():
                shutil.copy2(source, target, follow_symlinks=False)


def _size(path: Path) -> int:
    inside = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sum(os.lstat(file).st_size for file in (str(path), *inside))


def _put(copy: Path, path: str, content: bytes | None) -> None:
    file = copy / path
    if not file.parent.resolve().is_relative_to(copy):  # A link could lead to the user's files.
        raise OSError(f"{path} lies behind a link.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    if content is not None:
        file.write_bytes(content)
        file.chmod(0o755)
