"""Reading the past."""

from typing import Any

import click

from passdown.cli.common import command, invocation, project, write_output
from passdown.cli.terminal import print_json, tell, write
from passdown.exports import FORMATS
from passdown.store.model.text import one_line

LINES_BY_DEFAULT = 50


@command("log", "passdown log --feature F01\npassdown log --type decision --json")
@click.option("--session", metavar="S", help="Only this session's.")
@click.option("--feature", metavar="F", help="Only about this feature.")
@click.option("--type", metavar="T", help="Only this type: check, pass, feature.added, ...")
@click.option("--grep", metavar="TEXT", help="Only those that hold this text, in any case.")
@click.option("-n", "last", type=click.IntRange(0), metavar="N", help="Only the last N.")
@click.option("--all", is_flag=True, help="Include events that left the view.")
@click.option("--activity", is_flag=True, help="Show what hooks saw, and not events.")
def log(session: str | None, last: int | None, activity: bool, **filters: Any) -> None:
    """Show events, oldest first.

    Text shows the last 50 unless -n says otherwise. --json prints all of them, one a line.
    """
    session, as_json = session or invocation().session, invocation().as_json
    limit = last if last is not None or as_json else LINES_BY_DEFAULT + 1
    entries: list[Any]
    if activity:
        entries = project().activity(session=session, grep=filters["grep"], last=limit)
    else:
        entries = project().log(session=session, last=limit, **filters)
    if limit != last and len(entries) == limit:
        tell(f"Showing the last {LINES_BY_DEFAULT}; -n shows more.")
        del entries[0]
    for entry in entries:
        if as_json:
            print_json(entry)
        else:
            write(f"{_activity_line(entry) if isinstance(entry, dict) else entry.line()}\n")


@command("export", "passdown export features --at HEAD~3 -o features-then.json")
@click.argument("format", type=click.Choice(FORMATS), metavar="FORMAT")
@click.option("--at", metavar="POINT", help="At an event, session:N, git revision or time.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file.")
def export(format: str, at: str | None, output: str | None) -> None:
    """Print the journal in another form.

    FORMAT is features, features-wrapped, progress, claude-progress, handoff, events or schema.
    """
    write_output(project().export(format, at=at), output)


def _activity_line(entry: dict[str, Any]) -> str:
    status = f"(exit {entry['exit']})" if entry.get("exit") is not None else ""
    what = f"{entry['kind']} {entry.get('command') or entry.get('path')} {status}"
    output = one_line(entry.get("output") or "")[-160:]
    return one_line(f"{entry['at']} {entry['session'] or '-'} {what}", 300) + (
        output and f" | {output}"
    )
