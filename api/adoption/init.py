"""`passdown init`. Everything is read and checked before anything is written."""

import os
from contextlib import suppress

from passdown.api.adoption import base_check, choice
from passdown.api.adoption.choice import Choice
from passdown.api.adoption.discovery import Discovery
from passdown.api.intake import log_edits, project_files, sources, whole_files
from passdown.api.intake.sources import Source
from passdown.api.loop.commits import commit_own_files
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.adoption import Initialized
from passdown.exports.logs.reader import read_log
from passdown.store.git.command import GitFailed
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.state import State
from passdown.store.model.text import accept
from passdown.store.places import CONFIG, JOURNAL

File = str | os.PathLike[str]


def initialize(
    workspace: Workspace,
    features: File | None,
    progress: File | None,
    check: str | None,
    commit: bool,
) -> Initialized:
    if check is not None and accept(check, "--base-check") != check.strip():
        raise BadInput("--base-check seems to hold a secret.", "Read it from the environment.")
    the_list, the_log = (
        None if f is None else sources.given(workspace, f) for f in (features, progress)
    )
    before = _state(workspace)
    discovery = Discovery(workspace, workspace.config if before else choice.draft_config(workspace))
    again = before is not None and _chooses_again(workspace, before, the_list, the_log)
    if before is None or again:
        chosen = choice.for_new_project(discovery, the_list, the_log)
    else:
        chosen = Choice({}) if before.features else choice.for_first_list(discovery, the_list)
    if again:
        _withdraw(workspace)

    written = _write(workspace, chosen, check)
    # An earlier `init` may have been killed, or told not to commit.
    is_due = bool(written) or not workspace.git.is_committed(CONFIG)
    with transaction(workspace, publish=is_due, thorough=True) as tx:
        if whole_files.is_blank(workspace, tx.state):
            whole_files.whole_project(tx)
        if chosen.note and chosen.note.path != workspace.config.handoff:
            whole_files.handoff(tx, chosen.note, outranks_log=False)
        plan, log = tx.state.plan, log_edits.projected(tx.journal)
    made = commit_own_files(workspace, "Set up passdown", written) if commit and is_due else None

    base_check.mention_if_off(workspace)
    config = workspace.config
    return Initialized(
        root=str(workspace.home.root),
        created=before is None or again,
        features=config.features,
        total=len(plan),
        passing=sum(feature.passes for feature in plan),
        progress=config.progress,
        entries=len(read_log(log).entries),
        base_check=config.base_check,
        commit=made,
        orders=discovery.orders([config.features, config.progress]),
    )


def _state(workspace: Workspace) -> State | None:
    """None too for a config written by hand, and after an `init` that was killed."""
    home = workspace.home
    if home.journal.exists() or (home.config.exists() and home.database.exists()):
        with workspace.journal() as journal:
            if not whole_files.is_blank(workspace, journal.state):
                return journal.state
    whole_files.require_no_lost_journal(workspace)
    return None


def _chooses_again(
    workspace: Workspace, state: State, the_list: Source | None, the_log: Source | None
) -> bool:
    """Whether other files are named than those adopted. That is allowed until work has begun."""
    config = workspace.config
    named = [(the_log, config.progress), (the_list if state.features else None, config.features)]
    for source, view in named:
        if source and workspace.home.inside(source.path) != workspace.home.inside(view):
            with workspace.journal() as journal:
                untouched = not journal.table.pending() and not state.sessions
            if untouched and len(list(workspace.home.journal.rglob("*.jsonl"))) == 1:
                return True
            raise Refused(
                f"This project keeps {view}, and work has been recorded since it was set up.",
                f"To add {source.path} to that, use `passdown import`.",
            )
    return False


def _withdraw(workspace: Workspace) -> None:
    """Takes the first `init` out of view. The database and git's history keep its events."""
    if workspace.git.usable:
        workspace.git.run("rm", "-rqf", "--ignore-unmatch", "--", JOURNAL)
    for file in workspace.home.journal.rglob("*.jsonl"):
        file.unlink()


def _write(workspace: Workspace, chosen: Choice, check: str | None) -> tuple[str, ...]:
    """Writes and stages passdown's own files, and returns those that are ours to commit."""
    users_changes = workspace.git.ask("status", "--porcelain", "--", ".gitignore")
    workspace.home.make_local()
    for source in chosen.copies:
        workspace.home.write(source.path, source.content)
    settings, written = dict(chosen.settings), list[str]()
    if check is not None:
        settings["base_check"], written = base_check.write(workspace, check.strip())
    written += project_files.write_files(workspace, settings)
    ours = [path for path in written if path != ".gitignore" or not users_changes]
    with suppress(GitFailed):  # The publish that follows says why git cannot stage.
        if workspace.git.usable:
            workspace.git.stage(ours)
    return tuple(ours)
