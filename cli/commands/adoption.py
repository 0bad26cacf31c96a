"""Setting up, and taking in files that others wrote."""

from typing import Any

import click

from passdown.cli.common import command, project, report
from passdown.exports.adoption import imported_text, initialized_text

_FILE = click.Path(readable=False)  # For shell completion. The file is looked for after -C.


@command("init", 'passdown init\npassdown init --features docs/prd.json --base-check "make smoke"')
@click.option("--features", type=_FILE, metavar="PATH", help="The plan: a file or a folder.")
@click.option("--progress", type=_FILE, metavar="FILE", help="The progress log to adopt.")
@click.option("--base-check", metavar="CMD", help="Write init.sh, to run at `start` and `end`.")
@click.option("--no-commit", is_flag=True, help="Stage passdown's files, and commit nothing.")
@click.option("--here", is_flag=True, help="Make this folder a project of its own.")
@click.option("--local", is_flag=True, help="Keep everything from git. A plain `init` shares it.")
@click.option("--trunk", metavar="BRANCH", help="Write the views on this branch only.")
def init(no_commit: bool, **options: Any) -> None:
    """Set up, and adopt the plan and log that are there.

    Both keep their name, place and style. It commits its own files only, and is safe to repeat.
    """
    done = project().set_up(commit=not no_commit, **options)
    report(done, initialized_text(done))


@command("import", "passdown import\npassdown import old/claude-progress.txt")
@click.argument("files", nargs=-1, type=_FILE, metavar="[FILE]...")
def import_(files: tuple[str, ...]) -> None:
    """Adopt a plan, log, handoff note or event file.

    With no FILE, adopt hand edits of the views. What is known already is not added again.
    """
    done = project().import_files(*files)
    report(done, imported_text(done))
