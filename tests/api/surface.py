"""What programs can rely on, a line each. `released.txt` has these lines of the last release."""

import inspect
import typing

import click
import msgspec

from passdown import api
from passdown.cli.click_parser import passdown
from passdown.model.config import Config


def methods():
    for owner in (api.Project, api.FeatureList, api.StateTracker, api.Caller):
        for name, method in inspect.getmembers(owner, inspect.isroutine):
            if not name.startswith("_"):
                yield f"{owner.__name__}.{name}", method


def surface(types):
    yield from (f"export {name}" for name in api.__all__)
    for name, method in methods():
        yield from _arguments(name, method)
        yield from _keys(f"{name} gives ", typing.get_type_hints(method)["return"])
    for kind in (api.FeatureList, api.StateTracker, api.Caller, api.Refused, api.Portable):
        yield from _arguments(kind.__name__, kind)
    yield from _keys("config ", Config)
    for name, kind in types.items():
        yield from _keys(f"event {name} ", kind)
    yield from _flags("passdown", passdown)


def _arguments(name, function):
    yield name
    for place, argument in enumerate(inspect.signature(function).parameters.values()):
        where = "keyword" if argument.kind == argument.KEYWORD_ONLY else f"place {place}"
        is_plain = isinstance(argument.default, str | int | float | tuple | None)
        default = "required" if argument.default is argument.empty else "optional"
        default = repr(argument.default) if is_plain else default
        yield f"{name} takes {argument.name}: {where}, {default}"


def _keys(path, kind):
    for inner in typing.get_args(kind):
        yield from _keys(path, inner)
    if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
        for field in msgspec.structs.fields(kind):
            yield f"{path}{field.encode_name}"
            yield from _keys(f"{path}{field.encode_name}.", field.type)


def _flags(name, command):
    yield name
    for option in command.params:
        if isinstance(option, click.Option):
            yield from (f"{name} {flag}" for flag in option.opts)
        yield from (f"{name} {option.opts[0]} {c}" for c in getattr(option.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            yield from _flags(f"{name} {inner}", command.get_command(context, inner))
