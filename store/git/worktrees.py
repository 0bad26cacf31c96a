"""Temporary work trees, in which old commits can be run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

from passdown.store.git.history import History
from passdown.store.model.errors import EnvironmentFailed


@contextmanager
def temporary_checkout(history: History, commit: str) -> Iterator[Path]:
    """The project's root as it was at a commit, in a folder that is removed afterwards.

    This is a repository of its own that borrows the objects, and not a `git worktree`. So it runs
    none of the user's hooks, works where `.git` is read-only, leaves nothing there after a kill,
    and cannot change the user's branches, stash or configuration.
    """

    def location(name: str) -> Path:
        return (history.root / (history.ask("rev-parse", "--git-path", name) or name)).resolve()

    hashing = history.ask("rev-parse", "--show-object-format") or "sha1"
    with TemporaryDirectory(prefix="passdown-rerun-", ignore_cleanup_errors=True) as folder:
        tree = Path(folder).resolve()
        # Naming both overrides the variables that git exports to hooks, which name the user's tree.
        there = (f"--git-dir={tree / '.git'}", f"--work-tree={tree}")
        with History(tree, environment={"GIT_INDEX_FILE": str(tree / ".git/index")}) as copy:
            copy.ask(*there, "init", "--quiet", "--template=", f"--object-format={hashing}")
            (tree / ".git/objects/info/alternates").write_bytes(bytes(location("objects")) + b"\n")
            if location("shallow").exists():
                copyfile(location("shallow"), tree / ".git/shallow")
            no_hooks = ("-c", f"core.hooksPath={tree / '.git/hooks'}")
            if copy.ask(*there, *no_hooks, "checkout", "--quiet", "--detach", commit) is None:
                raise EnvironmentFailed(f"git cannot check out {commit[:7]}.", "Run `git fetch`.")
        yield tree / (history.ask("rev-parse", "--show-prefix") or "")
