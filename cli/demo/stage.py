"""Runs the demo's commands in a scratch folder, and shows them as a terminal would."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import click

from passdown.agents.vendors import TOOLS
from passdown.model.errors import EnvironmentFailed

_PROGRAMS = {"passdown": [sys.executable, "-m", "passdown.cli"]}
_NOT_INHERITED = ("PASSDOWN_", "GIT_", "AI_AGENT", *map(str.upper, TOOLS))


def scene(title: str) -> None:
    click.secho(f"\n== {title}", bold=True)


def aside(text: str) -> None:
    click.secho(f"({text})", dim=True)


class Terminal:
    """One person's or agent's shell in one folder."""

    def __init__(self, folder: Path, **variables: str) -> None:
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_NOT_INHERITED)}
        self._environment = inherited | {
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "PASSDOWN_USER": "maintainer",
            "GIT_CONFIG_GLOBAL": os.devnull,  # No signing, hooks or templates of the viewer's.
            "GIT_AUTHOR_NAME": "passdown demo",
            "GIT_AUTHOR_EMAIL": "demo@example.com",
            "GIT_COMMITTER_NAME": "passdown demo",
            "GIT_COMMITTER_EMAIL": "demo@example.com",
            **variables,
        }

    def show(self, line: str, exit: int = 0) -> None:
        click.secho(f"$ {line}", fg="cyan")
        click.echo(self.run(line, exit), nl=False)

    def run(self, line: str, exit: int = 0) -> str:
        """The story stops if a command does not end as it says."""
        program, *arguments = shlex.split(line)
        done = subprocess.run(
            [*_PROGRAMS.get(program, [program]), *arguments],
            cwd=self.folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        if done.returncode != exit:
            raise EnvironmentFailed(f"`{line}` exited {done.returncode}, not {exit}: {done.stdout}")
        return done.stdout

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, "utf-8")

    def add_code(self, text: str, why: str) -> None:
        aside(why)
        with open(self.folder / "library.py", "a", encoding="utf-8") as file:
            file.write(text)
