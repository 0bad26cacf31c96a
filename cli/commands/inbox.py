"""For the person in charge."""

import sys

import click

from passdown.cli.common import TEXT, command, invocation, project, report
from passdown.cli.terminal import tell
from passdown.exports.inbox import InboxItem, write_inbox, write_item
from passdown.exports.report import write_digest, write_markdown
from passdown.model.errors import BadInput, Refused
from passdown.model.text import one_line
from passdown.plans.features import Changed


@command("inbox", "passdown inbox\npassdown inbox --review")
@click.option("--review", is_flag=True, help="Go through the items, and settle each.")
def inbox(review: bool) -> None:
    """List what waits for a person, in every work tree."""
    if review and (invocation().as_json or not sys.stdin.isatty()):
        raise click.UsageError("--review asks questions, so it needs a terminal and no --json.")
    items = project().inbox()
    if not (review and items):
        report(items, write_inbox(items))
        return
    for number, item in enumerate(items, 1):
        report(item, f"\n{number} of {len(items)}. {write_item(item)}")
        if not _review(item):
            break


@command("answer", 'passdown answer 3f2a9c1 "use the sandbox account"')
@click.argument("id")
@click.argument("text", type=TEXT)
def answer(id: str, text: str) -> None:
    """Answer a blocker. The worker's next briefing has the answer."""
    _report_done(project().answer(id, text))


@command("approve", "passdown approve 3f2a9c1\npassdown approve F03 F04")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def approve(ids: tuple[str, ...]) -> None:
    """Accept a proposal, endorse a pass, or release a stuck feature."""
    _report_done(project().approve(*ids))


@command("reject", 'passdown reject 3f2a9c1 --why "the fee stays"')
@click.argument("id")
@click.option("--why", type=TEXT, required=True, help="The reason.")
def reject(id: str, why: str) -> None:
    """Turn down a proposal, or set back a pass."""
    _report_done(project().reject(id, why))


@command("report", "passdown report\npassdown report --since 3d --format markdown")
@click.option(
    "--since",
    metavar="POINT",
    default="24h",
    help="A time, revision, event or session:N; by default, 24h.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    help="By default text, on one screen.",
)
def morning_report(since: str, form: str | None) -> None:
    """Show what all workers passed, broke, decided and spent."""
    invocation().as_json |= form == "json"
    digest = project().report(since=since)
    report(digest, write_markdown(digest) if form == "markdown" else write_digest(digest))


def _review(item: InboxItem) -> bool:
    """Asks until the item is settled or skipped. False if the person wants to stop."""
    choices = {"a": "approve", "r": "reject", "w": "write an answer", "s": "skip", "q": "quit"}
    question = ", ".join(f"[{key}] {word}" for key, word in choices.items())
    while True:
        key = click.prompt(question, "s", type=click.Choice([*choices]), show_choices=False)
        try:
            if key == "a":
                _report_done(project().approve(item.id))
            elif key == "r":
                _report_done(project().reject(item.id, click.prompt("Why")))
            elif key == "w":
                _report_done(project().answer(item.id, click.prompt("Answer")))
            return bool(key != "q")
        except (Refused, BadInput) as refusal:
            tell(str(refusal))


def _report_done(change: Changed) -> None:
    report(change, f"Done: {one_line(change.summary, 400)}")
