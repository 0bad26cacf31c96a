"""What the session loop asks of git.

The branch is read without starting git at all. Paths are relative to the project's root, which may
be below git's own.
"""

import os
import time
from collections.abc import Container
from pathlib import Path

from passdown.model.errors import EnvironmentFailed
from passdown.system import places
from passdown.system.git.command import Git, GitFailed, join_paths, split_paths
from passdown.system.places import CONFIG, FOLDER

INDEX_LOCK_RETRIES = 20


class MessageRefused(GitFailed):
    """A commit failed once git had come to its message, as when a `commit-msg` hook objects."""


class Repository(Git):
    @property
    def directory(self) -> Path | None:
        return Path(places.git_directory(str(top))) if (top := self.top) else None

    @property
    def common_directory(self) -> Path | None:
        return Path(places.common_directory(str(top))) if (top := self.top) else None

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
        return self.commit_id("HEAD")

    def is_committed(self, path: str) -> bool:
        return self.object_id(f"HEAD:./{path}") is not None

    def log(self, *arguments: str) -> list[str]:
        """The lines of `git log`. A commit that is not there, such as an unborn HEAD, has none."""
        said = self.ask("log", "--ignore-missing", *arguments)
        return said.split("\n") if said else []

    def versions(self, path: str, most: int) -> list[str]:
        """The latest commits that changed a file, newest first."""
        return self.log(f"-n{most}", "--format=%H", "HEAD", "--", f":(literal){path}")

    def was_just_made_from(self, branch: str, old: str) -> bool:
        """Whether the way from `old` to this branch was `git switch -c`, or a renaming."""
        moves = self.log("-g", "-n100", "--format=%gs", "HEAD", "--")
        arrivals = [m for m in moves if m.endswith((f" to {branch}", f" to refs/heads/{branch}"))]
        if len(arrivals) != 1 or any(f"moving from {branch} to" in move for move in moves):
            return False
        if arrivals[0].startswith("Branch: renamed"):
            return f" refs/heads/{old} to" in arrivals[0]
        # The first line of a branch's own log says where it began.
        began = "".join(self.log("-g", "--format=%gs", f"refs/heads/{branch}", "--")[-1:])
        return f"moving from {old} to" in arrivals[0] and began.endswith("Created from HEAD")

    def commits_since(self, commit: str | None, seconds: float) -> dict[str, str]:
        """The subjects of the latest commits made here on top of that one, oldest first.

        A rebase brings in old commits, so after one, those authored before `seconds` are left out.
        """
        span = f"{commit}..HEAD" if commit and commit.isalnum() else "HEAD"
        rows = self.log("--first-parent", "-n100", "--reverse", "--format=%H %s", span, "--")
        subjects = dict(row.partition(" ")[::2] for row in rows)
        # A switch or a pull brings in other people's commits. The reflog tells them from ours.
        reflog = self.log("-g", "-n1000", "--format=%H %at %gs") if subjects else []
        if not reflog:
            return subjects
        moves = [f"{row} ".split(" ", 2) for row in reflog]
        oldest = int(seconds) if any("(start)" in how for _, _, how in moves) else 0
        made = {n for n, at, how in moves if int(at) >= oldest and not only_moves_head(how.strip())}
        return {name: subject for name, subject in subjects.items() if name in made}

    def unreachable(self, commits: list[str]) -> list[str]:
        """Those of the commits that were amended or rebased away."""
        known = [name for name in commits if name.isalnum()]
        return self.log("--format=%H", *known, "--not", "--all", "--") if known else []

    def indexed(self, *paths: str) -> set[str]:
        """The files at or under these paths that the index holds."""
        return set(split_paths(self.run("ls-files", "-z", "--", *paths)))

    def staged(self, *paths: str) -> set[str]:
        """The files at or under these paths that the next commit would change."""
        options = ("--cached", "--name-only", "--no-renames", "--relative", "-z")
        return set(split_paths(self.run("diff", *options, "--", *paths)))

    def unstaged(self, *paths: str) -> set[str]:
        """The files at or under these paths that differ from the index."""
        return set(split_paths(self.run("diff", "--name-only", "--relative", "-z", "--", *paths)))

    def stage(self, paths: list[str]) -> None:
        """Stages exactly these files, all or none, whatever the ignore rules say."""
        options = ("--add", "--remove", "-z", "--stdin")
        self._change_index("update-index", *options, stdin=join_paths(paths))

    def unstage(self, paths: list[str]) -> None:
        """Takes these files out of the index, though they are still on the disk."""
        self._change_index(
            "update-index", "--force-remove", "-z", "--stdin", stdin=join_paths(paths)
        )

    def ignored(self, paths: list[str]) -> set[str]:
        found = self.run("check-ignore", "-z", "--stdin", stdin=join_paths(paths), ok=(0, 1))
        return set(split_paths(found))

    def commit(self, message: str, paths: list[str]) -> str | None:
        """Commits these paths alone, leaving what else is staged. None if they hold no change."""
        if not self.staged(*paths):
            return None
        drafted = self._message_drafted_at()
        try:
            self._change_index("commit", "--quiet", "--only", "--message", message, "--", *paths)
        except GitFailed as error:
            if self._message_drafted_at() != drafted:
                raise MessageRefused(error.cause) from None
            raise
        self._take_over_what_hooks_staged(paths)
        return self.head()

    def _message_drafted_at(self) -> int:
        draft = (self.directory or self.root) / "COMMIT_EDITMSG"
        return draft.stat().st_mtime_ns if draft.exists() else 0

    def _take_over_what_hooks_staged(self, paths: list[str]) -> None:
        """With `--only`, a hook stages in an index of the commit's own, and the real one lags."""
        if left := self.staged():
            options = ("-r", "-z", "--name-only", "--no-commit-id", "--root", "--relative")
            committed = {
                *split_paths(self.run("diff-tree", *options, "HEAD")),
                *self.staged(*paths),
            }
            if stale := [f":(literal){path}" for path in left & committed]:
                listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
                self._change_index("reset", "--quiet", *listed, stdin=join_paths(stale))

    def add(self, paths: list[str]) -> None:
        self._change_index("add", "--all", "--", *paths)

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


def only_moves_head(reflog_message: str) -> bool:
    action = reflog_message.partition(":")[0]
    moved = action in ("checkout", "reset", "clone") or action.endswith("(start)")
    return moved or reflog_message.endswith(": Fast-forward")


# A sparse checkout can leave the project out.


def require_project_checked_out(git: Git) -> None:
    """Call this where the project's files are not there, before taking that for a loss."""
    if (git.ask("ls-files", "-t", "--", CONFIG) or "").startswith("S "):
        from shlex import quote

        is_cone = git.ask("config", "--type=bool", "core.sparseCheckoutCone") == "true"
        folder = f"{git.prefix}{FOLDER}"
        where = f"-C {quote(str(git.top))} " * bool(git.prefix)
        raise EnvironmentFailed(
            f"This sparse checkout leaves out {folder}, which holds the passdown project.",
            f"Run `git {where}sparse-checkout add {quote(folder if is_cone else f'/{folder}/')}`.",
        )


# Whether a change to a file was made here, or only came along with other people's commits.


def is_others_work(
    git: Repository,
    path: str,
    since: str | None,
    ours: Container[str] = (),
    theirs: Container[str] = (),
) -> bool:
    """`ours` and `theirs` hold the commits whose side is known. The reflog tells of the rest."""
    literal = f":(literal){path}"
    if since is None or git.ask("status", "--porcelain", "--ignored", "--", literal):
        return False
    commits = git.log("--format=%H", f"{since}..HEAD", "--", literal)
    moves = [row.partition(" ") for row in git.log("-g", "-n2000", "--format=%H %gs", "HEAD", "--")]
    made = {commit for commit, _, how in moves if not only_moves_head(how)}
    return bool(commits and moves) and all(
        commit not in ours and (commit in theirs or commit not in made) for commit in commits
    )
