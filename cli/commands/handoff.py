"""Handing the work to a new owner."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from passdown.cli.common import TEXT, group, project, report
from passdown.cli.terminal import tell
from passdown.exports.packets import Packet, describe_answer, describe_packet, write_packets

if TYPE_CHECKING:
    from passdown.handoff.packer import Portable

_packet = click.argument("packet", type=click.Path(readable=False))
_as = click.option("--as", "by", metavar="NAME", help="Your name in the record.")
_why = click.option("--why", type=TEXT, default="", help="The reason.")

_OFFER_OPTIONS = [
    _as,
    click.option("--goal", type=TEXT, default="", help="By default, the last packet's."),
    click.option("--may", type=TEXT, multiple=True, help="What the receiver may do; repeat."),
    click.option("--question", "questions", type=TEXT, multiple=True, help="An open one; repeat."),
    click.option("-o", "--output", metavar="FILE.zip", help="Write the portable form."),
    click.option("--base", metavar="REV", help="The receiver has this commit; send those after."),
    click.option("--whole-history", is_flag=True, help="Send every commit of this branch."),
    click.option("--activity", is_flag=True, help="Send the local activity too."),
    click.option("--leave-out", metavar="PATH", multiple=True, help="An uncommitted file; repeat."),
    click.option(
        "--allow-secret",
        "allow_secrets",
        metavar="PATH",
        multiple=True,
        help="Send this file though it seems to hold a secret; repeat.",
    ),
]


def _offer_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OFFER_OPTIONS):
        function = option(function)
    return function


@group("handoff", "passdown handoff accept packet.zip --apply")
def handoff() -> None:
    """Hand the work to a new owner. PACKET is an id or a file."""


@handoff.command(
    "export",
    example="passdown handoff export --to codex -o ../packet.zip \\\n"
    '  --next "make the overdue test pass" --return-when "F02 passes"',
)
@click.option("--next", type=TEXT, required=True, help="One bounded next action.")
@click.option("--return-when", type=TEXT, required=True, help="When the work comes back.")
@click.option("--to", metavar="NAME", help="The receiver; by default, anyone.")
@_offer_options
def export(**options: Any) -> None:
    """Offer ownership, and print the packet."""
    portable = _portable(options)
    _report_packet(project().handoff_export(portable=portable, **options))


@handoff.command("list", example="passdown handoff list --json")
def list_packets() -> None:
    """List the packets, each with its state."""
    rows = project().handoff_list()
    report(rows, write_packets(rows))


@handoff.command("show", example="passdown handoff show packet.zip")
@_packet
@click.option("--as", hidden=True, expose_value=False)
def show(packet: str) -> None:
    """Check a packet, print it, and compare it with this checkout."""
    _report_packet(project().handoff_show(packet))


@handoff.command("accept", example="passdown handoff accept packet.zip --apply --recheck")
@_packet
@_as
@click.option("--apply", is_flag=True, help="Restore the commits and the unfinished work.")
@click.option("--recheck", is_flag=True, help="Run the packet's checks here; exit 1 if one fails.")
def accept(packet: str, by: str | None, apply: bool, recheck: bool) -> int:
    """Take ownership, and bring in the packet's events."""
    done = project().handoff_accept(packet, by=by, apply=apply, recheck=recheck)
    report(done, describe_answer(done, is_portable=packet.lower().endswith(".zip")))
    return 1 if done.failed else 0


@handoff.command("decline", example='passdown handoff decline 3f2a9c1 --why "no staging access"')
@_packet
@_as
@_why
def decline(packet: str, by: str | None, why: str) -> None:
    """Turn an offer down."""
    done = project().handoff_decline(packet, by=by, why=why)
    report(done, describe_answer(done))


@handoff.command("return", example="passdown handoff return 3f2a9c1 -o ../back.zip")
@_packet
@click.option("--next", type=TEXT, default="", help="By default, to check the returned work.")
@click.option("--return-when", type=TEXT, default="", help="If the work is to come back again.")
@_offer_options
def give_back(packet: str, **options: Any) -> None:
    """Make a packet back to the sender, with what changed since."""
    portable = _portable(options)
    _report_packet(project().handoff_return(packet, portable=portable, **options))


@handoff.command("cancel", example="passdown handoff cancel 3f2a9c1")
@_packet
@_as
@_why
def cancel(packet: str, by: str | None, why: str) -> None:
    """Withdraw an offer."""
    done = project().handoff_cancel(packet, by=by, why=why)
    report(done, describe_answer(done))


def _portable(options: dict[str, Any]) -> Portable | None:
    """Takes the portable form's options out of the rest."""
    from passdown.handoff.packer import Portable

    file = options.pop("output")
    chosen = {name: options.pop(name) for name in Portable.__struct_fields__ if name != "file"}
    if file is None and any(chosen.values()):
        raise click.UsageError("Those options shape the portable form: add -o FILE.zip.")
    return None if file is None else Portable(file=file, **chosen)


def _report_packet(packet: Packet) -> None:
    """Standard output gets the packet alone, so that it can be piped into an agent."""
    report(packet, packet.text)
    for line in describe_packet(packet):
        tell(line)
    if packet.contents is None and packet.checkout is None:
        tell("To reach another clone, commit and push what is staged, or use -o FILE.zip.")
