"""Looks through a project for its list, its log, its handoff note and its agents' instructions."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from posixpath import dirname

from passdown.api.intake import inspection, sources
from passdown.api.intake.sources import Source
from passdown.api.plan_files.work_tree import project_paths
from passdown.api.workspace import Workspace
from passdown.exports.adoption import Order
from passdown.exports.logs import prompts
from passdown.exports.logs.names import is_surely_a_log, rank_handoffs, rank_logs
from passdown.exports.logs.reader import decode_prose, read_log
from passdown.exports.plans.format import NoTasks
from passdown.exports.plans.formats import OWNED, Place, family, find_plans
from passdown.exports.plans.names import is_set_aside, list_rank, rank_lists
from passdown.exports.plans.owned.markdown import Checklist
from passdown.exports.plans.reader import read_list, require_plan
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.masking import mask
from passdown.store.model.text import some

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
                found = inspection.readable(self.workspace, first, self.config)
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
        return [
            Order(source.path, line, mask(text))
            for source in self._read(sorted(filter(prompts.is_prompt, self.paths), key=len))
            for line, text in prompts.hand_edit_orders(decode_prose(source.content, "")[0], views)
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
