"""Agent tools."""

import sys

import click

from passdown.agents.install import checks_text, installed_text, uninstalled_text
from passdown.cli.common import command, invocation, project, report


@command("install", "passdown install claude codex\npassdown install --check")
@click.argument("tools", nargs=-1, metavar="TOOL...")
@click.option("--mcp", is_flag=True, help="Also set up the MCP server.")
@click.option("--check", is_flag=True, help="Say whether hooks are in place, and when each fired.")
def install(tools: tuple[str, ...], mcp: bool, check: bool) -> int:
    """Add hooks and rules to this project's settings for agent tools.

    TOOL is claude, codex, gemini, cursor, copilot or opencode. Your own entries stay.
    """
    if check:
        checks = project().install_check(tools)
        report(checks, checks_text(checks))
        return 0 if checks and all(tool.ready for tool in checks) else 1
    done = project().install(tools, mcp=mcp)
    report(done, installed_text(done))
    return 0


@command("uninstall", "passdown uninstall codex\npassdown uninstall --all")
@click.argument("tools", nargs=-1, metavar="[TOOL...]")
@click.option(
    "--all", is_flag=True, help="Leave the repository: every tool, and the merge drivers."
)
def uninstall(tools: tuple[str, ...], all: bool) -> None:
    """Take out what install put in, for some tools or for all."""
    if tools and all:
        raise click.UsageError("--all takes no TOOL.")
    done = project().uninstall(tools, all=all)
    report(done, uninstalled_text(done))


@command("hook", "passdown hook claude < payload.json")
@click.argument("arguments", nargs=-1, metavar="TOOL [EVENT]")
def hook(arguments: tuple[str, ...]) -> None:
    """Take in an agent tool's event. Tools call this; it always exits 0."""
    from contextlib import chdir, suppress

    from passdown.cli.hooks.main import main

    with suppress(OSError), chdir(invocation().folder):
        main(list(arguments))


@command("mcp", "passdown mcp\npassdown install codex --mcp  # has the tool start it")
def mcp() -> None:
    """Serve the session loop over MCP, on stdio. Tools call this."""
    from passdown.cli.mcp import Server

    for response in Server(invocation().folder).serve(sys.stdin.buffer):
        sys.stdout.buffer.write(response)
        sys.stdout.buffer.flush()
