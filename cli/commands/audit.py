"""The commands that set claims against the evidence."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal

import click
import msgspec

from passdown.cli.common import command, invocation, project, report, write_output
from passdown.cli.terminal import tell, write
from passdown.model.errors import BadInput
from passdown.model.text import harmless, one_line

if TYPE_CHECKING:
    from passdown.exports.audit.report import Report, Severity

_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".sarif": "sarif"}
_STYLES: dict[str, dict[str, Any]] = {
    "high": {"fg": "red", "bold": True},
    "medium": {"fg": "yellow", "bold": True},
    "low": {"fg": "cyan"},
    "good": {"fg": "green", "bold": True},
    "strong": {"bold": True},
    "faint": {"dim": True},
}
_timeout = click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="S", help="For each command."
)


@command("audit", "passdown audit\npassdown audit --rerun --format html -o audit.html")
@click.option("--session", metavar="S", help="Only this session, in full.")
@click.option("--since", metavar="POINT", help="Only after a revision, time, event or session:N.")
@click.option(
    "--all", "everywhere", is_flag=True, help="Read every branch and work tree, and the hub."
)
@click.option("--features", metavar="FILE", help="The plan file.")
@click.option("--progress", metavar="FILE", help="The progress log.")
@click.option("--rerun", is_flag=True, help="Run the recorded checks again, in temporary trees.")
@_timeout
@click.option(
    "--fail-on",
    type=click.Choice(["high", "medium", "low", "never"]),
    default="high",
    show_default=True,
    help="Exit 1 on a finding this severe.",
)
@click.option("--full", is_flag=True, help="Show everything, not one screen.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "html", "sarif"]),
    help="By default text, or what FILE's suffix says.",
)
@click.option("-o", "--output", "file", metavar="FILE", help="Write the report to this file.")
@click.option("--accept", metavar="ID", help="Settle this finding, so that it no longer fails.")
@click.option("--why", metavar="TEXT", help="The reason for --accept.")
def audit(
    session: str | None,
    fail_on: Severity | Literal["never"],
    full: bool,
    form: str | None,
    file: str | None,
    accept: str | None,
    why: str | None,
    **options: Any,
) -> int:
    """Show what each session claimed, against the evidence.

    Works from git history alone where passdown was never set up.
    """
    from passdown.exports.audit import summary

    if (accept is None) != (why is None):
        raise BadInput("--accept and --why go together.", "Use `--accept ID --why TEXT`.")
    form = (
        "json"
        if invocation().as_json
        else form or _FORMATS.get(PurePath(file or "").suffix, "text")
    )
    session = session or invocation().session
    found = project().audit(session=session, diffs=form == "html", **options)
    if accept is not None and why is not None:
        settled = project().accept_finding(accept, why, found)
        lines = (one_line(f"Accepted {one.kind} {one.id}: {one.message}", 200) for one in settled)
        report({"accepted": settled}, "\n".join(lines))
        return 0
    if form == "text" and file is None:
        write(_for_screen(found, full or session is not None) + "\n")
    else:
        write_output(_as(form, found) + "\n", file)
    if file not in (None, "-"):
        tell(f"Wrote {file}. {summary.verdict(found)}.")
    return int(fail_on != "never" and found.fails(fail_on))


def _for_screen(found: Report, full: bool) -> str:
    from passdown.exports.audit.text import render

    if not sys.stdout.isatty():
        return render(found, full=full)
    width = shutil.get_terminal_size().columns
    if os.environ.get("NO_COLOR"):
        return render(found, full=full, width=width)
    return render(
        found, full=full, width=width, paint=lambda text, style: click.style(text, **_STYLES[style])
    )


def _as(form: str, found: Report) -> str:
    from passdown.exports.audit import markdown, sarif, text

    if form == "html":
        from passdown.exports.audit import html  # Only this needs Jinja2.

        return html.render(found)
    if form == "sarif":
        return sarif.render(found)
    if form == "json":
        return harmless(msgspec.json.encode(found).decode())
    return markdown.render(found) if form == "markdown" else text.render(found, full=True)
