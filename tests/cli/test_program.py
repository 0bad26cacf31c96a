"""The program as a whole: its help, its imports and its demo."""

import click
import pytest

from passdown.cli.click_parser import passdown
from passdown.cli.reference import reference
from support import ROOT, Repo


def commands(group=passdown):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield command
        if isinstance(command, click.Group):
            yield from commands(command)


def test_every_command_has_help_and_an_example_of_itself():
    for command in commands():
        assert command.help
        assert f" {command.name}" in command.example
        assert "Example:" in command.get_help(click.Context(command))


def test_help_begins_with_the_everyday_commands_and_lists_each_command_once(plain_repo):
    rows = plain_repo.run("--help").out.partition("Every day:")[2].splitlines()
    names = [row.split()[0] for row in rows if row.startswith("  ") and row[2] != " "]
    assert names[:6] == ["init", "start", "note", "done", "status", "audit"]
    assert sorted(names) == sorted(passdown.list_commands(click.Context(passdown)))


def test_the_command_reference_is_up_to_date():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "run `make docs`"


def test_version_and_completion(repo):
    assert repo.run("--version").out.startswith("passdown 0.")
    assert "_PASSDOWN_COMPLETE" in repo.run("completion", "zsh").out
    typed = {"_PASSDOWN_COMPLETE": "bash_complete", "COMP_WORDS": "passdown sta", "COMP_CWORD": "1"}
    assert repo.spawn(env=typed).out.split() == ["plain,status", "plain,start"]


@pytest.mark.parametrize(
    "arguments", [["note", "a step"], ["note", "--role=r", "a step", "--json"], ["status"]]
)
def test_everyday_commands_import_nothing_heavy(repo, arguments):
    repo.run("start")
    trace = repo.spawn(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in trace.splitlines()}
    assert {"msgspec", "sqlite3"} <= imported
    assert not imported & {
        "alembic",
        "click",
        "git",
        "jinja2",
        "rich",
        "sqlalchemy",
        "subprocess",
        "tomllib",
        "waitress",
    }


def test_the_demo_plays_to_its_end(tmp_path):
    shown = Repo(tmp_path).spawn("demo", "stage").out
    moments = ("has no check yet", "It hit a usage limit", "took over session 2", "byte for byte")
    proofs = ("Proof, proved", "Proof, green-before", "Doubt, no-work")
    for moment in (*moments, *proofs, "Doubt, red-check-ignored", "1 is in doubt"):
        assert moment in shown
    assert Repo(tmp_path / "stage/new-owner").passing() == ["F01", "F02", "F04"]
