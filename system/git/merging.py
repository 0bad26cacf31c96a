"""A merge that git has stopped: what it brings, what is left to resolve, and its commit.

git knows a merge only for the whole work tree. Paths count from the project's root all the same,
so those outside it begin with `../`.
"""

import os
import re
from collections.abc import Iterable

from passdown.model.errors import Refused
from passdown.model.text import some
from passdown.system.git.command import split_paths
from passdown.system.git.repository import Repository

_MARKER = "^(<{7,}|>{7,}) "


def incoming(git: Repository) -> set[str]:
    """The files that the stopped merge changes, or could not merge."""
    if not git.is_merging:
        return set()
    top = Repository(git.top or git.root)
    base = top.ask("merge-base", "HEAD", "MERGE_HEAD") or "HEAD"
    return {*_from_root(git, [*_differing(top, base, "MERGE_HEAD"), *top.unmerged()])}


def unresolved(git: Repository) -> list[str]:
    """The files that hold conflict markers, or that git could not merge and nobody has changed."""
    if not git.is_merging:
        return []
    top = Repository(git.top or git.root)
    untouched = [p for p in top.unmerged() if _content(top, p) in top.conflicting_versions(p)]
    return sorted({*_from_root(git, untouched), *with_markers(git)})


def with_markers(git: Repository, since: str | None = None) -> list[str]:
    """The files with markers of the stopped merge, or else of the latest one after a commit.

    A line that either side has is no marker: tests and manuals may show one.
    """
    if git.is_merging:
        sides = ["HEAD", "MERGE_HEAD"]
    else:
        latest = ("log", "-1", "--first-parent", "--merges", "--format=%P")
        sides = (git.ask(*latest, f"{since}..HEAD", "--") or "").split() if since else []
    if not sides:
        return []
    top = Repository(git.top or git.root)
    options = ("--no-textconv", "--find-renames", "--diff-filter=a", f"-G{_MARKER}")
    suspects = set.intersection(*({*_differing(top, *options, side)} for side in sides))
    found = [
        path
        for path in sorted(suspects)
        if _markers(_content(top, path)).difference(
            *(_markers(top.file_at(side, path) or b"") for side in sides)
        )
    ]
    return _from_root(git, found)


def settle(git: Repository, since: str | None = None) -> None:
    """Tells git that the files which it could not merge are resolved as they now stand."""
    if marked := with_markers(git, since):
        raise Refused(
            f"There are conflict markers in {some(marked)}.",
            "Resolve the conflict, and run this again.",
            code="conflict",
        )
    if git.is_merging:
        top = Repository(git.top or git.root)
        top.stage(top.unmerged())


def _differing(top: Repository, *arguments: str) -> list[str]:
    return split_paths(top.run("diff", "--name-only", "--no-renames", "-z", *arguments, "--"))


def _from_root(git: Repository, paths: Iterable[str]) -> list[str]:
    return [os.path.relpath(f"/{path}", f"/{git.prefix}") for path in paths]


def _content(top: Repository, path: str) -> bytes:
    file = top.root / path
    return file.read_bytes() if file.is_file() else b""


def _markers(content: bytes) -> set[bytes]:
    return {line for line in content.splitlines() if re.match(_MARKER.encode(), line)}
