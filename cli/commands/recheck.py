"""The commands that run checks again."""

import click

from passdown.cli.common import command, project, report
from passdown.exports.recheck import blame_text, render_recheck

_timeout = click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="S", help="For each command."
)


@command(
    "recheck", "passdown recheck\npassdown recheck F01 F02\npassdown recheck --held-out ~/mine.sh"
)
@click.argument("features", metavar="[FEATURE]...", nargs=-1)
@_timeout
@click.option(
    "--held-out",
    metavar="CMD",
    help="Run your own command instead, for each PASSDOWN_FEATURE. Exit 125 means no check.",
)
def recheck(features: tuple[str, ...], timeout: float | None, held_out: str | None) -> int:
    """Rerun checks on the present code, and set back what fails."""
    done = project().recheck(features, timeout=timeout, held_out=held_out)
    report(done, render_recheck(done))
    outcomes = {result.run.outcome for result in done.results}
    return 1 if "failed" in outcomes else 3 if "could not run" in outcomes else 0


@command("blame", "passdown blame F01")
@click.argument("feature")
@_timeout
def blame(feature: str, timeout: float | None) -> int:
    """Find the commit and the session that broke a feature.

    Exits 0 with an answer, 1 if the check is flaky, and 3 if it cannot run.
    """
    found = project().blame(feature, timeout=timeout)
    report(found, blame_text(found))
    return {"flaky": 1, "could not run": 3}.get(found.outcome, 0)
