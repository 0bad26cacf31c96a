"""The declared commands as click's, for help, usage errors and shell completion."""

from difflib import get_close_matches
from typing import Any

import click

from passdown.cli import commands
from passdown.cli.declaration import (
    COMMON_OPTIONS,
    Command,
    Flag,
    Group,
    Integer,
    Kind,
    Option,
    Parameter,
    Parsed,
    Seconds,
)
from passdown.model.errors import BadInput

_EVERYDAY = ("init", "start", "note", "done", "status", "audit")
_PATHS = {
    "path": click.Path(readable=False),
    "file": click.Path(dir_okay=False),
    "folder": click.Path(file_okay=False),
}


def parse(arguments: list[str]) -> Parsed | int:
    """An exit code comes back where click has answered by itself, as it does for --help."""
    try:
        parsed: Parsed | int = passdown.main(arguments, "passdown", standalone_mode=False, obj={})
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        cause = " ".join(error.format_message().split())
        path = error.ctx.command_path if error.ctx else "passdown"
        raise BadInput(cause, f"See `{path} --help`.", code="usage") from None
    except click.Abort:
        raise KeyboardInterrupt from None
    return parsed


def to_click(declared: Command | Group) -> click.Command:
    name = declared.path.split()[-1]
    built: _WithExample
    if isinstance(declared, Group):
        members = [to_click(member) for member in declared.members.values()]
        common = [_common(option) for option in COMMON_OPTIONS]
        built = _GroupWithExample(name, members, help=declared.help, params=common)
    else:
        own = [_parameter(parameter) for parameter in declared.parameters]
        built = _WithExample(
            name,
            {"allow_interspersed_args": not declared.options_first},
            lambda **values: Parsed(declared, values, click.get_current_context().obj),
            params=[*own, *map(_common, declared.common_options)],
            help=declared.help,
        )
    built.example = declared.example
    return built


class _WithExample(click.Command):
    example = ""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write("".join(f"  {line}\n" for line in self.example.splitlines()))


class _GroupWithExample(_WithExample, click.Group):
    pass


class _Program(click.Group):
    """Builds only the command that is called, and lists the commands under headings."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in commands.sections() for name in section.members]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        declared = commands.find(cmd_name)
        return to_click(declared) if declared else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if commands.find(args[0]) is None and not ctx.resilient_parsing:
            close = get_close_matches(args[0], self.list_commands(ctx), 1)
            guess = f" Did you mean `{close[0]}`?" if close else ""
            raise click.UsageError(f"There is no command {args[0]!r}.{guess}", ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        headings = {"Every day": list(_EVERYDAY)}
        summaries = {}
        for section in commands.sections():
            headings[section.help] = [name for name in section.members if name not in _EVERYDAY]
            for name, member in section.members.items():
                summaries[name] = to_click(member).get_short_help_str(66)
        for heading, names in headings.items():
            with formatter.section(heading):
                formatter.write_dl([(name, summaries[name]) for name in names])


def _parameter(declared: Parameter, **settings: Any) -> click.Parameter:
    if isinstance(declared, Flag):
        settings["is_flag"] = True
    else:
        settings |= {"type": _type(declared.kind), "metavar": declared.metavar}
    if declared.default is not None:  # To click, a default of None would satisfy `required`.
        settings["default"] = declared.default
    if not isinstance(declared, Option):
        count = -1 if declared.repeats else 1
        return click.Argument([declared.name], declared.required, nargs=count, **settings)
    return click.Option(
        [*declared.flags, declared.name],
        help=declared.help,
        required=declared.required,
        multiple=declared.repeats,
        hidden=declared.hidden,
        show_default=declared.show_default,
        **settings,
    )


def _common(option: Option) -> click.Parameter:
    def remember(context: click.Context, _: click.Parameter, value: object) -> None:
        if value:
            context.ensure_object(dict)[option.name] = value

    return _parameter(option, expose_value=False, callback=remember)


def _type(kind: Kind) -> object:
    match kind:
        case Integer(least):
            return click.INT if least is None else click.IntRange(least)
        case Seconds(most):
            return click.FloatRange(0, most, min_open=True)
        case tuple():
            return click.Choice(kind)
    return _PATHS.get(kind, click.STRING)


@click.group("passdown", cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="passdown", message="passdown %(version)s")
def passdown() -> None:
    """The journal of long-running agent work: hand it over, audit it, rebuild it.

    `passdown COMMAND --help` gives a command's options, and an example.
    """


passdown.params += map(_common, COMMON_OPTIONS)
