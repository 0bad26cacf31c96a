"""Gives the pre-commit hook a look at work that was saved without it."""

import os
from pathlib import Path

from passdown.system.git.command import join_paths, split_paths
from passdown.system.git.repository import Repository

SKIPPED = "Pre-commit-hook: skipped"  # The trailer of a commit that saves such work.


def pre_commit(git: Repository) -> Path | None:
    """The hook that a commit would run here."""
    # The last value is the one with which we turn hooks off.
    folders = (git.ask("config", "--type=path", "--get-all", "core.hooksPath") or "").splitlines()
    default = (git.common_directory or git.root) / "hooks"
    hook = (git.top or git.root) / (folders[-2] if len(folders) > 1 else default) / "pre-commit"
    return hook if os.access(hook, os.X_OK) else None


def unseen_paths(git: Repository, since: str, pathspec: list[str]) -> list[str]:
    """The files that such commits have changed, on the way from a commit to HEAD."""
    options = ("--full-history", "--diff-merges=combined", "--no-renames", "--relative")
    search = ("--format=", "--name-only", "-z", "--fixed-strings", f"--grep={SKIPPED}")
    return split_paths(git.run("log", *options, *search, f"{since}..HEAD", "--", *pathspec))


def stage_again(git: Repository, since: str, paths: list[str]) -> None:
    """Moves a detached HEAD, so that just these files' changes since a commit are staged."""
    head = git.run("rev-parse", "HEAD").decode().strip()
    listed = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git.run("--literal-pathspecs", "reset", "-q", since, *listed, stdin=join_paths(paths))
    tree = git.run("write-tree").decode().strip()
    before = git.run("commit-tree", "-p", head, "-m", "Before the saved work", tree)
    git.run("reset", "-q", "--mixed", head)
    git.run("reset", "-q", "--soft", before.decode().strip())
