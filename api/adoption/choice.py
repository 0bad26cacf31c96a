"""Which files a new project adopts, and where its views go. Nothing is written here."""

import os
from typing import NamedTuple

import msgspec

from passdown.api.adoption.discovery import Discovery
from passdown.api.intake import inspection, sources
from passdown.api.intake.sources import Source
from passdown.api.workspace import Workspace
from passdown.exports.logs.handoffs import is_handoff
from passdown.exports.plans.formats import Place, place_of
from passdown.store import settings
from passdown.store.disk import read_if_there
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput, Refused
from passdown.store.places import CONFIG, FOLDER


class Choice(NamedTuple):
    settings: dict[str, str]
    copies: tuple[Source, ...] = ()  # Files from outside the project.
    note: Source | None = None
    plans: tuple[Place, ...] = ()  # Those that another tool owns.


def named_plan(workspace: Workspace, name: str | os.PathLike[str]) -> Source | list[Place]:
    """A JSON list, a plan file from outside the project, or plans that another tool owns."""
    if not (workspace.folder / name).is_dir():
        source = sources.given(workspace, name)
        if source.outside or not _place(source).format.owned:
            return source
    places = sources.places(workspace, name)
    is_list = not places[0].format.owned
    return (is_list and sources.found(workspace, places[0].path)) or places


def draft_config(workspace: Workspace) -> Config:
    """A config may come before `init`, to give the names of a list's keys."""
    import tomllib

    try:
        text = (read_if_there(workspace.home.config) or b"").decode("utf-8-sig")
        return msgspec.convert(tomllib.loads(text), Config)
    except ValueError as error:
        raise BadInput(f"{CONFIG} cannot be read: {error}.", "Mend it there.") from None


def for_new_project(
    discovery: Discovery, plan: Source | list[Place] | None, progress: Source | None
) -> Choice:
    workspace, config = discovery.workspace, discovery.config
    first = for_first_plan(discovery, plan)
    list_path = first.settings.get("features", config.features)
    if (
        first.plans
        and "features" not in first.settings
        and workspace.home.inside(list_path).exists()
    ):
        list_path = f"{FOLDER}/features.json"  # That file was not chosen, so it stays the user's.
    # A log lies beside a plain plan, and at the root of a project whose tool has a folder.
    beside = next((p.path for p in first.plans if p.format.name == "markdown"), list_path)
    progress, note = progress or discovery.log(beside), discovery.handoff(beside)
    log_path = progress.path if progress else config.progress
    if log_path in (list_path, *(place.path for place in first.plans)):
        raise BadInput("The list and the log cannot be one file.", "Name another with --progress.")
    for source in filter(None, (progress, note)):
        require_room(workspace, source, sources.as_prose(source)[0])
    taken = _is_the_users(workspace, config) or config.handoff in (list_path, log_path)
    handoff = f"{FOLDER}/HANDOFF.md" if taken else config.handoff
    views = {"features": list_path, "progress": log_path, "handoff": handoff}
    settings.parse(settings.first_text(msgspec.convert(views, Config)).encode())
    for path in views.values():
        if workspace.home.inside(path).is_dir():
            raise BadInput(f"{path} is a folder, and passdown needs its name.", "Rename it.")
    copies = (*first.copies, *([progress] if progress and progress.outside else []))
    return Choice(views, copies, note, first.plans)


def for_first_plan(discovery: Discovery, plan: Source | list[Place] | None) -> Choice:
    """A project that was set up with no list takes on the name of its first."""
    workspace, config = discovery.workspace, discovery.config
    if isinstance(plan := plan or discovery.plan(), list):
        return Choice({}, plans=tuple(inspection.readable(workspace, plan, config)))
    copies = (plan,) if plan.outside else ()
    if (place := _place(plan)).format.owned and plan.outside:
        file = place.format.read({plan.path: plan.content}, plan.path, config)
        require_room(workspace, plan, file.texts[plan.path])
        return Choice({}, copies, plans=(place,))
    require_room(workspace, plan, sources.as_list(workspace, plan, config).text)
    return Choice({"features": plan.path}, copies)


def _place(source: Source) -> Place:
    return place_of(source.path, {source.path: source.content})


def require_room(workspace: Workspace, source: Source, text: str) -> None:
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
