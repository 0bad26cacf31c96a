"""`passdown init`. Everything is read and checked before anything is written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import cast, get_args

from passdown.exports.adoption import Initialized
from passdown.model.errors import BadInput, Refused
from passdown.model.files import EditNoticed, HandoffAdopted, ListAdopted, LogAdopted
from passdown.model.state import State
from passdown.model.text import accept, some
from passdown.plans import adoption, followed, log_edits, sources
from passdown.plans.discovery import (
    Choice,
    Discovery,
    draft_config,
    for_first_plan,
    for_new_project,
    named_plan,
)
from passdown.plans.formats.registry import Place
from passdown.plans.logs.reader import read_log
from passdown.plans.sources import Source
from passdown.plans.trunk import require_branch, suggest_trunk
from passdown.store import spare
from passdown.store.commits import commit_own_files
from passdown.store.workspace import Workspace
from passdown.system.disk import read_if_there
from passdown.system.git import drivers
from passdown.system.git.command import GitFailed
from passdown.system.places import CONFIG, FOLDER, IGNORE, IGNORE_ALL, JOURNAL

SCRIPT = "init.sh"
COMMAND = f"./{SCRIPT}"

_HEADER = """\
#!/bin/sh
# The base check, run by `passdown start` and `passdown end`. Keep it safe to rerun.
set -e
cd "$(dirname "$0")"
"""


def _write_script(workspace: Workspace, command: str) -> tuple[str, list[str]]:
    """The setting that runs this command, and the paths written for it."""
    file = workspace.home.inside(SCRIPT)
    present, script = read_if_there(file), f"{_HEADER}{command}\n".encode()
    if SCRIPT in command:  # The script must not call itself.
        return command, []
    if present not in (None, script):
        workspace.tell(
            f"{SCRIPT} is there already, and stays as it is. The config holds the check."
        )
        return command, []
    workspace.home.write(SCRIPT, script)
    file.chmod(file.stat().st_mode | 0o111)
    return COMMAND, [SCRIPT]


def mention_if_off(workspace: Workspace) -> None:
    if not workspace.config.base_check and (workspace.home.root / SCRIPT).exists():
        workspace.tell(
            f"{SCRIPT} stays off, since such scripts often reset data or never exit."
            f" If it is safe to rerun: `passdown init --base-check {COMMAND}`."
        )


# A project that git never hears of, for a repository that is not one's own to change.


def settle(workspace: Workspace, wanted: bool, adopted: list[str]) -> None:
    """Makes the project local or shared. It is local anyway if git ignores it or its files."""
    git, home = workspace.git, workspace.home
    if wanted and git.usable and git.indexed(CONFIG):
        raise Refused(
            f"git tracks {FOLDER}/ already, so it cannot be local.",
            "Leave out --local.",
            code="already-tracked",
        )
    if home.is_local and not wanted:
        home.inside(IGNORE).unlink()
        if home.config.exists():
            hide_views(workspace)  # So that only the user's own rules ignore them.
    probes = [CONFIG, f"{FOLDER}/.gitattributes"]
    if not wanted and git.usable and len(git.ignored(probes)) == len(probes):
        workspace.tell(f"git ignores {FOLDER}/, so passdown stays local and commits nothing.")
        wanted = True
    elif not wanted and git.usable and not git.indexed(CONFIG):
        ignored = sorted(git.ignored(adopted))
        if ignored:
            workspace.tell(
                f"git ignores {some(ignored, 3)}, so passdown stays local and commits nothing."
            )
            wanted = True
    if wanted:
        home.write(IGNORE, IGNORE_ALL)


def hide_views(workspace: Workspace) -> None:
    drivers.hide(workspace.git, workspace.config.views, hidden=workspace.home.is_local)


File = str | os.PathLike[str]
_FromFile = ListAdopted | LogAdopted | HandoffAdopted | EditNoticed


def initialize(
    workspace: Workspace,
    features: File | None,
    progress: File | None,
    check: str | None,
    commit: bool,
    *,
    here: bool = False,
    local: bool | None = None,
    trunk: str | None = None,
) -> Initialized:
    """With `local` None, the project stays as local or as shared as it is."""
    if here:
        workspace.move_home_here()
    require_branch(workspace, trunk or "")
    the_list = None if features is None else named_plan(workspace, features)
    the_log = None if progress is None else sources.given(workspace, progress)
    before = _state(workspace)
    discovery = Discovery(workspace, workspace.config if before else draft_config(workspace))
    masker = workspace.door(discovery.config).masker
    if check is not None and masker.find(accept(check, "--base-check")):
        raise BadInput("--base-check seems to hold a secret.", "Read it from the environment.")
    again = before is not None and _chooses_again(workspace, before, the_list, the_log)
    if before is None or again:
        chosen = for_new_project(discovery, the_list, the_log)
    elif not before.features or (isinstance(the_list, list) and not before.has_list):
        chosen = for_first_plan(discovery, the_list)
    else:
        chosen = Choice({})
        _mention_own_project(workspace)
    if trunk is not None:
        chosen.settings["trunk"] = trunk
    if again:
        _withdraw(workspace)

    if deleted := spare.deleted_project(workspace.home):
        workspace.tell(f"The events of the project that was here are in {deleted.save_aside()}.")
    local = workspace.home.is_local if local is None else local
    written = _write(workspace, chosen, check, local, _adopted(discovery, chosen, before))
    # An earlier `init` may have been killed, or told not to commit.
    is_due = bool(written) or not workspace.git.is_committed(CONFIG)
    with workspace.transaction(publish=is_due, thorough=True) as tx:
        if adoption.is_blank(workspace, tx.state):
            adoption.whole_project(tx)
        followed.add(tx, list(chosen.plans))
        if chosen.note and chosen.note.path != workspace.config.handoff:
            adoption.handoff(tx, chosen.note, outranks_log=False)
        plan, log = tx.state.plan, log_edits.projected(tx.journal)
    with _note_untracked(workspace) as gone:
        paths, is_due = written + gone, is_due or bool(gone)
        made = commit_own_files(workspace, "Set up passdown", paths) if commit and is_due else None

    mention_if_off(workspace)
    suggest_trunk(workspace)
    config = workspace.config
    return Initialized(
        root=str(workspace.home.root),
        created=before is None or again,
        features=_where(tx.state) or config.features,
        total=len(plan),
        passing=sum(feature.passes for feature in plan),
        progress=config.progress,
        entries=len(read_log(log).entries),
        base_check=config.base_check,
        commit=made,
        local=workspace.home.is_local,
        plans=len(tx.state.open_plans) + bool(tx.state.listed),
        orders=discovery.orders([config.features, config.progress]),
    )


@contextmanager
def _note_untracked(workspace: Workspace) -> Iterator[tuple[str, ...]]:
    """Takes the live note out of git, where every step would change it. Yields what to commit."""
    config, git, home = workspace.config, workspace.git, workspace.home
    path, is_live = config.handoff, git.usable and not (config.commit_handoff or home.is_local)
    if not (is_live and git.tracks(path)):
        yield ()
        return
    git.unstage([path])
    workspace.tell(f"git no longer tracks {path}. To commit it, set `commit_handoff = true`.")
    note = read_if_there(home.inside(path))
    home.inside(path).unlink(missing_ok=True)  # Or the commit would take it from the disk again.
    try:
        yield (path,) if git.is_committed(path) else ()
    finally:
        home.write(path, note or b"")


def _where(state: State) -> str | None:
    """The plan's file, or the folder of several."""
    homes = [] if state.has_list else [plan.home for plan in state.open_plans]
    return (homes[1:] and homes[0].folder) or homes[0].path if homes else None


def _mention_own_project(workspace: Workspace) -> None:
    if workspace.folder != workspace.home.root:
        workspace.tell(
            f"This folder belongs to the project in {workspace.home.root}."
            " `passdown init --here` makes it a project of its own."
        )


def _state(workspace: Workspace) -> State | None:
    """None too for a config written by hand, and after an `init` that was killed."""
    home = workspace.home
    if home.journal.exists() or (home.config.exists() and home.database.exists()):
        with workspace.journal() as journal:
            if not adoption.is_blank(workspace, journal.state):
                return journal.state
    adoption.require_no_lost_journal(workspace)
    return None


def _chooses_again(
    workspace: Workspace,
    state: State,
    the_list: Source | list[Place] | None,
    the_log: Source | None,
) -> bool:
    """Whether other files are named than those adopted. That is allowed until work has begun."""
    config, inside = workspace.config, workspace.home.inside
    plans = [config.features] * state.has_list + [plan.home.path for plan in state.open_plans]
    asked = the_list if isinstance(the_list, list) else [the_list]
    named = [(the_log, [config.progress]), *((source, plans) for source in asked if plans)]
    if isinstance(the_list, list) and any(place.path in plans for place in the_list):
        del named[1:]  # The others of its folder have no tasks yet, or were closed.
    for source, kept in named:
        if source and inside(source.path) not in map(inside, kept):
            with workspace.journal() as journal:
                untouched = not journal.events.pending() and not state.sessions
            if untouched and len(list(workspace.home.journal.rglob("*.jsonl"))) == 1:
                return True
            raise Refused(
                f"This project keeps {kept[0]}, and work has been recorded since it was set up.",
                f"To add {source.path} to that, use `passdown import`.",
                code="already-set-up",
            )
    return False


def _withdraw(workspace: Workspace) -> None:
    """Takes the first `init` out of view. The database and git's history keep its events."""
    if workspace.git.usable:
        workspace.git.remove(JOURNAL)
    for file in workspace.home.journal.rglob("*.jsonl"):
        file.unlink()


def _adopted(discovery: Discovery, chosen: Choice, before: State | None) -> list[str]:
    """The files whose words the journal holds, or is about to. The live note is passdown's own."""
    workspace, config = discovery.workspace, discovery.config
    views = {"features": config.features, "progress": config.progress, "handoff": config.handoff}
    views |= chosen.settings
    paths = [views["features"], views["progress"], *([chosen.note.path] if chosen.note else [])]
    for place in chosen.plans:
        paths += followed.read(workspace, place, config)[1].texts
    paths = [path for path in paths if (workspace.home.root / path).exists()]
    if before and workspace.home.is_local:
        for plan in before.plans.values():
            paths += [plan.home.path, *plan.copies]
        with workspace.journal() as journal:
            for event in journal.events.select(*get_args(_FromFile)):
                paths.append(cast(_FromFile, event.data).path)
    return [p for p in paths if p != views["handoff"] and not p.startswith(f"{FOLDER}/")]


def _write(
    workspace: Workspace, chosen: Choice, check: str | None, local: bool, adopted: list[str]
) -> tuple[str, ...]:
    """Writes and stages passdown's own files, and returns those that are ours to commit."""
    home, git = workspace.home, workspace.git
    users_changes, was_local = git.has_changes(".gitignore"), home.is_local
    home.make_local()
    settle(workspace, local, adopted)
    for source in chosen.copies:
        home.write(source.path, source.content)
    settings, written = dict(chosen.settings), list[str]()
    if check is not None and home.is_local:
        settings["base_check"] = check.strip()
    elif check is not None:
        settings["base_check"], written = _write_script(workspace, check.strip())
    written += adoption.write_files(workspace, settings)
    if home.is_local or was_local:
        hide_views(workspace)
        written += [CONFIG, adoption.ATTRIBUTES]
    if was_local:  # A publish stages only the attachments of its own events.
        written += [str(file.relative_to(home.root)) for file in home.journal.glob("attachments/*")]
    ours = [path for path in written if path != ".gitignore" or not users_changes]
    with suppress(GitFailed):  # The publish that follows says why git cannot stage.
        if git.usable and not home.is_local:
            git.stage(ours)
    return tuple(ours)
