"""Many workers. Agents call `result put` all day, so keep this module's imports light."""

import sys

import click

from passdown.cli.common import TEXT, command, group, invocation, project, report
from passdown.cli.terminal import write
from passdown.model.text import counted, one_line


@group("result", "passdown result pending pages < urls.txt\npassdown result put pages /a ok")
def result() -> None:
    """Keep partial results, so that a batch resumes where it was cut."""


@result.command("put", example='passdown result put pages /loans "3 broken links" --total 120')
@click.argument("batch")
@click.argument("key")
@click.argument("value", type=TEXT, default="")
@click.option("--total", type=click.IntRange(1), metavar="N", help="The size of the batch.")
def put(batch: str, key: str, value: str, total: int | None) -> None:
    """Store one item's result, at once and durably."""
    stored = project().result_put(batch, key, value, total=total)
    report(stored, f"Result {stored.id[:7]} stored.")


@result.command("pending", example="ls pages | passdown result pending pages")
@click.argument("batch")
def pending(batch: str) -> None:
    """Filter the keys on stdin, one a line, down to those not done."""
    if sys.stdin.isatty():
        raise click.UsageError("Give the keys on standard input, one a line.")
    lines = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").split("\n")
    keys = project().result_pending(
        batch, [line.removesuffix("\r") for line in lines if line.strip()]
    )
    if invocation().as_json or sys.stdout.isatty():
        report(keys, "\n".join(keys))
    else:
        write("".join(f"{key}\n" for key in keys))  # A filter passes its lines on as they came.


@result.command("list", example="passdown result list pages --json")
@click.argument("batch")
def list_results(batch: str) -> None:
    """Show a batch's results, from every work tree."""
    found = project().result_list(batch)
    report(found, "\n".join(f"{item.key}\t{one_line(item.value)}" for item in found))


@command("heartbeat", "passdown heartbeat")
def heartbeat() -> None:
    """Say that the session is alive, which renews its lease."""
    beat = project().heartbeat()
    report(beat, f"Session {beat.session} is alive." if beat.session else "No session is open.")


@command("watchdog", "passdown watchdog --exec 'mail -s passdown ops@example.com'")
@click.option(
    "--interval",
    type=click.FloatRange(0, 10**7, min_open=True),
    metavar="SECONDS",
    help="The heartbeat interval, instead of the config's.",
)
@click.option("--exec", "notify", metavar="CMD", help="Gets each alert as JSON on stdin.")
@click.option("--hub", metavar="URL", help="The hub to read. Outside a project, all of it.")
@click.option("--dismiss", metavar="SESSION", help="First give up a session that is gone for good.")
@click.option("--inbox", is_flag=True, help="Also report new items of the inbox, once each.")
def watchdog(
    interval: float | None, notify: str | None, hub: str | None, dismiss: str | None, inbox: bool
) -> int:
    """Raise the alarm when workers go silent. One pass, for cron."""
    if dismiss:
        project().dismiss(dismiss, hub=hub)
    watch = (
        invocation()
        .project(must_exist=False)
        .watchdog(interval=interval, exec=notify, hub=hub, inbox=inbox)
    )
    report(watch, watch.text)
    return 1 if watch.problems else 3 if watch.delivery == "failed" else 0


@command("sync", "PASSDOWN_HUB=postgresql://passdown@hub.example.com/passdown passdown sync")
def sync() -> None:
    """Send this clone's events to the hub."""
    done = project().sync()
    report(done, f"Sent {counted(done.sent, 'event')} to {done.hub}, which holds {done.held:,}.")


def show_workers() -> None:
    """`status --all`."""
    found = project().status_all()
    report(found, found.briefing)
