"""The commits that passdown makes of its own files: which files, and under what subject."""

import re

from passdown.model.errors import Damaged
from passdown.store import files
from passdown.store.workspace import Workspace
from passdown.system.git import merging
from passdown.system.git.command import GitFailed
from passdown.system.git.repository import MessageRefused, Repository
from passdown.system.places import CONFIG, FOLDER, JOURNAL, PLANS, read_text

_MOST_NAMED = 100  # Files on one command line.
# A repository's hooks may have rules about subjects.
_CONVENTIONAL = ("chore: {subject}", "chore(passdown): {subject}", "docs: {subject}")


def commit_own_files(workspace: Workspace, message: str, also: tuple[str, ...] = ()) -> str | None:
    """Commits passdown's files alone. Where git will not, they wait for the next commit."""
    if workspace.git.top is None or workspace.home.is_local:
        return None
    if workspace.git.is_merging:
        workspace.tell("Recorded. A merge is under way, and its commit will take this along.")
        return None
    try:
        paths = [*own_paths(workspace), *also]
        messages = own_subjects(message, workspace.config.commit_format)
        return commit_paths(workspace.git, messages, [], paths) if paths else None
    except GitFailed as error:
        advice = f" Set `commit_format` in {CONFIG}." if isinstance(error, MessageRefused) else ""
        workspace.tell(f"Recorded, but the commit is pending. {error.cause}{advice}")
    except Damaged as error:
        workspace.tell(f"Recorded, but the commit is pending. {error.cause} {error.hint}")
    return None


def own_paths(workspace: Workspace) -> list[str]:
    """passdown's staged files, and its config. Naming the folder would make git reread it all."""
    if workspace.home.is_local:
        return []
    plans = read_text(str(workspace.home.root / PLANS)).splitlines()
    git, views = workspace.git, [*workspace.config.committed_views, *plans]
    own = git.staged(FOLDER, *views) | git.indexed(CONFIG)
    # A commit takes each file from the disk, where it may have changed since it was staged.
    files.require_sound(workspace.home, own)
    editable = [path for path in own if not path.startswith(JOURNAL)]
    withheld = {*editable} - {*without_secrets(workspace, editable)}
    own -= withheld
    if len(own) <= _MOST_NAMED:
        return sorted(own)
    files.require_sound(workspace.home, git.unstaged(JOURNAL))  # The folder takes these along.
    for top in (JOURNAL, *views):
        below = {path for path in own if path.startswith(f"{top}/")}
        if below and not any(path.startswith(f"{top}/") for path in withheld):
            own = own - below | {top}
    return sorted(own)


def staged_paths(workspace: Workspace) -> list[str]:
    """passdown's files that are staged as they stand on the disk."""
    paths = own_paths(workspace)
    git = workspace.git
    return sorted(git.staged(*paths) - git.unstaged(*paths)) if paths else []


def without_secrets(workspace: Workspace, paths: list[str]) -> list[str]:
    """Those that passdown may stage or commit. It says why it leaves each other one."""
    if not (paths and workspace.git.usable) or workspace.home.is_local:
        return paths
    unfit = workspace.door().unfit_for_git(paths)
    for why in unfit.values():
        workspace.tell(f"{why} passdown leaves it out of git. If it is no secret, `git add` it.")
    return [path for path in paths if path not in unfit]


def commit_paths(
    git: Repository, messages: list[str], users: list[str], own: list[str]
) -> str | None:
    """Commits under the first message that the hooks take. They are never skipped."""
    message, *others = messages
    if git.is_merging:
        merging.settle(git)
    try:
        return git.commit(message, users + own)
    except MessageRefused:
        if not others:
            raise
        return commit_paths(git, others, users, own)
    except GitFailed:
        # pre-commit's formatters fail after they change a file. Nobody need review one of ours.
        reformatted = git.unstaged(*own) - git.unstaged(CONFIG, JOURNAL) if own else None
        if not reformatted:
            raise
        git.stage(sorted(reformatted))
        return commit_paths(git, messages, users + own, [])


def own_subjects(subject: str, commit_format: str) -> list[str]:
    """For one of passdown's own commits: each is tried if a hook refuses the one before."""
    plain = subject.replace(":", "").lower()
    formats = [commit_format] if commit_format else _CONVENTIONAL
    formatted = [re.sub(r"\{\w*\}", lambda _: plain, each) for each in formats]
    return formatted if commit_format else [subject, *formatted]
