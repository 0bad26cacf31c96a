"""The Python API. Start with `Project.open(path)`.

Names are imported on first use, so that a hook can use one small module of this package
without paying for the rest.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.agents.caller import Caller as Caller
    from passdown.api.harness import (
        FeatureList as FeatureList,
        Progress as Progress,
        StateTracker as StateTracker,
    )
    from passdown.api.project import Project as Project
    from passdown.api.results import *
    from passdown.model.errors import *

_MODULES = {
    "agents.caller": ["Caller"],
    "api.project": ["Project"],
    "api.harness": ["FeatureList", "Progress", "StateTracker"],
    "model.errors": ["BadInput", "Damaged", "EnvironmentFailed", "PassdownError", "Refused"],
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "__all__":
        results = [name for name in vars(import_module("passdown.api.results")) if name[0] != "_"]
        return sorted([*results, *(name for names in _MODULES.values() for name in names)])
    if not name[:1].isupper():  # Python asks here first for a submodule that is not loaded yet.
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = next((module for module, names in _MODULES.items() if name in names), "api.results")
    return getattr(import_module(f"passdown.{module}"), name)
