"""The unattended loop."""

import sys
from typing import Any

import click

from passdown.cli.common import command, path_from_folder, project, report
from passdown.fleet.stops import run_text

INTERRUPTED = 130
_SECONDS: dict[str, Any] = {
    "type": click.FloatRange(0, 10**7, min_open=True),
    "metavar": "S",
    "show_default": True,
}


@command("run", "passdown run --goal goal.md --agent 'claude -p' --agent 'codex exec {prompt}'")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    required=True,
    metavar="CMD",
    help="A shell line. The prompt goes to its stdin, or replaces {prompt}. Repeat for fallbacks.",
)
@click.option("--goal", metavar="FILE", help="What to build, while there is no plan.")
@click.option("--max-sessions", type=click.IntRange(1), metavar="N", help="Stop after N agents.")
@click.option("--max-tokens", type=click.IntRange(1), metavar="N", help="Stop after N tokens.")
@click.option("--keep-going", is_flag=True, help="Go round a blocked or stuck feature.")
@click.option("--recheck", is_flag=True, help="Rerun checks, outside the agent's sandbox.")
@click.option("--held-out", metavar="CMD", help="Your own check of each pass; no agent sees it.")
@click.option("--initializer-prompt", metavar="FILE", help="Replaces the first round's prompt.")
@click.option("--coding-prompt", metavar="FILE", help="Replaces the later rounds' prompt.")
@click.option("--hang-timeout", default=1800, help="End an agent idle this long.", **_SECONDS)
@click.option("--session-timeout", default=14400, help="End any agent after this.", **_SECONDS)
@click.option("--backoff", default=60, help="The first wait when all are limited.", **_SECONDS)
@click.option("--keep-changes", is_flag=True, help="Accept changes that no session accounts for.")
@click.option("--take-over", is_flag=True, help="Close the open session, and go on with its work.")
def run(agents: tuple[str, ...], **options: Any) -> int:
    """Work through the plan unattended, one fresh agent a session.

    Exits 0 when every feature passes, and otherwise 1, with the reason.
    """

    def show(chunk: bytes) -> None:
        sys.stderr.buffer.write(chunk)
        sys.stderr.buffer.flush()

    for name in ("goal", "initializer_prompt", "coding_prompt"):
        if options[name] not in (None, "-"):
            options[name] = path_from_folder(options[name])
    done = project().run(agents, on_output=show, **options)
    report(done, run_text(done))
    return {"done": 0, "interrupted": INTERRUPTED}.get(done.stop, 1)
