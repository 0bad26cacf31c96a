"""Runs at the start of a check's Python, so that it imports the checkout that it is checking.

An editable install names the folder that it was made from, in a `.pth` file or in a finder.
PASSDOWN_MOVES has lines in pairs: such a folder, and the one that stands in for it.
This runs in the project's Python, which may be old and does not have passdown.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

_LINES = os.environ.get("PASSDOWN_MOVES", "").split("\n")
_MOVES = [(_LINES[at], _LINES[at + 1]) for at in range(0, len(_LINES) - 1, 2)]
_INSTALLED = (os.path.dirname(os.__file__), os.path.dirname(__file__))


def _moved(path: str) -> str:
    if not os.path.isabs(path) or "site-packages" in path or path.startswith(_INSTALLED):
        return path
    real = os.path.realpath(path)
    for old, new in _MOVES:
        if real == old or real.startswith(old + "/"):
            return new + real[len(old) :] if old != new else path
    return path


class _MovingFinder:
    """Asks the other finders, and looks in this checkout for what they found in another."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(_MovingFinder) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None:
            return None
        if not spec.origin or not os.path.isabs(spec.origin):
            folders = list(spec.submodule_search_locations or ())
            if folders != list(map(_moved, folders)):
                spec.submodule_search_locations = list(map(_moved, folders))
            return spec
        origin = _moved(spec.origin)
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, origin)


def _run_the_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if not folder.endswith("/import_hook")]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


sys.path[:] = map(_moved, sys.path)
sys.meta_path.insert(0, _MovingFinder)
_run_the_hidden_sitecustomize()
