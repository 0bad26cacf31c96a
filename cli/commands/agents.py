"""Agent tools, and the unattended loop."""

import sys
from typing import Any

import click

from passdown.cli.common import command, invocation, path_from_folder, project, report
from passdown.exports.agents import reports

INTERRUPTED = 130
_SECONDS: dict[str, Any] = {
    "type": click.FloatRange(0, 10**7, min_open=True),
    "metavar": "S",
    "show_default": True,
}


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
        report(checks, reports.checks_text(checks))
        return 0 if checks and all(tool.ready for tool in checks) else 1
    done = project().install(tools, mcp=mcp)
    report(done, reports.installed_text(done))
    return 0


@command("uninstall", "passdown uninstall codex")
@click.argument("tools", nargs=-1, metavar="[TOOL...]")
def uninstall(tools: tuple[str, ...]) -> None:
    """Take out what install put in, for some tools or for all."""
    done = project().uninstall(tools)
    report(done, reports.uninstalled_text(done))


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


@command("run", "passdown run --goal goal.md --agent 'claude -p' --agent 'codex exec {prompt}'")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    required=True,
    metavar="CMD",
    help="A shell line. The prompt goes to its stdin, or replaces {prompt}. Repeat for fallbacks.",
)
@click.option("--goal", metavar="FILE", help="What to build, while there is no feature list.")
@click.option("--max-sessions", type=click.IntRange(1), metavar="N", help="Stop after N agents.")
@click.option("--initializer-prompt", metavar="FILE", help="Replaces the first round's prompt.")
@click.option("--coding-prompt", metavar="FILE", help="Replaces the later rounds' prompt.")
@click.option("--hang-timeout", default=1800, help="End an agent idle this long.", **_SECONDS)
@click.option("--session-timeout", default=14400, help="End any agent after this.", **_SECONDS)
@click.option("--backoff", default=60, help="The first wait when all are limited.", **_SECONDS)
@click.option("--keep-changes", is_flag=True, help="Accept changes that no session accounts for.")
@click.option("--take-over", is_flag=True, help="Close the open session, and go on with its work.")
def run(agents: tuple[str, ...], **options: Any) -> int:
    """Work through the plan unattended, one fresh agent a session.

    Exits 0 when every feature passes, and otherwise 1, with the reason.
    """

    def show(chunk: bytes) -> None:
        sys.stderr.buffer.write(chunk)
        sys.stderr.buffer.flush()

    for name in ("goal", "initializer_prompt", "coding_prompt"):
        if options[name] not in (None, "-"):
            options[name] = path_from_folder(options[name])
    done = project().run(agents, on_output=show, **options)
    report(done, reports.run_text(done))
    return {"done": 0, "interrupted": INTERRUPTED}.get(done.stop, 1)
