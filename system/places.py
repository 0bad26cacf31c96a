"""Where things are: a project's root, the top of its work tree, and git's directories.

Tool-call hooks use this module, so it imports next to nothing and never starts git.
"""

import os

FOLDER = ".passdown"
CONFIG = f"{FOLDER}/config.toml"
SIGNERS = f"{FOLDER}/signers"
JOURNAL = f"{FOLDER}/journal"
LOCAL = f"{FOLDER}/local"
REDACTED_HASHES = "redacted.json"  # In the local folder.
DATABASE = f"{LOCAL}/journal.db"
PENDING = f"{LOCAL}/pending.jsonl"
PLANS = f"{LOCAL}/plans"  # The paths of the plans that passdown follows, one to a line.
IGNORE = f"{FOLDER}/.gitignore"
IGNORE_ALL = b"# This project is local. `passdown init` shares it.\n*\n"


def project_root(folder: str) -> str:
    """The nearest project, else the top of the repository, else the folder itself."""
    return _nearest(folder, or_project=True) or folder


def work_tree_top(folder: str) -> str | None:
    """None where there is no repository."""
    return _nearest(folder, or_project=False)


def git_directory(top: str) -> str:
    """A work tree's own. In a linked one or a submodule, `.git` is a file that names it."""
    entry = os.path.join(top, ".git")
    if os.path.isdir(entry):
        return entry
    return os.path.join(top, read_text(entry).removeprefix("gitdir:").strip())


def common_directory(top: str) -> str:
    """The git directory that all work trees of the clone share."""
    own = git_directory(top)
    return os.path.realpath(os.path.join(own, read_text(os.path.join(own, "commondir"))))


def linked_trees(common: str) -> dict[str, str]:
    """By the top of each linked work tree: git's folder for it, which outlives the tree's own.

    `git worktree list` can fail while a tree is being added.
    """
    folder, found = os.path.join(common, "worktrees"), {}
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return {}
    for name in names:
        record = os.path.join(folder, name)
        if entry := read_text(os.path.join(record, "gitdir")):
            found[os.path.dirname(os.path.normpath(os.path.join(record, entry)))] = record
    return found


def state_folder() -> str:
    """passdown's own among the user's, for what belongs in no project."""
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(state, "passdown")


def read_text(path: str) -> str:
    """A small file, such as one that holds a name or a path. Empty if it is not there."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""


def _nearest(folder: str, or_project: bool) -> str | None:
    while True:
        git = os.path.join(folder, ".git")
        # An empty `.git` folder, such as a sandbox's mount point, is no repository.
        if os.path.exists(os.path.join(git, "HEAD")) or os.path.isfile(git):
            return folder
        if or_project and os.path.isdir(os.path.join(folder, FOLDER)):
            return folder
        if folder == (folder := os.path.dirname(folder)):
            return None
