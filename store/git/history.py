"""Reads a repository's past: commits with the files that they changed, blobs and patches."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryFile
from typing import IO, Any, Self, cast

from msgspec import Struct

from passdown.store.model.errors import EnvironmentFailed

_FIELDS = ("%H", "%P", "%ct", "%an", "%s", "%b")
_SUBMODULE = "160000"
# A user's configuration must neither change what we parse nor make git run other programs.
_PLAIN = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature", "--encoding=UTF-8")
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


class History:
    """The past of the files below one folder. Use it in a `with` block: it keeps git running."""

    def __init__(self, root: Path, environment: dict[str, str] | None = None) -> None:
        try:
            from git import Git
        except ImportError:  # GitPython runs git when it is imported.
            raise EnvironmentFailed("git is not installed.", "Install it and try again.") from None
        self.root = root
        self._git = Git(root)
        self._git.update_environment(GIT_OPTIONAL_LOCKS="0", **environment or {})
        self._running: list[Any] = []
        self._readers: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running:
            process.kill()
            process.communicate()

    def commit_id(self, revision: str) -> str | None:
        """The full id of a commit, or None where this clone has no such commit."""
        name = f"{revision}^{{commit}}"
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name)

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
        return self._object_id(f"{commit}:./{path}")

    def has(self, blob: str) -> bool:
        return blob.isalnum() and self._object_id(blob) is not None

    def blob(self, blob: str) -> bytes:
        return _content(self._look_up("--batch", blob), blob)

    def blobs(self, blobs: Sequence[str]) -> Iterator[bytes]:
        """Many blobs in turn. git unpacks the next one while the caller works on this one."""
        with TemporaryFile() as names:
            names.write("".join(f"{blob}\n" for blob in blobs).encode())
            names.seek(0)
            output = self._start("cat-file", "--batch", stdin=names).stdout
        return (_content(output, blob) for blob in blobs)

    def unmerged_branches(self) -> dict[str, str]:
        """The tip of each local or remote branch that HEAD does not contain, by name."""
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
        branches = ("--branches", "--remotes", "--not", "HEAD")
        return int(
            self.ask("--literal-pathspecs", "rev-list", "--count", *branches, "--", path) or 0
        )

    def complaint(self) -> str:
        """Why git will not work here, as in a repository of another user. Empty if it will."""
        command = ["git", "rev-parse", "--git-dir"]
        _, _, said = self._git.execute(command, with_extended_output=True, with_exceptions=False)
        return " ".join(str(said).split())

    @property
    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def ask(self, *arguments: str) -> str | None:
        """A git command's output, or None where it fails."""
        status, output, _ = self._git.execute(
            ["git", *arguments], with_extended_output=True, with_exceptions=False
        )
        return None if status else str(output)

    def _object_id(self, name: str) -> str | None:
        header = _header(self._look_up("--batch-check", name))
        return header[0].decode() if header else None

    def _look_up(self, mode: str, name: str) -> IO[bytes]:
        """GitPython's own reader of objects refuses SHA-256 ids."""
        if mode not in self._readers:
            self._readers[mode] = self._start("cat-file", mode, stdin=PIPE)
        reader = self._readers[mode]
        with suppress(BrokenPipeError):
            reader.stdin.write(name.encode() + b"\n")
            reader.stdin.flush()
        return cast(IO[bytes], reader.stdout)

    def _start(self, *arguments: str, stdin: Any) -> Any:
        self._running.append(self._git.execute(["git", *arguments], istream=stdin, as_process=True))
        return self._running[-1]

    @contextmanager
    def _stream(self, *arguments: str) -> Iterator[IO[bytes]]:
        from git import GitCommandError

        process = self._git.execute(["git", *arguments], as_process=True)
        yield process.stdout
        try:
            process.wait()
        except GitCommandError as error:
            cause = f"git cannot read the history: {' '.join(error.stderr.split())}."
            raise EnvironmentFailed(cause, "Run `git fsck`.") from None


def _header(output: IO[bytes]) -> list[bytes] | None:
    """An object's id, type and size, or None if git has no such object."""
    header = output.readline().split()
    return header if len(header) == 3 and header[2].isdigit() else None


def _content(output: IO[bytes], blob: str) -> bytes:
    if (header := _header(output)) is None:
        raise EnvironmentFailed(f"git cannot read the object {blob}.", "Run `git fsck`.")
    content = output.read(int(header[2]))
    output.read(1)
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
        commit = Commit(field, parents.split(), _time(seconds), author, subject, is_revert, {})
    if commit:
        yield commit


def _blob_id(mode: str, name: str) -> str | None:
    return None if mode in ("000000", _SUBMODULE) else name


def _time(seconds: str) -> str:
    latest = 253_402_300_799  # Git allows dates beyond the year 9999.
    return f"{datetime.fromtimestamp(min(int(seconds or 0), latest), UTC):%Y-%m-%dT%H:%M:%SZ}"
