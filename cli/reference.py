"""Prints the command reference, `docs/commands.md`, from the commands' declarations."""

from collections.abc import Iterator
from inspect import cleandoc

import click

from passdown.cli import commands
from passdown.cli.click_parser import to_click
from passdown.cli.declaration import Command, Group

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
With `--json`, a failure also prints [its code](errors.md).
"""


def reference() -> str:
    parts = [_PREFACE]
    for section in commands.sections():
        parts.append(f"## {section.help}\n")
        parts += _paragraphs(section)
    return "\n".join(parts)


def _paragraphs(declared: Command | Group) -> Iterator[str]:
    if isinstance(declared, Group):
        for member in declared.members.values():
            yield from _paragraphs(member)
        return
    command = to_click(declared)
    context = click.Context(command)
    arguments = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield f"### `{' '.join([declared.path, *arguments])}`\n"
    yield cleandoc(declared.help) + "\n"
    own = command.params[: len(declared.parameters)]  # The common options follow.
    records = (parameter.get_help_record(context) for parameter in own)
    if rows := [_row(f"`{flags}`", text) for flags, text in filter(None, records) if text]:
        yield "\n".join([_row("Option", "Meaning"), "|---|---|", *rows, ""])
    yield f"```sh\n{declared.example}\n```\n"


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    print(reference(), end="")
