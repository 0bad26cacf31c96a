"""The command group, which loads a command only when it is called."""

from importlib import import_module

import click

from passdown.cli.common import CommandGroup
from passdown.cli.terminal import Invocation, explain, tell
from passdown.model.errors import PassdownError

# By heading in the help: each module in `cli.commands`, and the commands that it defines.
SECTIONS = {
    "Start here": {
        "welcome": ["demo"],
        "audit": ["audit"],
        "resume": ["resume"],
        "adoption": ["init"],
        "agents": ["install"],
    },
    "The session loop": {
        "loop": ["status", "start", "note", "decide", "check", "pass", "fail", "commit", "end"],
    },
    "The plan": {"plan": ["feature", "plan"], "adoption": ["import"]},
    "The person in charge": {
        "inbox": ["inbox", "answer", "approve", "reject", "report"],
        "recheck": ["recheck", "blame"],
    },
    "Handoffs, unattended work and teams": {
        "handoff": ["handoff"],
        "run": ["run"],
        "team": ["result", "heartbeat", "watchdog", "sync"],
    },
    "The journal": {
        "replay": ["log", "show", "record", "export"],
        "recovery": ["verify", "rebuild"],
        "redaction": ["redact"],
    },
    "Tools and shells": {"agents": ["uninstall", "hook", "mcp"], "welcome": ["completion"]},
}
_MODULES = {
    name: module
    for modules in SECTIONS.values()
    for module, names in modules.items()
    for name in names
}


class LazyGroup(CommandGroup):
    """Imports only the command that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"passdown.cli.commands.{_MODULES[cmd_name]}")).values()
        return next(m for m in members if isinstance(m, click.Command) and m.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not ctx.resilient_parsing:
            from difflib import get_close_matches

            guesses = [
                f" Did you mean `{name}`?" for name in get_close_matches(args[0], _MODULES, 1)
            ]
            raise click.UsageError(f"There is no command {args[0]!r}.{''.join(guesses)}", ctx)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, modules in SECTIONS.items():
            names = [name for names in modules.values() for name in names]
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(heading):
                formatter.write_dl([(c.name or "", c.get_short_help_str(66)) for c in commands])


@click.group("passdown", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="passdown", message="passdown %(version)s")
def passdown() -> None:
    """The journal of long-running agent work: hand it over, audit it, rebuild it.

    `passdown COMMAND --help` gives a command's options, and an example.
    """


def run(arguments: list[str]) -> int:
    try:
        status = passdown.main(arguments, "passdown", standalone_mode=False, obj=Invocation())
        return status if isinstance(status, int) else 0
    except (PassdownError, OSError) as error:
        return explain(error)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        cause = " ".join(error.format_message().split())
        tell(f"{cause} See `{context.command_path if context else 'passdown'} --help`.")
        return 2
    except click.Abort:
        tell("Interrupted.")
        return 130
