"""The project that a hook fires in, as far as it can be known without the API."""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_INSTEAD = {
    "features": "`passdown pass ID --observed TEXT`, `passdown fail ID --why TEXT` "
    "or `passdown feature add|edit`",
    "progress": "`passdown end --state TEXT --next TEXT`",
    "handoff": "`passdown note TEXT --next TEXT`",
}
_INSTEAD_OF_JOURNAL = "`passdown note TEXT` to add to it, or `passdown rebuild` to repair it"


class Site:
    def __init__(self, root: str, cwd: str) -> None:
        self.root = root
        self.local = os.path.join(root, ".passdown", "local")
        self._cwd = cwd

    @classmethod
    def find(cls, cwd: str) -> "Site | None":
        """The project around the agent's folder or, if the agent has wandered off, the hook's."""
        cwd = os.path.realpath(cwd)
        for start in (cwd, os.getcwd()):
            folder, previous = start, None
            while folder != previous:
                if os.path.isfile(os.path.join(folder, ".passdown", "config.toml")):
                    return cls(folder, cwd)
                if os.path.exists(os.path.join(folder, ".git")):
                    break
                folder, previous = os.path.dirname(folder), folder
        return None

    def relative(self, path: str) -> str | None:
        """The path from the project's root, or None for one outside it."""
        whole = os.path.realpath(os.path.join(self._cwd, path))
        inside = whole.removeprefix(os.path.join(self.root, ""))
        return None if inside == whole else inside.replace(os.sep, "/")

    def objection(self, path: str) -> str:
        """Why an edit tool may not touch this file, if it may not."""
        inside = self.relative(path)
        if inside is None:
            return ""
        if inside.lower().startswith((".passdown/journal/", ".passdown/local/")):
            return f"{inside} is part of passdown's journal. Use {_INSTEAD_OF_JOURNAL}."
        config = self.config()
        if inside == config["features"] and not os.path.exists(os.path.join(self.root, inside)):
            return ""  # Someone has to write the first list.
        for view, instead in _INSTEAD.items():
            if self._same_file(inside, config[view]):
                return f"{inside} is written by passdown, not by hand. Use {instead}."
        return ""

    def has_hooks(self, settings: str) -> bool:
        return "passdown hook " in self._read(settings)

    def _same_file(self, one: str, other: str) -> bool:
        """Asks the file system, which may ignore case."""
        try:
            return os.path.samefile(os.path.join(self.root, one), os.path.join(self.root, other))
        except OSError:
            return os.path.normpath(one) == os.path.normpath(other)

    def config(self) -> "dict[str, Any]":
        try:
            cached = json.loads(self._read(".passdown/local/config.json"))
            if cached["text"] == self._read(".passdown/config.toml"):
                return dict(cached["config"])
        except (ValueError, KeyError, TypeError):
            pass
        from passdown.cli.hooks import journal

        return journal.config(self)

    def _read(self, path: str) -> str:
        try:
            with open(os.path.join(self.root, path), encoding="utf-8", errors="replace") as file:
                return file.read()
        except OSError:
            return ""
