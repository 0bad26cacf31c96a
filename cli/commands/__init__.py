"""The commands. Each module declares those under one heading of `passdown --help`.

Looking for a command loads these modules, so they import a use case only when it is called.
"""

from importlib import import_module

from passdown.cli.declaration import Command, Group

_MODULES = ("first_steps", "loop", "plan", "oversight", "teams", "journal", "tools")


def sections() -> list[Group]:
    return [_section(module) for module in _MODULES]


def find(name: str) -> Command | Group | None:
    for module in ("loop", *_MODULES):  # The everyday commands load no other module.
        if found := _section(module).members.get(name):
            return found
    return None


def _section(module: str) -> Group:
    section: Group = import_module(f"{__name__}.{module}").section
    return section
