"""Reading the past."""

from collections.abc import Iterable
from typing import Any

import click
from msgspec import json

from passdown.cli.common import TEXT, command, invocation, project, report, write_output
from passdown.cli.terminal import print_json, tell, write
from passdown.exports import FORMATS
from passdown.exports.history import LogEntry
from passdown.model.text import one_line

LINES_BY_DEFAULT = 50


@command("log", "passdown log --feature F01 --since 3d\npassdown log --json --follow --after ''")
@click.option("--session", metavar="S", help="Only this session's.")
@click.option("--feature", metavar="F", help="Only about this feature.")
@click.option("--type", metavar="T", help="Only this type: check, pass, feature.added, ...")
@click.option("--grep", metavar="TEXT", help="Only those that hold this text, in any case.")
@click.option("-n", "last", type=click.IntRange(0), metavar="N", help="Only the last N.")
@click.option("--all", is_flag=True, help="Include events that are no longer visible.")
@click.option("--since", metavar="POINT", help="Only after an event, session:N, revision or time.")
@click.option("--after", metavar="CURSOR", help="Only what became visible since; '' is the start.")
@click.option("--follow", is_flag=True, help="Wait, and print new events as they come.")
@click.option("--activity", is_flag=True, help="Show what hooks saw, and not events.")
def log(
    session: str | None, last: int | None, all: bool, follow: bool, activity: bool, **filters: Any
) -> None:
    """Show events, oldest first.

    Text shows the last 50 unless -n or --after says otherwise. --json prints all of them, one a
    line, each with its cursor.
    """
    is_stream = follow or filters["after"] is not None
    if (is_stream and (all or activity)) or (activity and filters["since"]):
        raise click.UsageError("--after and --follow are for visible events, --since for events.")
    session, as_json = session or invocation().session, invocation().as_json
    is_whole = last is not None or as_json or filters["after"] is not None
    limit = last if is_whole else LINES_BY_DEFAULT + (not follow)
    entries: Iterable[Any]
    if follow:
        entries = project().follow(session=session, last=limit, **filters)
    elif activity:
        entries = project().activity(session=session, grep=filters["grep"], last=limit)
    else:
        entries = project().log(session=session, last=limit, all=all, cursors=as_json, **filters)
    if isinstance(entries, list) and not is_whole and len(entries) == limit:
        tell(f"Showing the last {LINES_BY_DEFAULT}; -n shows more.")
        del entries[0]
    for entry in entries:
        if not (print_json(entry) if as_json else write(f"{_line(entry)}\n")):
            return


@command("show", "passdown show 3f2a9c1")
@click.argument("id")
def show(id: str) -> None:
    """Show one event whole, such as a check with its output."""
    entry = project().show(id)
    report(entry, entry.in_full())


@command("record", """passdown record x.deployed '{"version": "1.4"}'""")
@click.argument("type", metavar="x.NAME")
@click.argument("data", type=TEXT, metavar="JSON")
def record(type: str, data: str) -> None:
    """Store an event of your own type. JSON is an object, or - for stdin."""
    try:
        parsed = json.decode(data)
    except (ValueError, RecursionError) as error:
        raise click.UsageError(f"The data is not JSON: {error}.") from None
    done = project().record(type, parsed)
    report(done, done.receipt())


@command("export", "passdown export features --at HEAD~3 -o features-then.json")
@click.argument("format", type=click.Choice(FORMATS), metavar="FORMAT")
@click.option("--at", metavar="POINT", help="At an event, session:N, git revision or time.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Write to this file.")
def export(format: str, at: str | None, output: str | None) -> None:
    """Print the journal in another form.

    FORMAT is features, features-wrapped, progress, claude-progress, handoff, events or schema.
    """
    write_output(project().export(format, at=at), output)


def _line(entry: LogEntry | dict[str, Any]) -> str:
    if isinstance(entry, LogEntry):
        return entry.line()
    status = f"(exit {entry['exit']})" if entry.get("exit") is not None else ""
    status = status or "(failed)" * bool(entry.get("failed"))
    what = f"{entry['kind']} {entry.get('command') or entry.get('path')} {status}"
    output = one_line(entry.get("output") or "")[-160:]
    return one_line(f"{entry['at']} {entry['session'] or '-'} {what}", 300) + (
        output and f" | {output}"
    )
