"""What agent tools and shells call, and the way to take passdown out of them."""

import sys
from contextlib import chdir, suppress

from passdown.cli.declaration import Argument, Flag, Group
from passdown.cli.terminal import Call, send, write

section = Group("Tools and shells")


@section.command(
    "uninstall",
    Argument("tools", metavar="[TOOL...]", required=False, repeats=True),
    Flag("--all", "Leave the repository: every tool, and the merge drivers."),
    example="passdown uninstall codex\npassdown uninstall --all",
)
def uninstall(call: Call, tools: tuple[str, ...], all: bool) -> None:
    """Take out what install put in, for some tools or for all."""
    if tools and all:
        raise call.usage_error("--all takes no TOOL.")
    call.show(call.project().uninstall(tools, all=all))


@section.command(
    "hook",
    Argument("arguments", metavar="TOOL [EVENT]", required=False, repeats=True),
    example="passdown hook claude < payload.json",
)
def hook(call: Call, arguments: tuple[str, ...]) -> None:
    """Take in an agent tool's event. Tools call this; it always exits 0."""
    from passdown.cli.hooks.main import main

    with suppress(OSError), chdir(call.folder):
        main(list(arguments))


@section.command(
    "mcp", example="passdown mcp\npassdown install codex --mcp  # has the tool start it"
)
def mcp(call: Call) -> None:
    """Serve the session loop over MCP, on stdio. Tools call this."""
    from passdown.cli.commands import journal, loop
    from passdown.cli.mcp import Server

    for response in Server(call.folder, [loop.section, journal.section]).serve(sys.stdin.buffer):
        send(sys.stdout, response)


@section.command(
    "completion",
    Argument("shell", kind=("bash", "zsh", "fish")),
    example='eval "$(passdown completion bash)"',
)
def completion(call: Call, shell: str) -> None:
    """Print the completion script for a shell."""
    from click import Command, shell_completion as scripts

    kinds = {"bash": scripts.BashComplete, "zsh": scripts.ZshComplete, "fish": scripts.FishComplete}
    write(kinds[shell](Command("passdown"), {}, "passdown", "_PASSDOWN_COMPLETE").source())
