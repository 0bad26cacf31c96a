"""Which commit wrote each line of a file, and which lines one version lacks of another."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from passdown.system.git.command import Git

# White space does not count, so that indenting a line is not writing it.
_DIFF = ("--unified=0", "--inter-hunk-context=0", "-w", "--text", "--no-ext-diff", "--no-textconv")
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_LATEST = 253_402_300_799  # Git allows dates beyond the year 9999.


class Source(NamedTuple):
    """A commit, and what it called the file."""

    commit: str
    path: str  # From the project's root.
    author: str
    at: str  # When it was first written. A rebase keeps this.
    subject: str


class Line(NamedTuple):
    source: Source | None  # None while it is not committed.
    number: int  # In the source's version of the file.
    text: bytes


def blame(git: Git, path: str) -> list[Line]:
    """The lines of a tracked file as it lies in the work tree, through renames and moves.

    git follows a copy as it does a move. But whoever repeats an old line has written a new one,
    so a line counts as moved only if the same commit took its text away somewhere.
    """

    @cache
    def removed_by(commit: str) -> set[bytes]:
        patch = git.run("diff-tree", "--patch", "--no-renames", *_DIFF, commit)
        return {row[1:].strip() for row in patch.split(b"\n") if row.startswith(b"-")}

    def is_moved(here: Line, earlier: Line) -> bool:
        if here.source is None or here.source == earlier.source:
            return False
        return here.text.strip() in removed_by(here.source.commit)

    pairs = zip(_blame(git, path), _blame(git, path, "-M", "-C"), strict=True)
    return [earlier if is_moved(here, earlier) else here for here, earlier in pairs]


def lines_not_in(git: Git, other: str, blob: str) -> set[int]:
    """The numbers of the lines of `blob` that the blob `other` lacks."""
    hunks = _HUNK.findall(git.run("diff", *_DIFF, other, blob))
    return {int(first) + offset for first, count in hunks for offset in range(int(count or 1))}


def _blame(git: Git, path: str, *options: str) -> Iterator[Line]:
    output = git.run("blame", "--line-porcelain", "-w", "--no-textconv", *options, "--", path)
    prefix = git.prefix
    for header, about, text in re.findall(rb"(.*)\n((?:[^\t].*\n)*)\t(.*)\n", output):
        commit, number, *_ = header.decode().split()
        fields = dict(row.partition(b" ")[::2] for row in about.split(b"\n"))
        written = datetime.fromtimestamp(min(int(fields[b"author-time"]), _LATEST), UTC)
        source = Source(
            commit,
            os.path.relpath(_unquoted(fields[b"filename"]), prefix or "."),
            fields[b"author"].decode(errors="replace"),
            f"{written:%Y-%m-%dT%H:%M:%SZ}",
            fields[b"summary"].decode(errors="replace"),
        )
        yield Line(source if commit.strip("0") else None, int(number), text)


def _unquoted(name: bytes) -> str:
    """git writes an unusual name as a C string."""
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return name.decode(errors="replace")
