"""Looks at a followed plan's files: what they say, whether they are damaged, where they went."""

from contextlib import suppress
from typing import NamedTuple

from passdown.api.intake import sources
from passdown.api.intake.sources import Source
from passdown.api.plan_files import watch
from passdown.api.plan_files.copies import PlanCopies
from passdown.api.plan_files.work_tree import WorkTree, project_paths
from passdown.api.workspace import Workspace
from passdown.exports.plans.drift import Drift
from passdown.exports.plans.format import Files, NoTasks, PlanFile
from passdown.exports.plans.formats import FORMATS, Place, archived_as
from passdown.store.journal.journal import Journal
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.state import Plan, State


class Departure(NamedTuple):
    path: str  # Empty if a commit removed the plan.
    is_archived: bool = False


def place_of_plan(plan: Plan) -> Place:
    return Place(FORMATS[plan.home.format], plan.home.path)


def read(workspace: Workspace, place: Place, config: Config) -> tuple[Files, PlanFile]:
    files = WorkTree.at(workspace, place)
    if not files.keys() - place.format.companions(place.path):
        raise BadInput(f"{place.path} is missing.", "Check the path.")
    return files, place.format.read(files, place.path, config)


def readable(workspace: Workspace, places: list[Place], config: Config) -> list[Place]:
    """Those that hold tasks, and no secret that git has not. One at least must."""
    found, empty = [], None
    for place in places:
        try:
            files, file = read(workspace, place, config)
        except NoTasks as error:
            empty = empty or error
            continue
        for path, text in file.texts.items():
            sources.require_no_new_secret(workspace, Source(path, files[path]), text)
        found.append(place)
    if empty and not found:
        raise empty
    return found


def whereabouts(workspace: Workspace, state: State, plan: Plan) -> Departure | None:
    """Where a plan went that is no longer in its place. None if it is simply missing."""
    (kind, path), git = place_of_plan(plan), workspace.git
    paths = project_paths(workspace)
    archive = archived_as(path, paths)
    others = [other for other in kind.find(paths) if not watch.plan_at(state, other)]
    for other in [archive, *others] if archive else others:
        with suppress(BadInput):
            _, file = read(workspace, Place(kind, other), workspace.config)
            if Drift(state, plan.name, file).is_familiar:
                return Departure(other, other == archive)
    is_tracked = git.usable and (git.indexed(f":(literal){path}") or git.is_committed(path))
    return None if is_tracked or not git.versions(path, 1) else Departure("")


def cut_short(workspace: Workspace, journal: Journal, plan: Plan) -> str | None:
    """A file that is empty, or stops amid a line of its latest copy, is damaged and not edited."""
    files = WorkTree.at(workspace, place_of_plan(plan))
    ragged = [p for p in plan.copies if p in files and not files[p].endswith((b"\n", b"\n\0"))]
    restored = PlanCopies(journal, plan).restored(journal.state, workspace.config) if ragged else {}
    for path in ragged:
        whole, found = restored.get(path, b""), files[path]
        line, _, rest = whole[len(found) :].partition(b"\n")
        if whole.startswith(found) and line.strip() and (rest.strip() or not found):
            return path
    return None


def holds_tasks(workspace: Workspace, plan: Plan, path: str) -> bool:
    """Whether one file of a plan of many still reads."""
    with suppress(BadInput):
        kind = FORMATS[plan.home.format]
        return bool(kind.read(WorkTree(workspace, [path]), plan.home.path, workspace.config))
    return False
