"""The git commands of the session loop.

These run many times a minute, so they use plain subprocesses, and the branch is read without
starting git at all. Paths are relative to the project's root, which may be below git's own.
"""

import os
import time
from functools import cached_property
from pathlib import Path

from passdown.store.model.errors import EnvironmentFailed
from passdown.store.model.text import one_line

INDEX_LOCK_RETRIES = 20


class GitFailed(EnvironmentFailed):
    """git ran and said no, or could not run."""


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @property
    def top(self) -> Path | None:
        """The top of the work tree, or None where there is no repository."""
        for folder in (self.root, *self.root.parents):
            if is_work_tree(folder):
                return folder
        return None

    @property
    def usable(self) -> bool:
        """Whether there is a repository, and a git to ask about it."""
        return self.top is not None and self._git_is_installed

    @property
    def directory(self) -> Path | None:
        """This work tree's own git directory."""
        if (top := self.top) is None:
            return None
        entry = top / ".git"
        if entry.is_dir():
            return entry
        return top / os.fsdecode(entry.read_bytes()).removeprefix("gitdir:").strip()

    @property
    def common_directory(self) -> Path | None:
        """The git directory that all work trees of the clone share."""
        directory = self.directory
        if directory is None or not (directory / "commondir").exists():
            return directory
        return (directory / os.fsdecode((directory / "commondir").read_bytes()).strip()).resolve()

    def branch(self) -> str | None:
        """None on a detached HEAD, and without git."""
        directory = self.directory
        if directory is None or not (directory / "HEAD").exists():
            return None
        target = (directory / "HEAD").read_text("utf-8", "replace").strip()
        if target == "ref: refs/heads/.invalid":  # A reftable repository keeps HEAD elsewhere.
            return self.ask("symbolic-ref", "--quiet", "--short", "HEAD")
        return target.removeprefix("ref: refs/heads/") if target.startswith("ref:") else None

    def head(self) -> str | None:
        """None before the first commit."""
        return self.resolve("HEAD")

    def resolve(self, revision: str) -> str | None:
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    def was_just_made_from(self, branch: str, old: str) -> bool:
        """Whether the way from `old` to this branch was `git switch -c`, or a renaming."""
        moves = (self.ask("log", "-g", "-n100", "--format=%gs") or "").split("\n")
        arrivals = [m for m in moves if m.endswith((f" to {branch}", f" to refs/heads/{branch}"))]
        if len(arrivals) != 1 or any(f"moving from {branch} to" in move for move in moves):
            return False
        if arrivals[0].startswith("Branch: renamed"):
            return f" refs/heads/{old} to" in arrivals[0]
        # The first line of a branch's own log says where it began.
        began = self.ask("log", "-g", "--format=%gs", f"refs/heads/{branch}", "--") or ""
        return f"moving from {old} to" in arrivals[0] and began.endswith("Created from HEAD")

    def commits_since(self, commit: str | None, seconds: float) -> dict[str, str]:
        """The subjects of the latest commits made here on top of that one, oldest first.

        A rebase brings in old commits, so after one, those authored before `seconds` are left out.
        """
        span = f"{commit}..HEAD" if commit and commit.isalnum() else "HEAD"
        rows = self.ask("log", "--first-parent", "-n100", "--reverse", "--format=%H %s", span, "--")
        subjects = dict(row.partition(" ")[::2] for row in (rows or "").split("\n") if row)
        # A switch or a pull brings in other people's commits. The reflog tells them from ours.
        reflog = self.ask("log", "-g", "-n1000", "--format=%H %at %gs") if subjects else None
        if reflog is None:
            return subjects
        moves = [f"{row} ".split(" ", 2) for row in reflog.split("\n")]
        oldest = int(seconds) if any("(start)" in how for _, _, how in moves) else 0
        made = {
            n for n, at, how in moves if int(at) >= oldest and not _only_moves_head(how.strip())
        }
        return {name: subject for name, subject in subjects.items() if name in made}

    def indexed(self, *paths: str) -> set[str]:
        """The files at or under these paths that the index holds."""
        return set(split_paths(self.run("ls-files", "-z", "--", *paths)))

    def staged(self, *paths: str) -> set[str]:
        """The files at or under these paths that the next commit would change."""
        options = ("--cached", "--name-only", "--no-renames", "--relative", "-z")
        return set(split_paths(self.run("diff", *options, "--", *paths)))

    def stage(self, paths: list[str]) -> None:
        """Stages exactly these files, all or none, whatever the ignore rules say."""
        options = ("--add", "--remove", "-z", "--stdin")
        self._change_index("update-index", *options, stdin=join_paths(paths))

    def ignored(self, paths: list[str]) -> set[str]:
        found = self.run("check-ignore", "-z", "--stdin", stdin=join_paths(paths), ok=(0, 1))
        return set(split_paths(found))

    def commit(self, message: str, paths: list[str]) -> str | None:
        """Commits these paths alone, leaving what else is staged. None if they hold no change."""
        if not self.staged(*paths):
            return None
        self._change_index("commit", "--quiet", "--only", "--message", message, "--", *paths)
        return self.head()

    def add(self, paths: list[str]) -> None:
        self._change_index("add", "--all", "--", *paths)

    def run(self, *arguments: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        from subprocess import PIPE, Popen

        # Staging would fire `post-index-change`, which may be a script that a packet just brought.
        no_hooks = ["-c", f"core.hooksPath={os.devnull}"] if arguments[0] == "update-index" else []
        try:
            git = Popen(
                ["git", "--no-optional-locks", *no_hooks, *arguments],
                cwd=self.root,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                start_new_session=_must_outlive_a_kill(arguments[0]),
            )
        except FileNotFoundError:
            raise GitFailed("git is not installed.", "Install it and try again.") from None
        with git:  # `subprocess.run` would kill git on an interrupt, and leave its lock behind.
            output, errors = git.communicate(stdin)
        if git.returncode not in ok:
            said = one_line((errors or output).decode(errors="replace"), 400)
            raise GitFailed(f"`git {arguments[0]}` failed: {said or f'exit {git.returncode}'}")
        return output

    def ask(self, *arguments: str) -> str | None:
        """git's answer, or None when it has none."""
        if not self.usable:
            return None
        try:
            return self.run(*arguments).decode(errors="replace").strip() or None
        except GitFailed:
            return None

    def _change_index(self, *arguments: str, stdin: bytes = b"") -> None:
        """Editors and other agents run git too, so a locked index gets a moment to come free."""
        for retries_left in reversed(range(INDEX_LOCK_RETRIES)):
            try:
                self.run(*arguments, stdin=stdin)
                return
            except GitFailed as error:
                if not retries_left or "index.lock" not in error.cause or not self._index_is_busy():
                    raise
                time.sleep(0.1)

    def _index_is_busy(self) -> bool:
        return self.directory is not None and os.access(self.directory, os.W_OK)

    @cached_property
    def _git_is_installed(self) -> bool:
        names = ("git", "git.exe")
        return any(os.path.exists(os.path.join(f, n)) for f in os.get_exec_path() for n in names)


def is_work_tree(folder: Path) -> bool:
    """An empty `.git` folder, such as a sandbox's mount point, is no repository."""
    entry = os.path.join(folder, ".git")
    return os.path.exists(os.path.join(entry, "HEAD")) or os.path.isfile(entry)


def _must_outlive_a_kill(command: str) -> bool:
    """Outside our process group, git survives a kill and removes its own lock files.

    A commit at a terminal stays in the group, since a hook or a signing key may ask for input.
    """
    if command == "commit":
        return not os.isatty(2)
    return command in ("update-index", "add", "config")


def _only_moves_head(reflog_message: str) -> bool:
    action = reflog_message.partition(":")[0]
    moved = action in ("checkout", "reset", "clone") or action.endswith("(start)")
    return moved or reflog_message.endswith(": Fast-forward")


def split_paths(output: bytes) -> list[str]:
    return [path for path in os.fsdecode(output).split("\0") if path]


def join_paths(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
