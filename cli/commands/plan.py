"""Reading and changing the plan."""

from typing import Any

from passdown.cli.commands.loop import WHY
from passdown.cli.declaration import PATH, TEXT, Argument, Flag, Group, Integer, Option
from passdown.cli.terminal import Call

_STEPS = Option("--step", "A step; repeat for more.", TEXT, into="steps", repeats=True)
_VERIFY = Option("--verify", "The command that proves it.", metavar="CMD")
_DEPENDS_ON = Option("--depends-on", "Must pass first.", metavar="ID", repeats=True)
_PRIORITY = Option("--priority", "Lower numbers come first.", Integer(), metavar="N")
_CATEGORY = Option("--category", "A group, such as functional.")

section = Group("The plan")
feature = section.group(
    "feature",
    "Read or change the plan. An agent's change becomes a proposal.",
    example="passdown feature list",
)
plan = section.group("plan", "List, add or close plans.", example="passdown plan list")


@feature.command(
    "list", Flag("--retired", "Include retired features."), example="passdown feature list --json"
)
def list_features(call: Call, retired: bool) -> None:
    """List the features, each with its grade or with what holds it up."""
    from passdown.exports.features import write_table

    cards = call.project().feature_list(retired=retired)
    call.report(cards, write_table(cards) or "There are no features yet.")


@feature.command("show", Argument("id"), example="passdown feature show F01")
def show(call: Call, id: str) -> None:
    """Show one feature's steps, evidence and history."""
    call.show(call.project().feature_show(id))


@feature.command(
    "add",
    Argument("description", kind=TEXT),
    Option("--id", "By default, the next free one.", metavar="ID"),
    _STEPS,
    _VERIFY,
    Option("--after", "Its place in the plan; by default, the end.", metavar="ID"),
    _DEPENDS_ON,
    _PRIORITY,
    _CATEGORY,
    Option("--asked-by", "The person whose request you relay.", TEXT, default=""),
    example='passdown feature add "A member can renew a loan" --step "Press Renew"',
)
def add(call: Call, **fields: Any) -> None:
    """Add a feature."""
    call.show(call.project().feature_add(**fields))


@feature.command(
    "edit",
    Argument("id"),
    Option("--description", "The new wording.", TEXT),
    _STEPS,
    _VERIFY,
    _DEPENDS_ON,
    _PRIORITY,
    _CATEGORY,
    example='passdown feature edit F01 --verify "pytest tests/test_renew.py"',
)
def edit(call: Call, id: str, **fields: Any) -> None:
    """Change a feature. Rewording a passing one sets it back.

    Steps and dependencies replace the old ones. An empty --verify or --depends-on removes them.
    """
    given = {name: value for name, value in fields.items() if value != ()}
    call.show(call.project().feature_edit(id, **given))


@feature.command(
    "split",
    Argument("id"),
    Argument("parts", kind=TEXT, metavar="DESCRIPTION...", repeats=True),
    example='passdown feature split F03 "Show the fee" "Pay the fee"',
)
def split(call: Call, id: str, parts: tuple[str, ...]) -> None:
    """Retire a feature, and put smaller ones in its place."""
    call.show(call.project().feature_split(id, parts))


@feature.command(
    "move",
    Argument("id"),
    Option("--after", "Put it behind this one.", metavar="ID"),
    Option("--before", "Put it ahead of this one.", metavar="ID"),
    example="passdown feature move F07 --after F02",
)
def move(call: Call, id: str, after: str | None, before: str | None) -> None:
    """Move a feature next to another, or to the top."""
    call.show(call.project().feature_move(id, after=after, before=before))


@feature.command(
    "retire", Argument("id"), WHY, example='passdown feature retire F04 --why "holds were dropped"'
)
def retire(call: Call, id: str, why: str) -> None:
    """Take a feature out of the plan. The journal keeps it."""
    call.show(call.project().feature_retire(id, why))


@plan.command(
    "list", Flag("--closed", "Include closed plans."), example="passdown plan list --json"
)
def list_plans(call: Call, closed: bool) -> None:
    """List the open plans, each with its count, format and path."""
    from passdown.exports.features import write_plans

    plans = call.project().plan_list(closed=closed)
    call.report(plans, write_plans(plans) or "There is no open plan.")


@plan.command("add", Argument("path", kind=PATH), example="passdown plan add docs/TODO.md")
def add_plan(call: Call, path: str) -> None:
    """Follow the plan in a file, or the plans in a folder."""
    from passdown.exports.features import write_plans

    plans = call.project().plan_add(path)
    call.report(plans, write_plans(plans))


@plan.command("close", Argument("name"), example="passdown plan close login")
def close_plan(call: Call, name: str) -> None:
    """Take a plan out of the count. Its file stays as it is."""
    call.show(call.project().plan_close(name))


@section.command(
    "import",
    Argument("files", kind=PATH, metavar="[FILE]...", required=False, repeats=True),
    example="passdown import\npassdown import old/claude-progress.txt",
)
def import_files(call: Call, files: tuple[str, ...]) -> None:
    """Adopt a plan, log, handoff note or event file.

    With no FILE, adopt hand edits of the views. What is known already is not added again.
    """
    call.show(call.project().import_files(*files))
