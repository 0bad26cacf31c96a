"""A user's file on its way in: read, understood, and checked for secrets."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from passdown.exports.handoff_note import public
from passdown.model.config import Config
from passdown.model.errors import BadInput
from passdown.plans.copies import WorkTree, read_file, walk
from passdown.plans.formats.format import NoTasks
from passdown.plans.formats.json_reader import FeatureFile, read_list, require_plan
from passdown.plans.formats.registry import Place, places_in
from passdown.plans.logs.reader import decode_prose
from passdown.store.workspace import Transaction, Workspace
from passdown.system.charsets import position

_VERSIONS_TRIED = 50


class Source(NamedTuple):
    path: str  # From the project's root; for a file outside it, the bare name.
    content: bytes
    outside: bool = False


def given(workspace: Workspace, name: str | os.PathLike[str]) -> Source:
    """A file that the user named."""
    file = Path(os.path.abspath(workspace.folder / name))
    if not file.is_file():
        cause = f"{name} is a folder." if file.is_dir() else f"There is no file {name}."
        raise BadInput(cause, "Check the path.")
    real, root = file.resolve(), workspace.home.root
    inside = real.is_relative_to(root)
    path = real.relative_to(root).as_posix() if inside else file.name
    if not path.isprintable():
        raise BadInput(f"The name {path!r} is not plain text.", "Rename the file.")
    return Source(path, public(read_file(real, path)), outside=not inside)


def places(workspace: Workspace, name: str | os.PathLike[str]) -> list[Place]:
    """The plans in a file or a folder of the project that the user named."""
    real, root = (workspace.folder / name).resolve(), workspace.home.root
    if real.exists() and not real.is_relative_to(root):
        raise BadInput(f"{name} is outside the project.", "Copy it in, and name the copy.")
    if real.is_dir():
        path = real.relative_to(root).as_posix()
        paths = walk(root, "" if path == "." else f"{path}/", 3)
    else:
        paths = [path := given(workspace, name).path]
    if not (plans := places_in(path, WorkTree(workspace, filter(str.isprintable, paths)))):
        raise NoTasks(f"{name} is a folder with no plan in it.", "Name the plan's file.")
    return plans


def found(workspace: Workspace, path: str) -> Source | None:
    """A file of the project, if it is there."""
    file = workspace.home.inside(path)
    return Source(path, public(read_file(file, path))) if file.is_file() else None


def as_list(workspace: Workspace, source: Source, config: Config) -> FeatureFile:
    """Refuses an unreadable list, and offers the last readable version that git has."""
    try:
        return require_plan(read_list(source.content, source.path, config))
    except BadInput as error:
        if source.outside or not (commit := _last_readable(workspace, source.path, config)):
            raise
        restore = f"git restore --source {commit} -- {shlex.quote(source.path)}"
        offer = f"Or go back to the last readable version in git: `{restore}`."
        raise BadInput(error.cause, f"{error.hint} {offer}") from None


def as_prose(source: Source) -> tuple[str, str]:
    """The text and its encoding."""
    text, encoding = decode_prose(source.content, source.path)
    # A stray NUL is what a shell on Windows leaves when it appends. A flood of them is no text.
    if text.count("\0") * 4 > len(text) or ("\0" in text and encoding == "Windows-1252"):
        where = position(text, text.index("\0"))
        raise BadInput(
            f"{source.path}, {where}: this is binary data, not text.", "Name a text file."
        )
    return text, encoding


def admit(tx: Transaction, source: Source, text: str) -> None:
    """Refuses a file that cannot be stored whole. It warns of a secret that git has already."""
    if not source.outside:
        tx.door.require_not_private([source.path])
    if known := tx.door.admit(source.path, text):
        remedy = "git tracks it already, and the journal will too: revoke it if it is real."
        tx.workspace.tell(f"{source.path}, line {known[0]}, seems to hold {known[1]}. {remedy}")


def _last_readable(workspace: Workspace, path: str, config: Config) -> str | None:
    for commit in workspace.git.versions(path, _VERSIONS_TRIED):
        with suppress(BadInput):
            read_list(workspace.git.file_at(commit, path) or b"", path, config)
            return commit[:7]
    return None
