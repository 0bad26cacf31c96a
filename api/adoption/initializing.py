"""`passdown init`. Everything is read and checked before anything is written."""

import os
from typing import NamedTuple

import msgspec
from msgspec import structs

from passdown.api import setting_up, views
from passdown.api.adoption import base_check, importing, sources, taking_in
from passdown.api.adoption.discovery import Discovery
from passdown.api.adoption.sources import Source
from passdown.api.loop.committing import commit_own_files
from passdown.api.recorder import Recorder, recording
from passdown.api.workspace import Workspace
from passdown.exports.adoption import Initialized
from passdown.exports.logs.handoffs import is_handoff
from passdown.exports.logs.reading import adopted_log, read_log
from passdown.exports.views.progress import write_progress
from passdown.store import settings
from passdown.store.disk import read_if_there
from passdown.store.git.repository import GitFailed
from passdown.store.home import CONFIG, FOLDER, JOURNAL
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput, Damaged, Refused
from passdown.store.model.text import accept

File = str | os.PathLike[str]


class _Choice(NamedTuple):
    features: Source | None
    progress: Source | None
    handoff: Source | None


def initialize(
    workspace: Workspace,
    features: File | None,
    progress: File | None,
    check: str | None,
    commit: bool,
) -> Initialized:
    if check is not None and accept(check, "--base-check") != check.strip():
        raise BadInput("--base-check seems to hold a secret.", "Read it from the environment.")
    named = [
        None if file is None else sources.given(workspace, file) for file in (features, progress)
    ]
    created = not _has_events(workspace)
    config = _draft_config(workspace) if created else workspace.config
    discovery = Discovery(workspace, config)
    choice = _choose(workspace, discovery, *named) if created else _Choice(None, None, None)
    wanted = _views(workspace, config, choice) if created else _late_list(workspace, named[0])
    ignore_is_clean = not workspace.git.ask("status", "--porcelain", "--", ".gitignore")

    workspace.home.make_local()
    written: list[str] = []
    if check is not None:
        wanted["base_check"], written = base_check.write(workspace, check.strip())
    written += _update_config(workspace, wanted)
    written += setting_up.write_files(workspace, structs.replace(config, **wanted))
    if created:
        written += [CONFIG, setting_up.ATTRIBUTES]
    _stage(workspace, [path for path in written if path != ".gitignore" or ignore_is_clean])

    with recording(workspace, publish=True) as recorder:
        if recorder.state.project is None:
            _adopt(recorder, choice)
        for source in filter(None, [] if created else named):
            if said := importing.import_source(recorder, source):
                workspace.tell(said)
        plan = recorder.state.plan
        log = write_progress(views.projection(recorder.journal).entries)
    also = tuple(
        p for p in written if p == base_check.SCRIPT or (p == ".gitignore" and ignore_is_clean)
    )
    made = (
        commit_own_files(workspace, "Set up passdown", also)
        if commit and (written or any(named))
        else None
    )
    base_check.mention_if_off(workspace)
    config = workspace.config
    return Initialized(
        root=str(workspace.home.root),
        created=created,
        features=config.features,
        total=len(plan),
        passing=sum(feature.passes for feature in plan),
        progress=config.progress,
        entries=len(read_log(log).entries),
        base_check=config.base_check,
        commit=made,
        orders=discovery.orders([config.features, config.progress]),
    )


def _has_events(workspace: Workspace) -> bool:
    """False too for a config written by hand, and after an `init` that was killed."""
    home = workspace.home
    if home.journal.exists() or (home.config.exists() and home.database.exists()):
        with workspace.journal() as journal:
            if journal.state.project:
                return True
    if workspace.git.ask("ls-files", "--", JOURNAL):
        raise Damaged(f"git holds a journal, but {JOURNAL} is missing from the work tree.")
    return False


def _draft_config(workspace: Workspace) -> Config:
    """A config may come before `init`, to give the names of a list's keys."""
    import tomllib

    try:
        text = (read_if_there(workspace.home.config) or b"").decode("utf-8-sig")
        return msgspec.convert(tomllib.loads(text), Config)
    except ValueError as error:
        raise BadInput(f"{CONFIG} cannot be read: {error}.", "Mend it there.") from None


def _choose(
    workspace: Workspace, discovery: Discovery, features: Source | None, progress: Source | None
) -> _Choice:
    config, usual = discovery.config, Config()
    if not features and config.features != usual.features:
        features = sources.found(workspace, config.features)
    features = features or discovery.feature_list()
    list_path = features.path if features else config.features
    if not progress and config.progress != usual.progress:
        progress = sources.found(workspace, config.progress)
    choice = _Choice(features, progress or discovery.log(list_path), discovery.handoff(list_path))
    for source in filter(None, choice):
        text = (
            sources.as_list(workspace, source, config).text
            if source is features
            else sources.as_prose(source)[0]
        )
        sources.check_for_secrets(workspace, source, text)
        _require_room(workspace, source)
    return choice


def _require_room(workspace: Workspace, source: Source) -> None:
    present = read_if_there(workspace.home.inside(source.path)) if source.outside else None
    if present not in (None, source.content):
        cause = f"{source.path} cannot be copied in: the project has another file of that name."
        raise Refused(cause, "Rename one of them.")


def _views(workspace: Workspace, config: Config, choice: _Choice) -> dict[str, str]:
    wanted = {
        "features": choice.features.path if choice.features else config.features,
        "progress": choice.progress.path if choice.progress else config.progress,
        "handoff": config.handoff,
    }
    if _is_the_users(workspace, config) or config.handoff in list(wanted.values())[:2]:
        wanted["handoff"] = f"{FOLDER}/HANDOFF.md"
    if wanted["features"] == wanted["progress"]:
        raise BadInput("The list and the log cannot be one file.", "Name another with --progress.")
    settings.parse(settings.first_text(structs.replace(config, **wanted)).encode())
    for path in wanted.values():
        if workspace.home.inside(path).is_dir():
            raise BadInput(f"{path} is a folder, and passdown needs its name.", "Rename it.")
    return wanted


def _is_the_users(workspace: Workspace, config: Config) -> bool:
    """Whether the place of the handoff note is taken, on a file system of either case."""
    if config.handoff != Config().handoff or config.commit_handoff:
        return False
    if workspace.git.ask("ls-files", "--", f":(icase){config.handoff}"):
        return True
    note = sources.found(workspace, config.handoff)
    return note is not None and not is_handoff(sources.as_prose(note)[0])


def _late_list(workspace: Workspace, source: Source | None) -> dict[str, str]:
    """A project that was set up with no list takes on the name of the first that it is given."""
    if source is None or source.outside:
        return {}
    with workspace.journal() as journal:
        if journal.state.features:
            return {}
    sources.as_list(workspace, source, workspace.config)
    return {"features": source.path}


def _update_config(workspace: Workspace, wanted: dict[str, str]) -> list[str]:
    """Changes a config that is there, and keeps its comments."""
    if not wanted or (present := read_if_there(workspace.home.config)) is None:
        return []
    import tomlkit

    document = tomlkit.parse(present.decode("utf-8-sig"))
    if not (changes := {key: value for key, value in wanted.items() if document.get(key) != value}):
        return []
    document.update(changes)
    workspace.home.write(CONFIG, tomlkit.dumps(document).encode())
    return [CONFIG]


def _stage(workspace: Workspace, paths: list[str]) -> None:
    if workspace.git.top is None:
        return
    try:
        workspace.git.stage(paths)
    except GitFailed as error:
        workspace.tell(f"passdown's own files are not staged. {error.cause}")


def _adopt(recorder: Recorder, choice: _Choice) -> None:
    workspace = recorder.workspace
    setting_up.record_creation(recorder)
    if source := choice.features:
        file = sources.as_list(workspace, source, workspace.config)
        taking_in.first_list(recorder, file)
        taking_in.announce_encoding(recorder, source.path, source.content, file.encoding)
    # Of the log and the note, the later one has the last word on what comes next.
    note = sources.as_prose(choice.handoff)[0] if choice.handoff else ""
    if choice.handoff and not is_handoff(note):
        taking_in.handoff(recorder, choice.handoff.path, note)
    if (source := choice.progress) and source.content:
        text, encoding = sources.as_prose(source)
        recorder.record(adopted_log(source.path, text))
        taking_in.announce_encoding(recorder, source.path, source.content, encoding)
    if choice.handoff:
        taking_in.handoff(recorder, choice.handoff.path, note)
