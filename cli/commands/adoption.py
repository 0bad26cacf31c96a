"""Setting up, and taking in files that others wrote."""

import click

from passdown.cli.common import command, project, report
from passdown.exports.adoption import imported_text, initialized_text

_FILE = click.Path(readable=False)  # For shell completion. The file is looked for after -C.


@command("init", 'passdown init\npassdown init --features docs/prd.json --base-check "make smoke"')
@click.option("--features", type=_FILE, metavar="FILE", help="The feature list to adopt.")
@click.option("--progress", type=_FILE, metavar="FILE", help="The progress log to adopt.")
@click.option("--base-check", metavar="CMD", help="Write init.sh, to run at `start` and `end`.")
@click.option("--no-commit", is_flag=True, help="Stage passdown's files, and commit nothing.")
def init(
    features: str | None, progress: str | None, base_check: str | None, no_commit: bool
) -> None:
    """Set up, and adopt the list and log that are there.

    Both keep their name, place and style. It commits its own files only, and is safe to repeat.
    """
    done = project().set_up(features, progress, base_check, commit=not no_commit)
    report(done, initialized_text(done))


@command("import", "passdown import\npassdown import old/claude-progress.txt")
@click.argument("files", nargs=-1, type=_FILE, metavar="[FILE]...")
def import_(files: tuple[str, ...]) -> None:
    """Adopt a list, log, handoff note or event file.

    With no FILE, adopt hand edits of the views. What is known already is not added again.
    """
    done = project().import_files(*files)
    report(done, imported_text(done))
