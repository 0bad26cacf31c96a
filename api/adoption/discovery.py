"""Looks through a project for its list, its log, its handoff note and its agents' instructions."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from posixpath import dirname

from passdown.api.intake import sources
from passdown.api.intake.sources import Source
from passdown.api.workspace import Workspace
from passdown.exports.adoption import Order
from passdown.exports.logs import prompts
from passdown.exports.logs.names import rank_handoffs, rank_logs
from passdown.exports.logs.reader import decode_prose, read_log
from passdown.exports.plans.names import is_foreign, is_set_aside, list_rank, rank_lists
from passdown.exports.plans.reader import read_list
from passdown.store.git.command import split_paths
from passdown.store.model.config import Config
from passdown.store.model.errors import BadInput
from passdown.store.model.masking import mask
from passdown.store.model.text import some

_MOST_CANDIDATES = 30
_DEEPEST_WITHOUT_GIT = 4
_MUCH_LARGER = 4


class Discovery:
    def __init__(self, workspace: Workspace, config: Config) -> None:
        self.workspace = workspace
        self.config = config

    @cached_property
    def paths(self) -> list[str]:
        """The project's files. Many people have git ignore their list, so ignored ones count."""
        git = self.workspace.git
        if not git.usable:
            return self._walk("", _DEEPEST_WITHOUT_GIT)
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        paths = split_paths(git.run(*listing, "--cached"))
        for path in split_paths(git.run(*listing, "--ignored", "--directory")):
            paths += self._walk(path, 0) if path.endswith("/") else [path]
        return list(dict.fromkeys(paths))

    def feature_list(self) -> Source | None:
        if named := self._named(self.config.features, Config().features):
            return named
        candidates = self._read(self._lists)
        lists = [source for source in candidates if self._is_list(source)]
        if not lists:
            if candidates:
                names = some([source.path for source in candidates], 3)
                self.workspace.tell(f"Passed over {names}. To adopt one, use --features FILE.")
            return None
        rank = list_rank(lists[0].path)
        equals = [source for source in lists if list_rank(source.path) == rank]
        chosen = max(equals, key=lambda source: len(source.content))
        why = "it is the largest" if equals[1:] else "its name and place are the most usual"
        self._explain(chosen, lists, why, "--features")
        return chosen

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

    def _is_list(self, source: Source) -> bool:
        """Apps keep map data and sales copy in a `features.json` too. A plan has statuses."""
        if is_set_aside(source.path):
            return False
        name = source.path.rpartition("/")[2].lower()
        usual = list_rank(source.path) == (False, False, 0) or "list" in name or "prd" in name
        try:
            entries = read_list(source.content, source.path, self.config).entries
        except BadInput:
            # A broken list is to be refused with its cause, not passed over for a lesser one.
            return usual or b'"passes"' in source.content
        return usual or any(entry.keys.status for entry in entries)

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
        return any(entry.day or entry.number for entry in entries)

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

    def _walk(self, folder: str, depth: int) -> list[str]:
        paths: list[str] = []
        if is_foreign(folder) or folder == ".git/":
            return paths
        with suppress(OSError), os.scandir(self.workspace.home.root / folder) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    paths.append(folder + entry.name)
                elif depth:
                    paths += self._walk(f"{folder}{entry.name}/", depth - 1)
        return paths
