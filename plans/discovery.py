"""Looks through a project for its list, its log, its handoff note and its agents' instructions."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from posixpath import dirname
from typing import NamedTuple

import msgspec

from passdown.exports.adoption import Order
from passdown.model.config import Config
from passdown.model.errors import BadInput, Refused
from passdown.model.text import some
from passdown.plans import file_names, followed, sources
from passdown.plans.copies import project_paths
from passdown.plans.file_names import (
    is_set_aside,
    is_surely_a_log,
    list_rank,
    rank_handoffs,
    rank_lists,
    rank_logs,
)
from passdown.plans.formats.format import NoTasks
from passdown.plans.formats.json_reader import read_list, require_plan
from passdown.plans.formats.markdown import Checklist
from passdown.plans.formats.registry import OWNED, Place, family, find_plans, place_of
from passdown.plans.logs.reader import decode_prose, is_handoff, read_log
from passdown.plans.sources import Source
from passdown.store.workspace import Workspace
from passdown.system import config as settings
from passdown.system.disk import read_if_there
from passdown.system.places import CONFIG, FOLDER

_MOST_CANDIDATES = 30
_MUCH_LARGER = 4


class Discovery:
    def __init__(self, workspace: Workspace, config: Config) -> None:
        self.workspace = workspace
        self.config = config
        self._no_plans: set[str] = set()

    @cached_property
    def paths(self) -> list[str]:
        return project_paths(self.workspace)

    def plan(self) -> Source | list[Place]:
        """A JSON list, or else plans of another tool. Those where the caller stands come first."""
        if named := self._named(self.config.features, Config().features):
            return named
        root, folder = self.workspace.home.root, self.workspace.folder
        here = "".join(f"{part}/" for part in folder.relative_to(root).parts)
        for prefix in dict.fromkeys([here, ""]):
            paths = [path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)]
            places = [place for place in find_plans(paths) if _is_near(place)]
            places = [Place(kind, prefix + path) for kind, path in places if path.isprintable()]
            lists = [place.path for place in places if not place.format.owned]
            owned = [place for place in places if place.format.owned]
            if found := self._feature_list(lists, bool(owned)) or self._owned(owned):
                return found
        return []

    def _feature_list(self, paths: list[str], has_rival: bool) -> Source | None:
        candidates = self._read(paths)
        lists = [source for source in candidates if self._is_list(source, has_rival)]
        if not lists:
            if others := [s.path for s in candidates if s.path not in self._no_plans]:
                names = some(others, 3)
                self.workspace.tell(f"Passed over {names}. To adopt one, use --features FILE.")
            return None
        rank = list_rank(lists[0].path)
        equals = [source for source in lists if list_rank(source.path) == rank]
        chosen = max(equals, key=lambda source: len(source.content))
        why = "it is the largest" if equals[1:] else "its name and place are the most usual"
        self._explain(chosen, lists, why, "--features")
        return chosen

    def _owned(self, places: list[Place]) -> list[Place]:
        while places:
            first = family(places)
            places = [place for place in places if place not in first]
            try:
                found = followed.readable(self.workspace, first, self.config)
            except NoTasks as error:
                self._pass_over(first[0].path, error)
                continue
            if places:
                others = some([*dict.fromkeys(place.folder or place.path for place in places)], 3)
                self.workspace.tell(f"Passed over {others}. To follow one: `passdown plan add`.")
            return found
        return []

    def _pass_over(self, path: str, error: NoTasks) -> None:
        if path not in self._no_plans:
            self._no_plans.add(path)
            self.workspace.tell(error.cause)

    def log(self, list_path: str) -> Source | None:
        if named := self._named(self.config.progress, Config().progress):
            return named
        candidates = self._read(rank_logs(self.paths, list_path))
        logs = [source for source in candidates if self._is_log(source, list_path)]
        if not logs:
            return None
        chosen, why = logs[0], "it is nearest to the list"
        largest = max(logs, key=lambda source: len(source.content))
        near = dirname(largest.path) == dirname(chosen.path)
        if len(largest.content) > len(chosen.content) * (1 if near else _MUCH_LARGER):
            chosen, why = largest, "it is the largest"
        self._explain(chosen, logs, why, "--progress")
        return chosen

    def handoff(self, list_path: str) -> Source | None:
        notes = rank_handoffs(self.paths, list_path)
        near = [p for p in notes if dirname(p) in ("", dirname(list_path)) and not is_set_aside(p)]
        return next(iter(self._read(near)), None)

    def orders(self, views: list[str]) -> list[Order]:
        mask = self.workspace.secrets().mask
        return [
            Order(source.path, line, mask(text))
            for source in self._read(sorted(filter(file_names.is_prompt, self.paths), key=len))
            for line, text in file_names.hand_edit_orders(
                decode_prose(source.content, "")[0], views
            )
        ]

    def _named(self, path: str, default: str) -> Source | None:
        """A file that a config written beforehand names."""
        return None if path == default else sources.found(self.workspace, path)

    def _is_list(self, source: Source, has_rival: bool) -> bool:
        """Apps keep map data and sales copy in a `features.json` too. A plan has statuses."""
        if is_set_aside(source.path):
            return False
        name = source.path.rpartition("/")[2].lower()
        usual = list_rank(source.path) == (False, False, 0) or "list" in name or "prd" in name
        try:
            entries = require_plan(read_list(source.content, source.path, self.config)).entries
        except NoTasks as error:
            if source.path == self.config.features and not has_rival:
                return True  # The list view would take its place, so it is refused with its cause.
            if usual:
                self._pass_over(source.path, error)
            return False
        except BadInput:
            # A broken list is to be refused with its cause, not passed over for a lesser one.
            return usual or b'"passes"' in source.content
        return (usual and not has_rival) or any(entry.keys.status for entry in entries)

    def _is_log(self, source: Source, list_path: str) -> bool:
        folder = dirname(source.path)
        if source.path == self.config.progress:
            return True
        if is_set_aside(source.path.removeprefix(dirname(list_path))):
            return False
        if folder in ("", dirname(list_path)):
            return True
        # Elsewhere it may be another list's log, or the manual of a progress bar.
        if any(dirname(other) == folder for other in self._lists):
            return False
        entries = read_log(decode_prose(source.content, source.path)[0]).entries
        return is_surely_a_log(source.path) or any(entry.day or entry.title for entry in entries)

    @cached_property
    def _lists(self) -> list[str]:
        return rank_lists(self.paths)

    def _explain(self, chosen: Source, among: list[Source], why: str, flag: str) -> None:
        if others := [source.path for source in among if source is not chosen]:
            self.workspace.tell(
                f"Chose {chosen.path} over {some(others, 3)}: {why}."
                f" To adopt another, use {flag} FILE."
            )

    def _read(self, paths: Iterable[str]) -> list[Source]:
        found = []
        for path in [path for path in paths if path.isprintable()][:_MOST_CANDIDATES]:
            with suppress(BadInput):  # A link that leads out of the project, or a huge file.
                found.append(sources.found(self.workspace, path))
        return [source for source in found if source]


def _is_near(place: Place) -> bool:
    """A `TODO.md` deep in the tree is some part's notes, and not the project's plan."""
    plain = OWNED[Checklist.name]
    is_plain = place.format is plain
    return not is_plain or (plain.depth(place.path) <= 1 and ".claude/" not in place.path)


# Which files a new project adopts, and where its views go. Nothing is written here.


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
        raise BadInput(
            f"{CONFIG} cannot be read: {error}.", "Mend it there.", code="bad-config"
        ) from None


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
        require_room(workspace, config, source, sources.as_prose(source)[0])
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
        return Choice({}, plans=tuple(followed.readable(workspace, plan, config)))
    copies = (plan,) if plan.outside else ()
    if (place := _place(plan)).format.owned and plan.outside:
        file = place.format.read({plan.path: plan.content}, plan.path, config)
        require_room(workspace, config, plan, file.texts[plan.path])
        return Choice({}, copies, plans=(place,))
    require_room(workspace, config, plan, sources.as_list(workspace, plan, config).text)
    return Choice({"features": plan.path}, copies)


def _place(source: Source) -> Place:
    return place_of(source.path, {source.path: source.content})


def require_room(workspace: Workspace, config: Config, source: Source, text: str) -> None:
    workspace.door(config).admit(source.path, text)
    present = read_if_there(workspace.home.inside(source.path)) if source.outside else None
    if present and present != source.content:
        cause = f"{source.path} cannot be copied in: the project has another file of that name."
        raise Refused(cause, "Rename one of them.", code="file-exists")


def _is_the_users(workspace: Workspace, config: Config) -> bool:
    """Whether the place of the handoff note is taken, on a file system of either case."""
    if config.handoff != Config().handoff or config.commit_handoff:
        return False
    if workspace.git.tracks(config.handoff, any_case=True):
        return True
    note = sources.found(workspace, config.handoff)
    return note is not None and not is_handoff(sources.as_prose(note)[0])
