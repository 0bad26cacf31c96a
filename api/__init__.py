"""The Python API. Start with `Project.open(path)`.

Names are imported on first use, so that a hook can use one small module of this package
without paying for the rest.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.api.caller import Caller
    from passdown.api.harness import FeatureList, StateTracker
    from passdown.api.project import Project
    from passdown.store.model.errors import (
        BadInput,
        Damaged,
        EnvironmentFailed,
        PassdownError,
        Refused,
    )

__all__ = [
    "BadInput",
    "Caller",
    "Damaged",
    "EnvironmentFailed",
    "FeatureList",
    "PassdownError",
    "Project",
    "Refused",
    "StateTracker",
]

_MODULES = {
    "Caller": "api.caller",
    "FeatureList": "api.harness",
    "Project": "api.project",
    "StateTracker": "api.harness",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"passdown.{_MODULES.get(name, 'store.model.errors')}"), name)
