"""Temporary work trees, in which old commits can be run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from passdown.system.git import lfs
from passdown.system.git.command import Git


@contextmanager
def temporary_checkout(git: Git, commit: str) -> Iterator[Path]:
    """The project's root as it was at a commit, in a folder that is removed afterwards.

    This is a repository of its own that borrows the objects, and not a `git worktree`. So it runs
    none of the user's hooks, works where `.git` is read-only, leaves nothing there after a kill,
    and cannot change the user's branches, stash or configuration.
    """
    hashing = git.ask("rev-parse", "--show-object-format") or "sha1"
    with TemporaryDirectory(prefix="passdown-rerun-", ignore_cleanup_errors=True) as folder:
        tree = Path(folder).resolve()
        copy = Git(tree, {"GIT_LFS_SKIP_SMUDGE": "1"})
        copy.run("init", "--quiet", "--template=", f"--object-format={hashing}")
        objects = git.path("objects").resolve()
        (tree / ".git/objects/info/alternates").write_bytes(bytes(objects) + b"\n")
        if (shallow := git.path("shallow")).exists():
            copyfile(shallow, tree / ".git/shallow")
        copy.run("checkout", "--quiet", "--detach", commit)
        lfs.fill_in(copy, git)
        yield tree / git.prefix
