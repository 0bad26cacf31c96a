"""A user's file on its way in: read, understood, and checked for secrets."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from passdown.exports.handoff_note import public
from passdown.model.config import Config
from passdown.model.errors import BadInput, Refused
from passdown.model.masking import find_secret
from passdown.plans.copies import WorkTree, read_file, walk
from passdown.plans.formats.format import NoTasks
from passdown.plans.formats.json_reader import FeatureFile, read_list, require_plan
from passdown.plans.formats.registry import Place, places_in
from passdown.plans.logs.reader import decode_prose
from passdown.store.workspace import Workspace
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


def admit(workspace: Workspace, source: Source, text: str) -> None:
    """Adopted text is stored whole, so the door warns of a secret or refuses, and masks nothing."""
    if known := require_no_new_secret(workspace, source, text):
        remedy = "git tracks it already, and the journal will too: revoke it if it is real."
        workspace.tell(f"{source.path}, line {known[0]}, seems to hold {known[1]}. {remedy}")


def require_no_new_secret(
    workspace: Workspace, source: Source, text: str
) -> tuple[int, str] | None:
    """Returns the first secret that git has already."""
    if not (known := find_secret(text)):
        return None
    tracked = set() if source.outside else set(_indexed_text(workspace, source.path).splitlines())
    # Lines that git has are blanked, not dropped, so that the others keep their numbers.
    rest = "\n".join("" if line.rstrip("\r") in tracked else line for line in text.split("\n"))
    if secret := find_secret(rest):
        raise Refused(
            f"{source.path}, line {secret[0]}, seems to hold {secret[1]}, so nothing was stored.",
            "Remove it and try again. If it is no secret, `git add` the file first.",
            code="secret-found",
        )
    return known


def _indexed_text(workspace: Workspace, path: str) -> str:
    return decode_prose(workspace.git.file_at("", path) or b"", path)[0]


def _last_readable(workspace: Workspace, path: str, config: Config) -> str | None:
    for commit in workspace.git.versions(path, _VERSIONS_TRIED):
        with suppress(BadInput):
            read_list(workspace.git.file_at(commit, path) or b"", path, config)
            return commit[:7]
    return None
