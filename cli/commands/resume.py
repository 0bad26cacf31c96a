"""Going on from where an agent stopped, with nothing set up."""

import click

from passdown.agents.resume_text import write_list
from passdown.agents.vendors import VENDORS
from passdown.cli.common import command, invocation, project, report


@command(
    "resume",
    "passdown resume\npassdown resume --list\npassdown resume --from claude --with codex",
)
@click.option("--list", "as_list", is_flag=True, help="Show this folder's conversations.")
@click.option("--from", "source", metavar="TOOL|ID|FILE", help="Pick the conversation.")
@click.option(
    "--with",
    "successor",
    type=click.Choice(list(VENDORS)),
    metavar="TOOL",
    help="Start this tool with the briefing. Arguments after -- go to it.",
)
@click.argument("arguments", nargs=-1, metavar="[-- ARGUMENT...]")
def resume(
    as_list: bool, source: str | None, successor: str | None, arguments: tuple[str, ...]
) -> int:
    """Brief the next agent on the latest conversation in this folder.

    It reads the transcripts of claude, codex, gemini, opencode, cursor, copilot and aider. It needs
    no init and no hooks, and writes nothing. Exits 1 when it finds none.
    """
    if arguments and not successor:
        raise click.UsageError(f"To pick a conversation, write --from {arguments[0]}.")
    if successor and (as_list or invocation().as_json):
        raise click.UsageError("--with goes with neither --list nor --json.")
    if as_list:
        conversations = project().conversations(source)
        report(conversations, write_list(conversations))
        return 0
    resumed = project().resume(source)
    if successor:
        from passdown.agents.resume import start

        return start(successor, resumed.briefing, invocation().folder, arguments)
    report(resumed, resumed.briefing)
    return 0
