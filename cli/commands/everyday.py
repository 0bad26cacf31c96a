"""The commands that agents call all day. Keep this module's imports light."""

import click

from passdown.cli.common import TEXT, command, project, report


@command("status", "passdown status\npassdown status --at session:3")
@click.option("--at", metavar="POINT", help="At an event, session:N, git revision or time.")
@click.option("--all", "everyone", is_flag=True, help="Show every worker.")
def status(at: str | None, everyone: bool) -> None:
    """Show the briefing: where the work stands, and what is next."""
    if everyone:
        from passdown.cli.commands.team import show_workers

        show_workers()
        return
    found = project().status(at)
    report(found, found.briefing)


@command("note", 'passdown note "the test is written and fails" --next "make it pass"')
@click.argument("text", type=TEXT)
@click.option("--next", "next_step", type=TEXT, default="", help="The step that comes next.")
@click.option("--role", default="", metavar="R", help="Your role from now on, such as reviewing.")
@click.option("--phase", default="", metavar="P", help="The project's phase from now on.")
@click.option("--blocker", is_flag=True, help="TEXT blocks the session's feature.")
@click.option("--resolves", metavar="ID", help="A blocker that is gone, or a decision that is.")
def note(
    text: str, next_step: str, role: str, phase: str, blocker: bool, resolves: str | None
) -> None:
    """Record the step just finished, or a blocker."""
    done = project().note(
        text, next=next_step, role=role, phase=phase, blocker=blocker, resolves=resolves
    )
    report(done, f"{'Blocker' if blocker else 'Note'} {done.id[:7]} recorded.")


@command("decide", 'passdown decide "count from today" --why "members renew early"')
@click.argument("choice", type=TEXT)
@click.option("--why", type=TEXT, required=True, help="The reason.")
@click.option("--revisit-if", type=TEXT, default="", help="What would reopen the question.")
def decide(choice: str, why: str, revisit_if: str) -> None:
    """Record a decision, so that later sessions do not make it again."""
    done = project().decide(choice, why, revisit_if=revisit_if)
    report(done, f"Decision {done.id[:7]} recorded.")
