"""Which files a new project adopts, and where its views go. Nothing is written here."""

from typing import NamedTuple

import msgspec

from passdown.api.adoption.discovery import Discovery
from passdown.api.intake import sources
from passdown.api.intake.sources import Source
from passdown.api.workspace import Workspace
from passdown.exports.logs.handoffs import is_handoff
from passdown.store import settings
from passdown.store.disk import read_if_there
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput, Refused
from passdown.store.places import CONFIG, FOLDER


class Choice(NamedTuple):
    settings: dict[str, str]
    copies: tuple[Source, ...] = ()  # Files from outside the project.
    note: Source | None = None


def draft_config(workspace: Workspace) -> Config:
    """A config may come before `init`, to give the names of a list's keys."""
    import tomllib

    try:
        text = (read_if_there(workspace.home.config) or b"").decode("utf-8-sig")
        return msgspec.convert(tomllib.loads(text), Config)
    except ValueError as error:
        raise BadInput(f"{CONFIG} cannot be read: {error}.", "Mend it there.") from None


def for_new_project(
    discovery: Discovery, features: Source | None, progress: Source | None
) -> Choice:
    workspace, config = discovery.workspace, discovery.config
    features = features or discovery.feature_list()
    list_path = features.path if features else config.features
    progress, note = progress or discovery.log(list_path), discovery.handoff(list_path)
    log_path = progress.path if progress else config.progress
    if list_path == log_path:
        raise BadInput("The list and the log cannot be one file.", "Name another with --progress.")
    if features:
        _check(workspace, features, sources.as_list(workspace, features, config).text)
    for source in filter(None, (progress, note)):
        _check(workspace, source, sources.as_prose(source)[0])
    taken = _is_the_users(workspace, config) or config.handoff in (list_path, log_path)
    handoff = f"{FOLDER}/HANDOFF.md" if taken else config.handoff
    views = {"features": list_path, "progress": log_path, "handoff": handoff}
    settings.parse(settings.first_text(msgspec.convert(views, Config)).encode())
    for path in views.values():
        if workspace.home.inside(path).is_dir():
            raise BadInput(f"{path} is a folder, and passdown needs its name.", "Rename it.")
    return Choice(views, tuple(s for s in (features, progress) if s and s.outside), note)


def for_first_list(discovery: Discovery, features: Source | None) -> Choice:
    """A project that was set up with no list takes on the name of its first."""
    workspace = discovery.workspace
    if not (features := features or discovery.feature_list()):
        return Choice({})
    _check(workspace, features, sources.as_list(workspace, features, discovery.config).text)
    return Choice({"features": features.path}, (features,) if features.outside else ())


def _check(workspace: Workspace, source: Source, text: str) -> None:
    sources.require_no_new_secret(workspace, source, text)
    present = read_if_there(workspace.home.inside(source.path)) if source.outside else None
    if present and present != source.content:
        cause = f"{source.path} cannot be copied in: the project has another file of that name."
        raise Refused(cause, "Rename one of them.")


def _is_the_users(workspace: Workspace, config: Config) -> bool:
    """Whether the place of the handoff note is taken, on a file system of either case."""
    if config.handoff != Config().handoff or config.commit_handoff:
        return False
    if workspace.git.ask("ls-files", "--", f":(icase){config.handoff}"):
        return True
    note = sources.found(workspace, config.handoff)
    return note is not None and not is_handoff(sources.as_prose(note)[0])
