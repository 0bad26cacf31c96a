"""The copies of passdown's files that git holds. Without git there are none."""

import os
import re
from collections.abc import Container, Iterable
from contextlib import suppress

from msgspec import Struct

from passdown.model.event import Event
from passdown.store import files
from passdown.system.git.command import GitFailed
from passdown.system.git.objects import Objects
from passdown.system.git.repository import Repository
from passdown.system.places import JOURNAL

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative")
_LISTED = rf" ([0-9a-f]{{40,}}+)(?: \d)?\t{JOURNAL}/([^\0]*{re.escape(files.SUFFIX)})\0"


class JournalChange(Struct):
    """The journal files that one commit took away and brought."""

    commit: str  # Empty for what is staged.
    is_revert: bool
    removed: dict[str, str] = {}  # From name to blob.
    added: dict[str, str] = {}


def indexed(git: Repository) -> dict[str, str] | None:
    """The blob of each journal file in the index, or None where git cannot say."""
    if not git.usable:
        return None
    try:
        return files_at(git, "")
    except GitFailed:
        return None


def changes(git: Repository, *revisions: str) -> list[JournalChange]:
    """Oldest first. A merge is compared with each parent, so that none can hide a removal."""
    layout = "--format=%x00commit %H %s%n%b"
    walk = ("--full-history", "--diff-merges=separate", "--topo-order", "--reverse", "--root")
    command = ("log", *walk, *_RAW, "--ignore-missing", layout, *revisions, "--", JOURNAL)
    return _parse(git.ask(*command) or "", [])


def staged(git: Repository) -> JournalChange:
    """In the middle of a revert or a merge, git itself is doing the removing."""
    at_work = git.directory and any(
        (git.directory / marker).exists() for marker in ("REVERT_HEAD", "MERGE_HEAD")
    )
    output = git.ask("diff", "--cached", *_RAW, "--", JOURNAL) or ""
    return _parse(output, [JournalChange("", bool(at_work))])[0]


def undoes(changed: Container[str], earlier: Iterable[str]) -> bool:
    """Whether a commit that removes an earlier one's events takes back the rest of it too.

    That tells a revert from `git rm`, whatever its message. Both commits are given as paths.
    """
    others = [path for path in earlier if not path.startswith(f"{JOURNAL}/")]
    return bool(others) and all(path in changed for path in others)


def paths_changed(git: Repository, commit: str) -> list[str]:
    options = ("-r", "-z", "--name-only", "--no-commit-id", "--root", "--relative")
    return (git.ask("diff-tree", *options, commit) or "").split("\0")[:-1]


def sound_files(git: Repository, copies: Iterable[tuple[str, str]]) -> dict[str, list[Event]]:
    """Those of these names and blobs whose content is what the name says."""
    wanted = list(dict.fromkeys(copies))
    found: dict[str, list[Event]] = {}
    if not wanted:
        return found
    # git gives up at a damaged object. What it said until then still counts.
    with Objects(git) as objects, suppress(GitFailed):
        for (name, _), content in zip(wanted, objects.read_each(b for _, b in wanted), strict=True):
            if events := files.parse(name, content or b""):
                found[name] = events
    return found


def files_at(git: Repository, revision: str) -> dict[str, str]:
    """The blob of each journal file in a commit. The revision "" means the index."""
    listing = ("ls-tree", "-r", revision) if revision else ("ls-files", "--stage")
    rows = os.fsdecode(git.run(*listing, "-z", "--", JOURNAL))
    return {name: blob for blob, name in re.findall(_LISTED, rows)}


def _parse(output: str, found: list[JournalChange]) -> list[JournalChange]:
    fields = iter(output.split("\0"))
    for field in fields:
        if field.startswith("commit "):
            _, commit, message = field.split(" ", 2)
            is_revert = message.startswith('Revert "') or "This reverts commit" in message
            found.append(JournalChange(commit, is_revert))
        elif field.lstrip().startswith(":") and (name := _name(next(fields))):
            _, _, before, after, status = field.split()
            if status == "D":
                found[-1].removed[name] = before
            else:
                found[-1].added[name] = after
    return found


def _name(path: str) -> str | None:
    return files.name_at(path) if path.endswith(files.SUFFIX) else None
