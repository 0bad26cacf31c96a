"""Reads a repository's past: commits with the files that they changed, blobs and patches."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

from msgspec import Struct

from passdown.system.git.command import Git, GitFailed
from passdown.system.git.objects import Objects

_FIELDS = ("%H", "%P", "%ct", "%an", "%s", "%b")
_SUBMODULE = "160000"
# A user's configuration must not make git run other programs.
_PLAIN = ("--no-ext-diff", "--no-textconv")
_FIRST_PARENT_DIFF = ("--root", "--diff-merges=first-parent", "--relative")


class Change(Struct, frozen=True, gc=False):
    """A file's blob ids on both sides of a commit. None means that it is absent."""

    before: str | None
    after: str | None


class Commit(Struct, frozen=True, gc=False):
    id: str
    parents: list[str]
    at: str
    author: str
    subject: str
    is_revert: bool
    changes: dict[str, Change]  # Against the first parent, by path from the project's root.
    body: str = ""


class History(Git):
    """The past of the files below one folder. Use it in a `with` block: it keeps git running."""

    def __init__(self, root: Path, environment: dict[str, str] | None = None) -> None:
        super().__init__(root, environment)
        self.objects = Objects(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.objects.__exit__()

    def commits(self, *revisions: str, first_parent: bool = True) -> list[Commit]:
        """The commits in a range, oldest first."""
        walk = "--first-parent" if first_parent else "--topo-order"
        layout = ("--raw", "-z", "--no-abbrev", "--no-renames", f"--format={'%x00'.join(_FIELDS)}")
        options = (walk, "--reverse", *layout, *_PLAIN, *_FIRST_PARENT_DIFF)
        with self._stream("log", *options, "--end-of-options", *revisions, "--") as output:
            return list(_parse_log(_fields(output)))

    def ancestors(self, commit: str) -> set[str]:
        """The commit, and all that came before it."""
        return set((self.ask("rev-list", commit, "--") or "").split())

    def merge_base(self, one: str, other: str) -> str | None:
        return self.ask("merge-base", one, other)

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", earlier, later) is not None

    def files(self, commit: str, *paths: str) -> dict[str, str]:
        """The blob id of each file in a commit: all of them, or those at or below `paths`."""
        command = ("--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", *paths)
        with self._stream(*command) as output:
            rows = (row.split(maxsplit=2) for row in _fields(output))
            named = (rest.split("\t", 1) for _, kind, rest in rows if kind == "blob")
            return {path: blob for blob, path in named}

    def blob_at(self, commit: str, path: str) -> str | None:
        """One file's blob id. This starts no process, so it suits thousands of questions."""
        if not path.isprintable() or path.startswith("/") or ".." in path.split("/"):
            return None  # It would end the request early, or make git give up.
        return self.objects.id_of(f"{commit}:./{path}")

    def has(self, blob: str) -> bool:
        return blob.isalnum() and self.objects.id_of(blob) is not None

    def blob(self, blob: str) -> bytes:
        return _required(blob, self.objects.read(blob))

    def blobs(self, blobs: Sequence[str]) -> Iterator[bytes]:
        return map(_required, blobs, self.objects.read_each(blobs))

    def unmerged_branches(self) -> dict[str, str]:
        """The tip of each local or remote branch that HEAD does not contain, by name."""
        if not self.commit_id("HEAD"):
            return {}  # Before its first commit, a branch has nothing to compare the others with.
        layout = "--format=%(objectname) %(refname:short) %(symref)"
        rows = self.ask("for-each-ref", "--no-merged=HEAD", layout, "refs/heads", "refs/remotes")
        parts = (row.split() for row in (rows or "").splitlines())
        return {name: tip for tip, name, *alias in parts if not alias}

    def patches(
        self, commits: Sequence[str], *, without: Sequence[str], most: int
    ) -> dict[str, str]:
        """Each commit's diff, less the paths in `without`, cut after about `most` bytes."""
        patches: dict[str, bytearray] = {}
        options = ("--no-walk", "--patch", "--find-renames", "--format=%x00%H", *_PLAIN)
        paths = [".", *(f":(exclude,literal){path}" for path in without)]
        for start in range(0, len(commits), 200):  # Command lines are limited in length.
            batch = commits[start : start + 200]
            with self._stream("log", *options, *_FIRST_PARENT_DIFF, *batch, "--", *paths) as lines:
                patch = bytearray()
                for line in lines:
                    if line.startswith(b"\0"):
                        patch = patches.setdefault(line[1:].strip().decode(), bytearray())
                    elif len(patch) < most:
                        patch += line[:400].rstrip(b"\n") + b"\n"
                        if len(patch) >= most:
                            patch += "… cut here; `git show` has the rest\n".encode()
        return {commit: text.decode(errors="replace").strip() for commit, text in patches.items()}

    def unmerged_changes(self, path: str) -> int:
        """How many commits to a file are on branches that HEAD does not contain."""
        branches = ("--ignore-missing", "--branches", "--remotes", "--not", "HEAD")
        return int(
            self.ask("--literal-pathspecs", "rev-list", "--count", *branches, "--", path) or 0
        )

    @property
    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    @contextmanager
    def _stream(self, *arguments: str) -> Iterator[IO[bytes]]:
        with self.start(*arguments) as git:
            yield cast(IO[bytes], git.stdout)
            self.finish(git)


def _required(blob: str, content: bytes | None) -> bytes:
    if content is None:
        raise GitFailed(f"git cannot read the object {blob}.", "Run `git fsck`.")
    return content


def _fields(output: IO[bytes]) -> Iterator[str]:
    """The NUL-ended fields of an output that may be too large to hold twice."""
    rest = b""
    while chunk := output.read(1 << 16):
        *fields, rest = (rest + chunk).split(b"\0")
        for field in fields:
            yield field.decode(errors="replace")


def _parse_log(fields: Iterator[str]) -> Iterator[Commit]:
    commit = None
    for field in fields:
        if commit and (raw := field.lstrip("\n")).startswith(":"):
            old_mode, new_mode, old, new, _ = raw[1:].split()
            change = Change(_blob_id(old_mode, old), _blob_id(new_mode, new))
            commit.changes[sys.intern(next(fields))] = change
            continue
        if commit:
            yield commit
        parents, seconds, author, subject, body = (next(fields) for _ in _FIELDS[1:])
        is_revert = subject.startswith('Revert "') or "This reverts commit" in body
        commit = Commit(
            field, parents.split(), _time(seconds), author, subject, is_revert, {}, body
        )
    if commit:
        yield commit


def _blob_id(mode: str, name: str) -> str | None:
    return None if mode in ("000000", _SUBMODULE) else name


def _time(seconds: str) -> str:
    latest = 253_402_300_799  # Git allows dates beyond the year 9999.
    return f"{datetime.fromtimestamp(min(int(seconds or 0), latest), UTC):%Y-%m-%dT%H:%M:%SZ}"


# A file's versions in git.


class FileVersion(NamedTuple):
    commit: Commit
    path: str
    blob: str | None  # None where the commit removed the file.


def versions_of(path: str, commits: Iterable[Commit]) -> list[FileVersion]:
    return [FileVersion(c, path, c.changes[path].after) for c in commits if path in c.changes]


def read_versions(
    history: History, versions: Sequence[FileVersion]
) -> Iterator[tuple[FileVersion, bytes]]:
    """Each with its content. A removal is skipped unless it comes last: the file came back."""
    present = [version for version in versions if version.blob]
    yield from zip(present, history.blobs([str(version.blob) for version in present]), strict=True)
    if versions and not versions[-1].blob:
        yield versions[-1], b""
