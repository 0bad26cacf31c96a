"""Prints the command reference, `docs/commands.md`, from the commands' own help."""

from collections.abc import Iterator
from inspect import cleandoc

import click

from passdown.cli.common import COMMON_OPTIONS, Command
from passdown.cli.main import SECTIONS, passdown

_PREFACE = """\
# Commands

Look up a command here, or run `passdown COMMAND --help`. `make docs` writes this page from it.

Every command works from any subfolder, and takes these options:

| Option | Meaning |
|---|---|
| `-C DIR` | Work in that folder. |
| `--session S` | Act in that session. For `log` and `audit`, show only that session. |
| `--json` | Print data on stdout, and messages on stderr. |

A `TEXT` of `-` is read from stdin. A `POINT` is [a moment in the past](loop.md#look-back), such as
`session:3`, `HEAD~2` or `3d`.

| Exit code | Meaning |
|---|---|
| 0 | Yes. |
| 1 | No: a rule refused, or there are findings, damage or an alarm. |
| 2 | Bad usage, or input that cannot be read. |
| 3 | The environment failed: the disk, git or a server. |

`check` and `resume --with` return the status of what they ran. `hook` always returns 0.
"""


def reference() -> str:
    root, parts = click.Context(passdown, info_name="passdown"), [_PREFACE]
    for heading, modules in SECTIONS.items():
        parts.append(f"## {heading}\n")
        for name in (name for names in modules.values() for name in names):
            parts += _pages(root, name)
    return "\n".join(parts)


def _pages(parent: click.Context, name: str) -> Iterator[str]:
    assert isinstance(parent.command, click.Group)
    command = parent.command.get_command(parent, name)
    assert isinstance(command, Command)
    context = click.Context(command, parent, name)
    if isinstance(command, click.Group):
        for subcommand in command.commands:
            yield from _pages(context, subcommand)
        return
    arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield f"### `{' '.join([context.command_path, *arguments])}`\n"
    yield cleandoc(command.help or "").replace("\b\n", "") + "\n"
    records = (p.get_help_record(context) for p in command.params if p not in COMMON_OPTIONS)
    if rows := [_row(f"`{flags}`", text) for flags, text in filter(None, records) if text]:
        yield "\n".join([_row("Option", "Meaning"), "|---|---|", *rows, ""])
    yield f"```sh\n{command.example}\n```\n"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    print(reference(), end="")
