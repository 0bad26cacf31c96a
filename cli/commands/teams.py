"""Work that changes hands or goes on unattended: packets, `run`, batches, the watchdog, the hub."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from passdown.cli.commands.loop import KEEP_CHANGES, TAKE_OVER
from passdown.cli.declaration import PATH, TEXT, Argument, Flag, Group, Integer, Option, Seconds
from passdown.cli.terminal import Call, send, tell, write
from passdown.model.errors import Interrupted
from passdown.model.text import one_line

if TYPE_CHECKING:
    from passdown.api import Packet, Portable

_PACKET = Argument("packet", kind=PATH)
_AS = Option("--as", "Your name in the record.", metavar="NAME", into="by")
_WHY = Option("--why", "The reason.", TEXT, default="")
_OFFER_OPTIONS = (
    _AS,
    Option("--goal", "By default, the last packet's.", TEXT, default=""),
    Option("--may", "What the receiver may do; repeat.", TEXT, repeats=True),
    Option("--question", "An open one; repeat.", TEXT, into="questions", repeats=True),
    Option("-o --output", "Write the portable form.", metavar="FILE.zip"),
)
_PORTABLE_OPTIONS = (
    Option("--base", "The receiver has this commit; send those after.", metavar="REV"),
    Flag("--whole-history", "Send every commit of this branch."),
    Flag("--activity", "Send the local activity too."),
    Option("--leave-out", "An uncommitted file; repeat.", metavar="PATH", repeats=True),
    Option(
        "--allow-secret",
        "Send this file though it seems to hold a secret; repeat.",
        metavar="PATH",
        into="allow_secrets",
        repeats=True,
    ),
)
_WAIT = Seconds(most=10**7)

section = Group("Handoffs, unattended work and teams")
handoff = section.group(
    "handoff",
    "Hand the work to a new owner. PACKET is an id or a file.",
    example="passdown handoff accept packet.zip --apply",
)


@handoff.command(
    "export",
    Option("--next", "One bounded next action.", TEXT, required=True),
    Option("--return-when", "When the work comes back.", TEXT, required=True),
    Option("--to", "The receiver; by default, anyone.", metavar="NAME"),
    *_OFFER_OPTIONS,
    *_PORTABLE_OPTIONS,
    example="passdown handoff export --to codex -o ../packet.zip \\\n"
    '  --next "make the overdue test pass" --return-when "F02 passes"',
)
def export(call: Call, **options: Any) -> None:
    """Offer ownership, and print the packet."""
    portable = _take_portable(call, options)
    _show_packet(call, call.project().handoff_export(portable=portable, **options))


@handoff.command("list", example="passdown handoff list --json")
def list_packets(call: Call) -> None:
    """List the packets, each with its state."""
    from passdown.exports.packets import write_packets

    rows = call.project().handoff_list()
    call.report(rows, write_packets(rows))


@handoff.command(
    "show",
    _PACKET,
    Option("--as", into="_by", hidden=True),  # So that one line serves `show` and `accept`.
    example="passdown handoff show packet.zip",
)
def show(call: Call, packet: str, _by: str | None) -> None:
    """Check a packet, print it, and compare it with this checkout."""
    _show_packet(call, call.project().handoff_show(packet))


@handoff.command(
    "accept",
    _PACKET,
    _AS,
    Flag("--apply", "Restore the commits and the unfinished work."),
    Flag("--recheck", "Run the packet's checks here; exit 1 if one fails, 3 if one cannot run."),
    example="passdown handoff accept packet.zip --apply --recheck",
)
def accept(call: Call, packet: str, **options: Any) -> int:
    """Take ownership, and bring in the packet's events."""
    done = call.project().handoff_accept(packet, **options)
    call.report(done, done.render(is_portable=packet.lower().endswith(".zip")))
    if done.failed or done.red_suites:
        return 1
    ran_none = options["recheck"] and done.trusted and not done.rerun
    return 3 if done.could_not_run or ran_none else 0


@handoff.command(
    "decline",
    _PACKET,
    _AS,
    _WHY,
    example='passdown handoff decline 3f2a9c1 --why "no staging access"',
)
def decline(call: Call, **options: Any) -> None:
    """Turn an offer down."""
    call.show(call.project().handoff_decline(**options))


@handoff.command(
    "return",
    _PACKET,
    Option("--next", "By default, to check the returned work.", TEXT, default=""),
    Option("--return-when", "If the work is to come back again.", TEXT, default=""),
    *_OFFER_OPTIONS,
    *_PORTABLE_OPTIONS,
    example="passdown handoff return 3f2a9c1 -o ../back.zip",
)
def give_back(call: Call, **options: Any) -> None:
    """Make a packet back to the sender, with what changed since."""
    portable = _take_portable(call, options)
    _show_packet(call, call.project().handoff_return(portable=portable, **options))


@handoff.command("cancel", _PACKET, _AS, _WHY, example="passdown handoff cancel 3f2a9c1")
def cancel(call: Call, **options: Any) -> None:
    """Withdraw an offer."""
    call.show(call.project().handoff_cancel(**options))


def _take_portable(call: Call, options: dict[str, Any]) -> Portable | None:
    """Takes the portable form's options out of the rest."""
    from passdown.handoff.packer import Portable

    file = options.pop("output")
    chosen = {option.name: options.pop(option.name) for option in _PORTABLE_OPTIONS}
    if file is None and any(chosen.values()):
        raise call.usage_error("Those options shape the portable form: add -o FILE.zip.")
    return None if file is None else Portable(file=file, **chosen)


def _show_packet(call: Call, packet: Packet) -> None:
    """Standard output gets the packet alone, so that it can be piped into an agent."""
    from passdown.exports.packets import describe_packet

    call.show(packet)
    for line in describe_packet(packet):
        tell(line)
    if packet.contents is None and packet.checkout is None:
        tell("To reach another clone, commit and push what is staged, or use -o FILE.zip.")


def _time_limit(flag: str, help: str, default: int) -> Option:
    return Option(flag, help, _WAIT, metavar="S", default=default, show_default=True)


@section.command(
    "run",
    Option(
        "--agent",
        "A shell line. The prompt goes to its stdin, or replaces {prompt}. Repeat for fallbacks.",
        metavar="CMD",
        into="agents",
        required=True,
        repeats=True,
    ),
    Option("--goal", "What to build, while there is no plan.", metavar="FILE"),
    Option("--workers", "Work in N trees at once, and land what is green.", Integer(least=1), "N"),
    Option("--remote", "With --workers, land by pushing the trunk there.", metavar="NAME"),
    Option("--reviewer", "A second agent, which reviews each pass.", metavar="CMD"),
    Option("--notify", "Gets JSON when a person is needed, and at the stop.", metavar="CMD"),
    Flag("--dashboard", "Serve the live page while it runs."),
    Option("--max-sessions", "Stop after N agents.", Integer(least=1), metavar="N"),
    Option("--max-tokens", "Stop after N tokens.", Integer(least=1), metavar="N"),
    Flag("--keep-going", "Go round a blocked or stuck feature."),
    Flag("--recheck", "Rerun checks, outside the agent's sandbox."),
    Option("--held-out", "Your own check of each pass; no agent sees it.", metavar="CMD"),
    Option("--initializer-prompt", "Replaces the first round's prompt.", metavar="FILE"),
    Option("--coding-prompt", "Replaces the later rounds' prompt.", metavar="FILE"),
    _time_limit("--hang-timeout", "End an agent idle this long.", 1800),
    _time_limit("--session-timeout", "End any agent after this.", 14400),
    _time_limit("--backoff", "The first wait when all are limited.", 60),
    KEEP_CHANGES,
    TAKE_OVER,
    example="passdown run --goal goal.md --agent 'claude -p' --agent 'codex exec {prompt}'",
)
def run(call: Call, dashboard: bool, **options: Any) -> int:
    """Work through the plan unattended, one fresh agent a session.

    Exits 0 when every feature passes, and otherwise 1, with the reason.
    """
    for name in ("goal", "initializer_prompt", "coding_prompt"):
        if options[name] not in (None, "-"):
            options[name] = call.path(options[name])
    with ExitStack() as stack:
        if dashboard:
            from passdown.cli.dashboard import serving

            url = stack.enter_context(serving(call.folder, 0, read_first=False))
            tell(f"The dashboard is at {url}")
        done = call.project().run(
            on_output=lambda chunk: send(sys.stderr, chunk),
            on_terminal=sys.stderr.isatty() and os.environ.get("TERM") != "dumb",
            **options,
        )
    call.show(done)
    return {"done": 0, "interrupted": Interrupted.exit_code}.get(done.stop, 1)


result = section.group(
    "result",
    "Keep partial results, so that a batch resumes where it was cut.",
    example="passdown result pending pages < urls.txt\npassdown result put pages /a ok",
)


@result.command(
    "put",
    Argument("batch"),
    Argument("key"),
    Argument("value", kind=TEXT, default="", required=False),
    Option("--total", "The size of the batch.", Integer(least=1), metavar="N"),
    example='passdown result put pages /loans "3 broken links" --total 120',
)
def put(call: Call, **options: Any) -> None:
    """Store one item's result, at once and durably."""
    call.show(call.project().result_put(**options))


@result.command("pending", Argument("batch"), example="ls pages | passdown result pending pages")
def pending(call: Call, batch: str) -> None:
    """Filter the keys on stdin, one a line, down to those not done."""
    if sys.stdin.isatty():
        raise call.usage_error("Give the keys on standard input, one a line.")
    lines = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").split("\n")
    given = [line.removesuffix("\r") for line in lines if line.strip()]
    keys = call.project().result_pending(batch, given)
    if call.as_json or sys.stdout.isatty():
        call.report(keys, "\n".join(keys))
    else:
        write("".join(f"{key}\n" for key in keys))  # A filter passes its lines on as they came.


@result.command("list", Argument("batch"), example="passdown result list pages --json")
def list_results(call: Call, batch: str) -> None:
    """Show a batch's results, from every work tree."""
    found = call.project().result_list(batch)
    call.report(found, "\n".join(f"{item.key}\t{one_line(item.value)}" for item in found))


@section.command("heartbeat", example="passdown heartbeat")
def heartbeat(call: Call) -> None:
    """Say that the session is alive, which renews its lease."""
    call.show(call.project().heartbeat())


@section.command(
    "watchdog",
    Option("--interval", "The heartbeat interval, instead of the config's.", _WAIT, "SECONDS"),
    Option("--exec", "Gets each alert as JSON on stdin.", metavar="CMD"),
    Option("--hub", "The hub to read. Outside a project, all of it.", metavar="URL"),
    Option("--dismiss", "First give up a session that is gone for good.", metavar="SESSION"),
    Flag("--inbox", "Also report new items of the inbox, once each."),
    example="passdown watchdog --exec 'mail -s passdown ops@example.com'",
)
def watchdog(call: Call, dismiss: str | None, hub: str | None, **options: Any) -> int:
    """Raise the alarm when workers go silent. One pass, for cron."""
    if dismiss:
        call.project().dismiss(dismiss, hub=hub)
    watch = call.project(must_exist=False).watchdog(hub=hub, **options)
    call.show(watch)
    if watch.problems:
        return 1
    return 3 if watch.delivery == "failed" else 0


@section.command(
    "sync", example="PASSDOWN_HUB=postgresql://passdown@hub.example.com/passdown passdown sync"
)
def sync(call: Call) -> None:
    """Send this clone's events to the hub."""
    call.show(call.project().sync())
