"""Commits: the user's paths, and passdown's own files."""

import os

from msgspec import Struct

from passdown.api.loop import subjects
from passdown.api.sessions import lifecycle
from passdown.api.sessions.endings import record_commits
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.git.command import GitFailed
from passdown.store.git.repository import MessageRefused, Repository
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.text import accept
from passdown.store.places import CONFIG, FOLDER, JOURNAL, PLANS, read_text

_MOST_NAMED = 100  # Files on one command line.


class Committed(Struct):
    commit: str
    message: str


def commit(workspace: Workspace, message: str, paths: list[str]) -> Committed:
    message = workspace.secrets().mask(accept(message, "The message"))
    git = workspace.git
    if not git.usable:
        raise GitFailed(f"{workspace.home.root} is not in a git repository.", "Run `git init`.")
    if git.commit_id("MERGE_HEAD"):
        raise Refused(
            "A merge is under way.", "Conclude it with `git commit`, which is recorded too."
        )
    pathspec = [f":(literal){_from_root(workspace, path)}" for path in paths]
    if not git.run("status", "--porcelain", "--untracked-files=all", "--", *pathspec):
        raise Refused("Those paths hold no change to commit.", "See `git status`.")
    with transaction(workspace, publish=True) as tx:
        session = lifecycle.enter(tx)
        keys = [session.feature, *(item.feature for item in reversed(session.evidence))]
        feature = next(filter(None, map(tx.state.feature, keys)), None)
    if feature:
        message = subjects.with_feature(message, feature.id)
    # The user's hooks may take long, or call passdown, so no lock is held meanwhile.
    # `git add` fails on a path whose deletion is staged already.
    specs = zip(pathspec, paths, strict=True)
    if addable := [spec for spec, path in specs if _exists(workspace, path) or git.indexed(spec)]:
        git.add(addable)
    try:
        made = _commit(git, [message], pathspec, own_paths(workspace))
    except GitFailed:
        if reformatted := git.unstaged(*pathspec):  # By a hook, before it or the next one refused.
            git.stage(sorted(reformatted))
        raise
    if made is None:
        raise Refused("Those paths hold no change to commit.", "See `git status`.")
    with transaction(workspace) as tx:
        record_commits(tx, lifecycle.enter(tx))
    return Committed(made, message)


def commit_own_files(workspace: Workspace, message: str, also: tuple[str, ...] = ()) -> str | None:
    """Commits passdown's files alone. Where git will not, they wait for the next commit."""
    if workspace.git.top is None or workspace.home.is_local:
        return None
    try:
        paths = [*own_paths(workspace), *also]
        messages = subjects.own_subjects(message, workspace.config.commit_format)
        return _commit(workspace.git, messages, [], paths) if paths else None
    except GitFailed as error:
        advice = f" Set `commit_format` in {CONFIG}." if isinstance(error, MessageRefused) else ""
        workspace.tell(f"Recorded, but the commit is pending. {error.cause}{advice}")
        return None


def own_paths(workspace: Workspace) -> list[str]:
    """passdown's staged files, and its config. Naming the folder would make git reread it all."""
    if workspace.home.is_local:
        return []
    plans = read_text(str(workspace.home.root / PLANS)).splitlines()
    git, views = workspace.git, [*workspace.config.committed_views, *plans]
    staged = git.staged(FOLDER, *(f":(literal){view}" for view in views))
    if len(staged) > _MOST_NAMED:
        staged = {own for own in (FOLDER, *views) if any(path.startswith(own) for path in staged)}
    return [f":(literal){path}" for path in staged | git.indexed(CONFIG)]


def _commit(git: Repository, messages: list[str], users: list[str], own: list[str]) -> str | None:
    """Commits under the first message that the hooks take. They are never skipped."""
    message, *others = messages
    try:
        return git.commit(message, users + own)
    except MessageRefused:
        if not others:
            raise
        return _commit(git, others, users, own)
    except GitFailed:
        # pre-commit's formatters fail after they change a file. Nobody need review one of ours.
        reformatted = git.unstaged(*own) - git.unstaged(CONFIG, JOURNAL) if own else None
        if not reformatted:
            raise
        git.stage(sorted(reformatted))
        return _commit(git, messages, users + own, [])


def _exists(workspace: Workspace, path: str) -> bool:
    return os.path.lexists(workspace.folder / path)


def _from_root(workspace: Workspace, path: str) -> str:
    relative = os.path.relpath(workspace.folder / path, workspace.home.root)
    if relative.split(os.sep)[0] == os.pardir:
        raise BadInput(f"{path} is outside {workspace.home.root}.", "Commit it with plain git.")
    if relative != os.curdir and workspace.git.ignored([relative]):
        raise BadInput(f"git ignores {path}.", "Leave it out, or take it out of .gitignore.")
    if not _exists(workspace, path) and not workspace.git.is_committed(relative):
        raise BadInput(f"There is no file {path}.", "Check the path; nothing was committed.")
    return relative
