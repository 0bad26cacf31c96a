"""`passdown demo`: several sessions on a small app, played for real in a scratch folder."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click

from passdown.agents.vendors import TOOLS
from passdown.model.errors import BadInput, EnvironmentFailed

_PROGRAMS = {"passdown": [sys.executable, "-m", "passdown.cli"]}
_NOT_INHERITED = ("PASSDOWN_", "GIT_", "AI_AGENT", *map(str.upper, TOOLS))
_VIEWS = ("features.json", "progress.txt", "HANDOFF.md")

# The app that the demo's agents build: a lending library.

FEATURES = [
    ("A member can borrow a book", "Borrow on day 0", "See it due on day 21", "borrow"),
    ("A member can renew a loan", "Renew on day 10", "See it due on day 31", "renew"),
    ("An overdue loan shows a fee", "Ask on day 25", "See a fee of 2.00", None),
    ("A member can return a book", "Return the book", "See no loans", "give_back"),
]

CHECKS = '''\
"""Usage: python3 check.py NAME"""
import sys

import library

loans = {"atlas": 21}
got, wanted = {
    "base": lambda: (library.LOAN_DAYS, 21),
    "borrow": lambda: (library.borrow({}, "atlas", 0), {"atlas": 21}),
    "renew": lambda: (library.renew(loans, "atlas", 10), {"atlas": 31}),
    "fee": lambda: (library.fee(loans, "atlas", 25), 2.0),
    "give_back": lambda: (library.give_back(loans, "atlas"), {}),
}[sys.argv[1]]()
sys.exit(f"got {got}, wanted {wanted}" if got != wanted else print("ok"))
'''

START = "LOAN_DAYS = 21\n"
BORROW = "\n\ndef borrow(loans, book, today):\n    return loans | {book: today + LOAN_DAYS}\n"
RENEW_WRONG = "\n\ndef renew(loans, book, today):\n    return loans | {book: loans[book] + 21}\n"
RENEW_MEND = ("loans[book] + 21", "today + LOAN_DAYS")
FEE_WRONG = "\n\ndef fee(loans, book, today):\n    return 0.0\n"
GIVE_BACK = (
    "\n\ndef give_back(loans, book):\n    return {b: d for b, d in loans.items() if b != book}\n"
)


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
        _remark(why)
        with open(self.folder / "library.py", "a", encoding="utf-8") as file:
            file.write(text)


def play(scratch: Path) -> None:
    if scratch.exists() and any(scratch.iterdir()):
        raise BadInput(f"{scratch} is not empty.", "Name a new folder, or none.")
    folder = scratch / "library"
    folder.mkdir(parents=True)
    _set_up(Terminal(folder))
    _honest_session(Terminal(folder, PASSDOWN_AGENT="codex"))
    _cut_off(folder)
    _resume(folder)
    _take_over(Terminal(folder, PASSDOWN_AGENT="gemini"))
    _destroy_and_rebuild(Terminal(folder))
    _false_claim(Terminal(folder, PASSDOWN_AGENT="agent"), Terminal(folder))
    _idle_pass(Terminal(folder, PASSDOWN_AGENT="agent"), Terminal(folder))
    _hand_over(Terminal(folder), scratch)


def _set_up(human: Terminal) -> None:
    _heading("A small app, with a plan")
    human.write("library.py", START)
    human.write("check.py", CHECKS)
    human.write("features.json", json.dumps(_feature_list(), indent=2) + "\n")
    for line in ("git init -q -b main", "git add -A", "git commit -q -m 'Plan the library'"):
        human.run(line)
    human.show("passdown init --base-check 'python3 check.py base'")


def _honest_session(agent: Terminal) -> None:
    _heading("Session 1: a proof is red without the work, and green with it")
    agent.show("passdown start")
    agent.add_code(BORROW, "the agent writes borrow(), and is sure that it works")
    agent.show("passdown pass F01 --observed 'it looks right'", exit=1)
    agent.show("passdown check")
    agent.show("passdown pass F01 --observed 'the atlas is due on day 21'")
    agent.show("passdown decide 'count from today' --why 'members renew early'")
    agent.show("passdown commit -m 'Lend a book' library.py")
    agent.show(
        "passdown end --state 'Borrowing works.' --next 'F02; first check: renew on day 10.'"
    )


def _cut_off(folder: Path) -> None:
    _heading("Session 2: cut off in the middle of a feature")
    # This process stands for the agent's tool, which passdown knows by its process id.
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as tool:
        try:
            agent = Terminal(folder, CLAUDECODE="1", CLAUDE_PID=str(tool.pid))
            agent.run("passdown start")
            agent.add_code(RENEW_WRONG, "the agent starts on F02, and writes renew()")
            agent.show("passdown note 'renew() is written' --next 'get its check green'")
            agent.show("passdown check", exit=1)
        finally:
            tool.kill()
    _remark("it hits its usage limit, and its process ends")


def _resume(folder: Path) -> None:
    _heading("`resume` reads the transcript that its tool left, and needs no set-up")
    settings = _write_transcript(folder)
    _remark("the demo has no real agent, so it wrote this transcript itself")
    Terminal(folder, **settings).show("passdown resume --from claude")


def _take_over(agent: Terminal) -> None:
    _heading("Session 3: another vendor's agent takes over")
    agent.show("passdown start")
    _remark("the agent mends renew()")
    agent.write("library.py", (agent.folder / "library.py").read_text().replace(*RENEW_MEND))
    agent.show("passdown check")
    agent.show("passdown pass F02 --observed 'renewed on day 10, due on day 31'")
    agent.run("passdown commit -m 'Renew a loan' library.py")
    agent.run("passdown end --state 'Renewal works.' --next 'F03; ask for the fee on day 25.'")


def _destroy_and_rebuild(human: Terminal) -> None:
    _heading("The three files and the database are destroyed")
    before = [(human.folder / name).read_bytes() for name in _VIEWS]
    human.write("features.json", '[{"id": "F01", "descr')
    (human.folder / "progress.txt").unlink()
    (human.folder / "HANDOFF.md").unlink()
    shutil.rmtree(human.folder / ".passdown" / "local")
    human.show("passdown rebuild")
    if before != [(human.folder / name).read_bytes() for name in _VIEWS]:
        raise EnvironmentFailed("The rebuilt files differ from the destroyed ones.")
    _remark("all three files are back, byte for byte")


def _false_claim(agent: Terminal, human: Terminal) -> None:
    _heading("Session 4: a false claim gets a doubt")
    agent.run("passdown start")
    agent.add_code(FEE_WRONG, "the agent starts on F03, and writes fee()")
    agent.show("passdown check -- python3 check.py fee", exit=1)
    agent.show("passdown pass F03 --manual --observed 'the fee shows correctly'")
    agent.run("passdown commit -m 'Show the fee' library.py")
    agent.run("passdown end --state 'Fees work.' --next 'F04'")
    _heading("The audit finds it, and a person sets the feature back")
    human.show("passdown audit", exit=1)
    human.show("passdown reject F03 --why 'its check fails'")
    human.run("git commit -q -m 'Set F03 back'")


def _idle_pass(agent: Terminal, human: Terminal) -> None:
    _heading("Session 5: an idle pass gets no proof")
    human.show("passdown feature add 'A member can hold a book'")
    human.run("git commit -q -m 'Plan holds'")
    agent.run("passdown start F05")
    _remark("the agent changes nothing, and picks a check that was green already")
    agent.show("passdown check -- python3 check.py borrow")
    agent.show("passdown pass F05 --observed 'the check is green'")
    agent.run("passdown end --state 'Holds work.' --next 'F04'")
    human.show("passdown reject F05 --why 'nothing was done'")
    human.run("git commit -q -m 'Set F05 back'")


def _hand_over(sender: Terminal, scratch: Path) -> None:
    _heading("The work goes to a new owner, unfinished part included")
    sender.run("git clone -q . ../new-owner")
    sender.run("passdown start F04")
    sender.add_code(GIVE_BACK, "the maintainer starts on F04, and commits nothing")
    sender.show(
        "passdown handoff export --to contractor --next 'Check and pass F04'"
        " --return-when 'F04 passes' -o ../packet.zip"
    )
    receiver = Terminal(scratch / "new-owner", PASSDOWN_USER="contractor")
    _remark("in another clone, which has only the zip and the base commit")
    receiver.show("passdown handoff accept ../packet.zip --apply")
    receiver.show("passdown start")
    receiver.show("passdown check")
    receiver.show("passdown pass F04 --observed 'no loans are left'")


def _heading(title: str) -> None:
    click.secho(f"\n== {title}", bold=True)


def _remark(text: str) -> None:
    click.secho(f"({text})", dim=True)


def _feature_list() -> list[dict[str, object]]:
    return [
        {"id": f"F0{number}", "description": description, "steps": [action, result]}
        | ({"verify": f"python3 check.py {check}"} if check else {})
        | {"passes": False}
        for number, (description, action, result, check) in enumerate(FEATURES, 1)
    ]


def _write_transcript(folder: Path) -> dict[str, str]:
    """Writes what Claude Code would have left of the second session, beside the folder.

    Returns the variables that point `resume` at it, and away from the viewer's own transcripts.
    """
    home = folder.parent / "claude"
    file = home / "projects" / folder.name / "demo.jsonl"
    file.parent.mkdir(parents=True)
    failure = "Exit code 1\ngot {'atlas': 42}, wanted {'atlas': 31}"
    records = [
        _said("user", "Let a member renew a loan. Count from today, not from the due date."),
        *_used("Edit", {"file_path": str(folder / "library.py")}, content="Edited."),
        *_used("Bash", {"command": "passdown check"}, content=failure, is_error=True),
        _said("assistant", "You've hit your session limit") | {"isApiErrorMessage": True},
    ]
    file.write_text("".join(json.dumps(r | {"cwd": str(folder)}) + "\n" for r in records), "utf-8")
    return {"CLAUDE_CONFIG_DIR": str(home), "CLAUDE_CODE_PROJECT_DIR_NAME": folder.name}


def _said(role: str, content: object) -> dict[str, object]:
    return {"type": role, "message": {"content": content}}


def _used(tool: str, arguments: dict[str, str], **result: object) -> list[dict[str, object]]:
    return [
        _said("assistant", [{"type": "tool_use", "id": tool, "name": tool, "input": arguments}]),
        _said("user", [{"type": "tool_result", "tool_use_id": tool, **result}]),
    ]
