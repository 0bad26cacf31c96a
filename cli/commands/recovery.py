"""Finding damage and repairing it."""

from itertools import groupby

import click

from passdown.cli.common import command, path_from_folder, project, report
from passdown.model.text import counted
from passdown.sessions.rebuild import removal_hint
from passdown.store.recovery.problem import Problem

LINES_A_FILE = 5
MOST_LINES = 40


@command("verify", "passdown verify")
def verify() -> int:
    """Check hashes, links, the database and the views. Repair nothing.

    Exit 1 names the file, line and event of each fault. What ordinary work with git leads to,
    such as a gap after a cherry-pick, is named as a notice.
    """
    found = project().verify()
    if found.ok:
        verdict = f"Sound: {counted(found.events, 'event')}, {counted(found.files, 'file')}."
    else:
        remedy = removal_hint(found.problems) or "Run `passdown rebuild`."
        if all(problem.kind == "signature" for problem in found.problems):
            remedy = "A signer settles each with `passdown audit --accept FINDING --why TEXT`."
        verdict = f"{counted(len(found.problems), 'problem')}. {remedy}"
    report(
        found, "\n".join([*_lines("", found.problems), *_lines("Notice: ", found.notices), verdict])
    )
    return 0 if found.ok else 1


@command(
    "rebuild",
    "passdown rebuild\npassdown rebuild --restore 4\npassdown rebuild --at session:3 --out then",
)
@click.option("--at", metavar="POINT", help="Write the views of this point into --out instead.")
@click.option("--out", metavar="DIR", help="The folder for --at.")
@click.option("--restore", metavar="SESSION", help="Bring back a session that git took away.")
def rebuild(at: str | None, out: str | None, restore: str | None) -> int:
    """Repair database, journal and views from whatever survives.

    What it replaces is saved under .passdown/local/saved/. Exit 1 names what no copy held.
    """
    if (at is None) != (out is None) or (at is not None and restore is not None):
        raise click.UsageError("--at and --out go together, and not with --restore.")
    if at is not None and out is not None:
        result = project().rebuild_at(at, path_from_folder(out))
    else:
        result = project().rebuild(restore=restore)
    lines = [*result.done, *(f"Saved what was there as {path}." for path in result.saved)]
    lines += _lines("Could not restore ", result.lost)
    report(result, "\n".join(lines) or f"Nothing to repair: {counted(result.events, 'event')}.")
    return 1 if result.lost else 0


def _lines(prefix: str, problems: list[Problem]) -> list[str]:
    lines = []
    for file, group in groupby(problems, lambda problem: problem.file):
        same = list(group)
        lines += [f"{prefix}{problem}" for problem in same[:LINES_A_FILE]]
        if rest := same[LINES_A_FILE:]:
            lines.append(f"{prefix}{file}: and {len(rest):,} more; --json lists them")
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"{prefix}and more; --json lists all {len(problems):,}"]
    return lines
