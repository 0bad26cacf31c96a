"""The journal itself: read it, add to it, check it, repair it, and take a secret out of it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from passdown.cli.commands.loop import AT
from passdown.cli.declaration import PATH, TEXT, Argument, Flag, Group, Integer, Option, Tool
from passdown.cli.terminal import Call, confirm, json_text, send, tell, write
from passdown.exports import FORMATS
from passdown.model.text import counted, harmless, one_line

if TYPE_CHECKING:
    from passdown.api import Redacted

LINES_BY_DEFAULT = 50

_ROTATE = (
    "Rotate the secret: git's history and any packets that were sent still hold it."
    " So do other branches, work trees and clones, until they merge this.\n"
)

section = Group("The journal")


@section.command(
    "log",
    Option("--session", "Only this session's.", metavar="S"),
    Option("--feature", "Only about this feature.", metavar="F"),
    Option("--type", "Only this type: check, pass, feature.added, ...", metavar="T"),
    Option("--grep", "Only those that hold this text, in any case."),
    Option("-n", "Only the last N.", Integer(least=0), metavar="N", into="last"),
    Flag("--all", "Include events that are no longer visible."),
    Option("--since", "Only after an event, session:N, revision or time.", metavar="POINT"),
    Option("--after", "Only what became visible since; '' is the start.", metavar="CURSOR"),
    Flag("--follow", "Wait, and print new events as they come."),
    Flag("--activity", "Show what hooks saw, and not events."),
    example="passdown log --feature F01 --since 3d\npassdown log --json --follow --after ''",
)
def log(
    call: Call,
    session: str | None,
    last: int | None,
    all: bool,
    follow: bool,
    activity: bool,
    **filters: Any,
) -> None:
    """Show events, oldest first.

    Text shows the last 50 unless -n or --after says otherwise. --json prints all of them, one a
    line, each with its cursor.
    """
    is_stream = follow or filters["after"] is not None
    if (is_stream and (all or activity)) or (activity and filters["since"]):
        raise call.usage_error("--after and --follow are for visible events, --since for events.")
    session = session or call.session
    is_capped = last is None and not call.as_json and filters["after"] is None
    if is_capped:
        # One entry more than is shown tells whether any are left out.
        last = LINES_BY_DEFAULT if follow else LINES_BY_DEFAULT + 1
    project = call.project()
    entries: Iterable[Any]
    if follow:
        entries = project.follow(session=session, last=last, **filters)
    elif activity:
        entries = project.activity(session=session, grep=filters["grep"], last=last)
    else:
        entries = project.log(session=session, last=last, all=all, cursors=call.as_json, **filters)
    if is_capped and isinstance(entries, list) and len(entries) == last:
        tell(f"Showing the last {LINES_BY_DEFAULT}; -n shows more.")
        del entries[0]
    for entry in entries:
        if call.as_json:
            line = json_text(entry)
        else:
            line = _activity_line(entry) if isinstance(entry, dict) else entry.line()
        if not write(f"{line}\n"):
            return


@section.command(
    "why",
    Argument("file", kind=PATH, metavar="FILE[:LINE]"),
    example="passdown why src/loans.py:42\npassdown why src/loans.py",
    tool=Tool(
        "The feature, decisions, dead ends and check behind code. file is PATH or PATH:LINE.",
        read_only=True,
    ),
)
def why(call: Call, file: str) -> None:
    """Show the feature, session, decisions and check behind a line.

    With no journal, it answers from the plan's history.
    """
    call.show(call.project().why(file))


@section.command("show", Argument("id"), example="passdown show 3f2a9c1")
def show(call: Call, id: str) -> None:
    """Show one event whole, such as a check with its output."""
    call.show(call.project().show(id))


@section.command(
    "record",
    Argument("type", metavar="x.NAME"),
    Argument("data", kind=TEXT, metavar="JSON"),
    example="""passdown record x.deployed '{"version": "1.4"}'""",
)
def record(call: Call, type: str, data: str) -> None:
    """Store an event of your own type. JSON is an object, or - for stdin."""
    try:
        parsed = msgspec.json.decode(data)
    except (ValueError, RecursionError) as error:
        raise call.usage_error(f"The data is not JSON: {error}.") from None
    call.show(call.project().record(type, parsed))


@section.command(
    "export",
    Argument("format", kind=(*FORMATS, "sqlite"), metavar="FORMAT"),
    AT,
    Option("-o --output", "Write to this file.", "file"),
    Flag("--allow-secrets", "Export events though one seems to hold a secret."),
    example="passdown export features --at HEAD~3 -o features-then.json\n"
    "passdown export sqlite -o journal.db",
)
def export(
    call: Call, format: str, at: str | None, output: str | None, allow_secrets: bool
) -> None:
    """Print the journal in another form.

    FORMAT is features, features-wrapped, progress, claude-progress, handoff, events or schema.
    With -o it can be sqlite, for plain tables.
    """
    if format != "sqlite":
        text = call.project().export(format, at=at, allow_secrets=allow_secrets)
        call.write_output(text, output)
    elif output and output != "-":
        call.project().export_sqlite(output, at=at)
    else:
        raise call.usage_error("sqlite is written to a file, so it needs -o FILE.")


@section.command("verify", example="passdown verify")
def verify(call: Call) -> int:
    """Check hashes, links, the database and the views. Repair nothing.

    Exit 1 names the file, line and event of each fault. What ordinary work with git leads to,
    such as a gap after a cherry-pick, is named as a notice.
    """
    found = call.project().verify()
    call.show(found)
    return 0 if found.ok else 1


@section.command(
    "rebuild",
    Option("--at", "Write the views of this point into --out instead.", metavar="POINT"),
    Option("--out", "The folder for --at.", metavar="DIR"),
    Option("--restore", "Bring back a session that git took away.", metavar="SESSION"),
    example="passdown rebuild\npassdown rebuild --restore 4\n"
    "passdown rebuild --at session:3 --out then",
)
def rebuild(call: Call, at: str | None, out: str | None, restore: str | None) -> int:
    """Repair database, journal and views from whatever survives.

    What it replaces is saved under .passdown/local/saved/. Exit 1 names what no copy held.
    """
    if at is None and out is None:
        done = call.project().rebuild(restore=restore)
    elif at is not None and out is not None and restore is None:
        done = call.project().rebuild_at(at, call.path(out))
    else:
        raise call.usage_error("--at and --out go together, and not with --restore.")
    call.show(done)
    return 1 if done.lost else 0


@section.command(
    "redact",
    Argument("text", kind=TEXT),
    Option("--why", "The reason, which the audit shows.", required=True),
    Flag("--dry-run", "Show the matches, and change nothing."),
    example='passdown redact - --why "a database password" < secret.txt',
)
def redact(call: Call, text: str, why: str, dry_run: bool) -> None:
    """Take a text out of all that passdown holds. For a person only.

    It cannot be undone, so in a terminal it asks first. TEXT is - for stdin, which keeps it out of
    your shell's history.
    """
    asks = sys.stdin.isatty() and not dry_run
    done = call.project().redact(text, why=why, dry_run=dry_run, confirm=_confirm if asks else None)
    events = counted(done.events, "event")
    if dry_run:
        call.report(done, f"{done.render()}\nThis would rewrite {events}. Nothing was changed.")
        return
    summary = f"Redacted, in {events}. Commit what is staged."
    call.report(done, summary if asks else f"{done.render()}\n{summary}")
    send(sys.stderr if call.as_json else sys.stdout, _ROTATE.encode())


def _confirm(preview: Redacted) -> bool:
    matches = harmless(preview.render())
    return confirm(f"{matches}\nTake the text out of these? It cannot be undone")


def _activity_line(entry: dict[str, Any]) -> str:
    what = f"{entry['kind']} {entry.get('command') or entry.get('path')}"
    if entry.get("exit") is not None:
        what += f" (exit {entry['exit']})"
    elif entry.get("failed"):
        what += " (failed)"
    line = one_line(f"{entry['at']} {entry['session'] or '-'} {what}", 300)
    output = one_line(entry.get("output") or "")[-160:]
    return f"{line} | {output}" if output else line
