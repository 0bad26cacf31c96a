"""The commands of the session loop."""

from typing import Any

import click

from passdown.cli import everyday
from passdown.cli.common import TEXT, command, invocation, project, report

_attach = click.option(
    "--attach", metavar="FILE", multiple=True, help="A screenshot or report to keep; repeat."
)


@command("status", "passdown status\npassdown status --at session:3")
@click.option("--at", metavar="POINT", help="At an event, session:N, git revision or time.")
@click.option("--all", "everyone", is_flag=True, help="Show every worker.")
def status(at: str | None, everyone: bool) -> None:
    """Show the briefing: where the work stands, and what is next."""
    if everyone:
        from passdown.cli.commands.team import show_workers

        show_workers()
        return
    everyday.status(invocation(), at)


@command("start", "passdown start\npassdown start F07 --agent codex")
@click.argument("feature", required=False)
@click.option("--task", type=TEXT, help="A one-off task, in place of a feature. It needs no plan.")
@click.option("--agent", metavar="NAME", help="Who works, where the environment does not say.")
@click.option("--keep-changes", is_flag=True, help="Accept changes that no session accounts for.")
@click.option("--take-over", is_flag=True, help="Close the open session, and go on with its work.")
@click.option("--parallel", is_flag=True, help="Work beside the open session.")
@click.option("--no-recheck", is_flag=True, help="Do not rerun a cut-off session's last check.")
def start(feature: str | None, no_recheck: bool, **options: Any) -> None:
    """Open a session: the base check, a feature and the briefing."""
    everyday.start(invocation(), feature, recheck=not no_recheck, **options)


@command(
    "check",
    "passdown check -- pytest tests/e2e/test_renew.py",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("cmd", nargs=-1, type=click.UNPROCESSED)
@click.option("-f", "--feature", metavar="FEATURE", help="By default, the session's.")
@click.option("--step", type=int, metavar="N", help="The step that it proves.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="S", help="In seconds.")
@click.option("--base", is_flag=True, help="Run the base check.")
@click.option("--report", metavar="FILE", help="JUnit XML or TAP that the command writes.")
@_attach
def check(cmd: tuple[str, ...], **options: Any) -> int:
    """Run a command and record it as evidence.

    Without CMD, the feature's `verify` command runs. The exit status is the command's own, or 124
    after a time-out.
    """
    if options["base"] and (cmd or any(options[name] for name in ("feature", "report", "attach"))):
        raise click.UsageError("--base takes no command, feature or file.")
    return everyday.check(invocation(), cmd, **options)


@command("pass", 'passdown pass F01 --observed "the due date moved by 21 days"')
@click.argument("feature")
@click.option("--observed", type=TEXT, required=True, help="What you saw.")
@click.option("--manual", is_flag=True, help="You followed the steps yourself; graded `attested`.")
@_attach
def pass_feature(feature: str, observed: str, manual: bool, attach: tuple[str, ...]) -> None:
    """Mark a feature passing. Its latest check must be green on this code."""
    everyday.pass_feature(invocation(), feature, observed, manual=manual, attach=attach)


@command("fail", 'passdown fail F01 --why "renewing twice gives a 500"')
@click.argument("feature")
@click.option("--why", type=TEXT, required=True, help="What is wrong.")
def fail_feature(feature: str, why: str) -> None:
    """Set a feature back: mark it as not passing."""
    everyday.report_mark(invocation(), project().fail_feature(feature, why))


@command("note", 'passdown note "the test is written and fails" --next "make it pass"')
@click.argument("text", type=TEXT)
@click.option("--next", type=TEXT, default="", help="The step that comes next.")
@click.option("--role", default="", metavar="R", help="Your role from now on, such as reviewing.")
@click.option("--phase", default="", metavar="P", help="The project's phase from now on.")
@click.option("--blocker", is_flag=True, help="TEXT blocks the session's feature.")
@click.option("--resolves", metavar="ID", help="A blocker that is gone, or a decision that is.")
def note(text: str, **options: Any) -> None:
    """Record the step just finished, or a blocker."""
    everyday.note(invocation(), text, **options)


@command("decide", 'passdown decide "count from today" --why "members renew early"')
@click.argument("choice", type=TEXT)
@click.option("--why", type=TEXT, required=True, help="The reason.")
@click.option("--revisit-if", type=TEXT, default="", help="What would reopen the question.")
@click.option("--replaces", metavar="ID", help="The earlier decision, which no longer stands.")
@click.option("--ruled-out", is_flag=True, help="CHOICE is an approach that failed.")
def decide(choice: str, why: str, revisit_if: str, replaces: str | None, ruled_out: bool) -> None:
    """Record a decision, so that later sessions do not make it again."""
    done = project().decide(
        choice, why, revisit_if=revisit_if, replaces=replaces, ruled_out=ruled_out
    )
    report(done, done.receipt())


@command("commit", 'passdown commit -m "Renew a loan" src tests')
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path())
@click.option("-m", "--message", type=TEXT, required=True, metavar="MSG", help="The message.")
def commit(paths: tuple[str, ...], message: str) -> None:
    """Commit these paths, together with passdown's own files."""
    everyday.commit(invocation(), message, paths)


@command("end", 'passdown end --state "Renewal works" --next "F02; renew an overdue loan"')
@click.option("--state", type=TEXT, required=True, help="What works now.")
@click.option(
    "--next", "next_step", type=TEXT, required=True, help="The next session's first step."
)
@click.option("--broken", type=TEXT, default="", help="What is broken or unknown.")
@click.option("--no-commit", is_flag=True, help="Stage passdown's files, but do not commit them.")
def end(state: str, next_step: str, broken: str, no_commit: bool) -> None:
    """Close the session: write its entry, and commit passdown's files."""
    everyday.end(invocation(), state, next_step, broken=broken, commit=not no_commit)
