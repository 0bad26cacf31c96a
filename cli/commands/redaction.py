"""Taking a secret out."""

import sys

import click

from passdown.cli.common import TEXT, command, invocation, project, report
from passdown.model.text import counted, harmless
from passdown.sessions.redact import Redacted

MOST_MATCHES = 30

_ROTATE = (
    "Rotate the secret: git's history and any packets that were sent still hold it."
    " So do other branches, work trees and clones, until they merge this."
)


@command("redact", 'passdown redact - --why "a database password" < secret.txt')
@click.argument("text", type=TEXT)
@click.option("--why", required=True, metavar="TEXT", help="The reason, which the audit shows.")
@click.option("--dry-run", is_flag=True, help="Show the matches, and change nothing.")
def redact(text: str, why: str, dry_run: bool) -> None:
    """Take a text out of all that passdown holds. For a person only.

    It cannot be undone, so in a terminal it asks first. TEXT is - for stdin, which keeps it out of
    your shell's history.
    """
    asks = sys.stdin.isatty() and not dry_run
    done = project().redact(text, why=why, dry_run=dry_run, confirm=_confirm if asks else None)
    events = counted(done.events, "event")
    if dry_run:
        report(done, f"{_matches(done)}\nThis would rewrite {events}. Nothing was changed.")
        return
    report(
        done, f"{_matches(done)}\n" * (not asks) + f"Redacted, in {events}. Commit what is staged."
    )
    click.echo(_ROTATE, err=invocation().as_json)


def _confirm(preview: Redacted) -> bool:
    click.echo(harmless(_matches(preview)), err=True)
    return click.confirm("Take the text out of these? It cannot be undone", err=True)


def _matches(found: Redacted) -> str:
    lines = [f"{m.place}: {m.context}" if m.context else m.place for m in found.matches]
    if rest := lines[MOST_MATCHES:]:
        lines[MOST_MATCHES:] = [f"and {len(rest):,} more; --json lists them"]
    return "\n".join(lines)
