"""The scenes of the demo."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from passdown.cli.demo import app, transcript
from passdown.cli.demo.stage import Terminal, aside, scene
from passdown.model.errors import BadInput, EnvironmentFailed

VIEWS = ("features.json", "progress.txt", "HANDOFF.md")


def play(stage: Path) -> None:
    if stage.exists() and any(stage.iterdir()):
        raise BadInput(f"{stage} is not empty.", "Name a new folder, or none.")
    folder = stage / "library"
    folder.mkdir(parents=True)
    _set_up(Terminal(folder))
    _honest_session(Terminal(folder, PASSDOWN_AGENT="codex"))
    _cut_off(folder)
    _resume(folder)
    _take_over(Terminal(folder, PASSDOWN_AGENT="gemini"))
    _destroy_and_rebuild(Terminal(folder))
    _false_claim(Terminal(folder, PASSDOWN_AGENT="agent"), Terminal(folder))
    _hand_over(Terminal(folder), stage)


def _set_up(human: Terminal) -> None:
    scene("A small app, with a plan")
    human.write("library.py", app.START)
    human.write("check.py", app.CHECKS)
    human.write("features.json", json.dumps(app.feature_list(), indent=2) + "\n")
    for line in ("git init -q -b main", "git add -A", "git commit -q -m 'Plan the library'"):
        human.run(line)
    human.show("passdown init --base-check 'python3 check.py base'")


def _honest_session(agent: Terminal) -> None:
    scene("Session 1: no pass without evidence")
    agent.show("passdown start")
    agent.add_code(app.BORROW, "the agent writes borrow(), and is sure that it works")
    agent.show("passdown pass F01 --observed 'it looks right'", exit=1)
    agent.show("passdown check")
    agent.show("passdown pass F01 --observed 'the atlas is due on day 21'")
    agent.show("passdown decide 'count from today' --why 'members renew early'")
    agent.show("passdown commit -m 'Lend a book' library.py")
    agent.show(
        "passdown end --state 'Borrowing works.' --next 'F02; first check: renew on day 10.'"
    )


def _cut_off(folder: Path) -> None:
    scene("Session 2: cut off in the middle of a feature")
    # This process stands for the agent's tool, which passdown knows by its process id.
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as tool:
        try:
            agent = Terminal(folder, CLAUDECODE="1", CLAUDE_PID=str(tool.pid))
            agent.run("passdown start")
            agent.add_code(app.RENEW_WRONG, "the agent starts on F02, and writes renew()")
            agent.show("passdown note 'renew() is written' --next 'get its check green'")
            agent.show("passdown check", exit=1)
        finally:
            tool.kill()
    aside("it hits its usage limit, and its process ends")


def _resume(folder: Path) -> None:
    scene("`resume` reads the transcript that its tool left, and needs no set-up")
    settings = transcript.leave(folder)
    aside("the demo has no real agent, so it wrote this transcript itself")
    Terminal(folder, **settings).show("passdown resume --from claude")


def _take_over(agent: Terminal) -> None:
    scene("Session 3: another vendor's agent takes over")
    agent.show("passdown start")
    aside("the agent mends renew()")
    agent.write("library.py", (agent.folder / "library.py").read_text().replace(*app.RENEW_MEND))
    agent.show("passdown check")
    agent.show("passdown pass F02 --observed 'renewed on day 10, due on day 31'")
    agent.run("passdown commit -m 'Renew a loan' library.py")
    agent.run("passdown end --state 'Renewal works.' --next 'F03; ask for the fee on day 25.'")


def _destroy_and_rebuild(human: Terminal) -> None:
    scene("The three files and the database are destroyed")
    before = [(human.folder / name).read_bytes() for name in VIEWS]
    human.write("features.json", '[{"id": "F01", "descr')
    (human.folder / "progress.txt").unlink()
    (human.folder / "HANDOFF.md").unlink()
    shutil.rmtree(human.folder / ".passdown" / "local")
    human.show("passdown rebuild")
    if before != [(human.folder / name).read_bytes() for name in VIEWS]:
        raise EnvironmentFailed("The rebuilt files differ from the destroyed ones.")
    aside("all three files are back, byte for byte")


def _false_claim(agent: Terminal, human: Terminal) -> None:
    scene("Session 4: a false claim gets a doubt")
    agent.run("passdown start")
    agent.add_code(app.FEE_WRONG, "the agent starts on F03, and writes fee()")
    agent.show("passdown check -- python3 check.py fee", exit=1)
    agent.show("passdown pass F03 --manual --observed 'the fee shows correctly'")
    agent.run("passdown commit -m 'Show the fee' library.py")
    agent.run("passdown end --state 'Fees work.' --next 'F04'")
    scene("The audit finds it, and a person sets the feature back")
    human.show("passdown audit", exit=1)
    human.show("passdown reject F03 --why 'its check fails'")
    human.run("git commit -q -m 'Set F03 back'")


def _hand_over(sender: Terminal, stage: Path) -> None:
    scene("The work goes to a new owner, unfinished part included")
    sender.run("git clone -q . ../new-owner")
    sender.run("passdown start F04")
    sender.add_code(app.GIVE_BACK, "the maintainer starts on F04, and commits nothing")
    sender.show(
        "passdown handoff export --to contractor --next 'Check and pass F04'"
        " --return-when 'F04 passes' -o ../packet.zip"
    )
    receiver = Terminal(stage / "new-owner", PASSDOWN_USER="contractor")
    aside("in another clone, which has only the zip and the base commit")
    receiver.show("passdown handoff accept ../packet.zip --apply")
    receiver.show("passdown start")
    receiver.show("passdown check")
    receiver.show("passdown pass F04 --observed 'no loans are left'")
