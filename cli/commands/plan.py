"""Reading and changing the plan."""

from typing import Any

import click

from passdown.cli.common import TEXT, group, project, report
from passdown.exports.features import write_card, write_plans, write_table
from passdown.model.text import one_line
from passdown.plans.features import Changed

_step = click.option("--step", "steps", type=TEXT, multiple=True, help="A step; repeat for more.")
_verify = click.option("--verify", metavar="CMD", help="The command that proves it.")
_depends_on = click.option("--depends-on", metavar="ID", multiple=True, help="Must pass first.")
_priority = click.option("--priority", type=int, metavar="N", help="Lower numbers come first.")
_category = click.option("--category", help="A group, such as functional.")


@group("feature", "passdown feature list")
def feature() -> None:
    """Read or change the plan. An agent's change becomes a proposal."""


@feature.command("list", example="passdown feature list --json")
@click.option("--retired", is_flag=True, help="Include retired features.")
def list_features(retired: bool) -> None:
    """List the features, each with its grade or with what holds it up."""
    cards = project().feature_list(retired=retired)
    report(cards, write_table(cards) or "There are no features yet.")


@feature.command("show", example="passdown feature show F01")
@click.argument("id")
def show(id: str) -> None:
    """Show one feature's steps, evidence and history."""
    card = project().feature_show(id)
    report(card, write_card(card))


@feature.command(
    "add", example='passdown feature add "A member can renew a loan" --step "Press Renew"'
)
@click.argument("description", type=TEXT)
@click.option("--id", metavar="ID", help="By default, the next free one.")
@_step
@_verify
@click.option("--after", metavar="ID", help="Its place in the plan; by default, the end.")
@_depends_on
@_priority
@_category
@click.option("--asked-by", type=TEXT, default="", help="The person whose request you relay.")
def add(description: str, **fields: Any) -> None:
    """Add a feature."""
    _report_change(project().feature_add(description, **fields))


@feature.command("edit", example='passdown feature edit F01 --verify "pytest tests/test_renew.py"')
@click.argument("id")
@click.option("--description", type=TEXT, help="The new wording.")
@_step
@_verify
@_depends_on
@_priority
@_category
def edit(id: str, steps: tuple[str, ...], depends_on: tuple[str, ...], **fields: Any) -> None:
    """Change a feature. Rewording a passing one sets it back.

    Steps and dependencies replace the old ones. An empty --verify or --depends-on removes them.
    """
    fields |= {"steps": steps or None, "depends_on": depends_on or None}
    _report_change(project().feature_edit(id, **fields))


@feature.command("split", example='passdown feature split F03 "Show the fee" "Pay the fee"')
@click.argument("id")
@click.argument("parts", nargs=-1, required=True, type=TEXT, metavar="DESCRIPTION...")
def split(id: str, parts: tuple[str, ...]) -> None:
    """Retire a feature, and put smaller ones in its place."""
    _report_change(project().feature_split(id, parts))


@feature.command("move", example="passdown feature move F07 --after F02")
@click.argument("id")
@click.option("--after", metavar="ID", help="Put it behind this one.")
@click.option("--before", metavar="ID", help="Put it ahead of this one.")
def move(id: str, after: str | None, before: str | None) -> None:
    """Move a feature next to another, or to the top."""
    _report_change(project().feature_move(id, after=after, before=before))


@feature.command("retire", example='passdown feature retire F04 --why "holds were dropped"')
@click.argument("id")
@click.option("--why", type=TEXT, required=True, help="The reason.")
def retire(id: str, why: str) -> None:
    """Take a feature out of the plan. The journal keeps it."""
    _report_change(project().feature_retire(id, why))


@group("plan", "passdown plan list")
def plan() -> None:
    """List, add or close plans."""


@plan.command("list", example="passdown plan list --json")
@click.option("--closed", is_flag=True, help="Include closed plans.")
def list_plans(closed: bool) -> None:
    """List the open plans, each with its count, format and path."""
    plans = project().plan_list(closed=closed)
    report(plans, write_plans(plans) or "There is no open plan.")


@plan.command("add", example="passdown plan add docs/TODO.md")
@click.argument("path", type=click.Path(readable=False))
def add_plan(path: str) -> None:
    """Follow the plan in a file, or the plans in a folder."""
    plans = project().plan_add(path)
    report(plans, write_plans(plans))


@plan.command("close", example="passdown plan close login")
@click.argument("name")
def close_plan(name: str) -> None:
    """Take a plan out of the count. Its file stays as it is."""
    closed = project().plan_close(name)
    report(closed, write_plans([closed]))


def _report_change(change: Changed) -> None:
    lines = [f"{'Done' if change.applied else 'Proposed'}: {one_line(change.summary, 200)}"]
    if change.proposal:
        subject = "Its verify command" if change.applied else "It"
        lines.append(f"{subject} waits for a human to run `passdown approve {change.proposal}`.")
    report(change, "\n".join(lines))
