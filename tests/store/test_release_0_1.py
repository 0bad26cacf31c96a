"""All that version 0.1 stored opens whole, and what it set up keeps working.

`golden-0.1/` holds a project as that release (b4ef29e) left it, in the middle of a session: git's
history and settings, `local/` with both databases dumped, and a packet. `expected/` holds what
that release printed. Never write these files again.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support import Repo

GOLDEN = Path(__file__).with_name("golden-0.1")
LOCAL = ".passdown/local"


def expected(name):
    return (GOLDEN / "expected" / name).read_text("utf-8")


def history_at(path):
    path.mkdir()
    repo = Repo(path)
    repo.git("init", "-q", "-b", "main")
    stream = (GOLDEN / "history.fast-import").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, cwd=path, check=True)
    repo.git("reset", "-q", "--hard")
    return repo


@pytest.fixture
def old(tmp_path):
    repo = history_at(tmp_path / "library")
    shutil.copytree(GOLDEN / "local", repo.path / LOCAL)
    repo.write(f"{LOCAL}/.gitignore", "*\n")
    repo.write("HANDOFF.md", (GOLDEN / "HANDOFF.md").read_bytes())
    for name in ("journal", "hub"):
        with closing(sqlite3.connect(repo.path / LOCAL / f"{name}.db")) as database:
            database.executescript((GOLDEN / f"{name}.sql").read_text("utf-8"))
    drivers = (GOLDEN / "git-config").read_text().replace("{python}", sys.executable)
    repo.write(".git/config", repo.read(".git/config") + drivers)
    repo.write(".git/info/attributes", (GOLDEN / "git-attributes").read_bytes())
    return repo


@pytest.mark.parametrize("first", ["status", "verify", "rebuild"])
def test_every_event_and_view_is_as_it_was(old, first):
    old.run(first)
    every_id = [json.loads(line)["id"] for line in expected("all.jsonl").splitlines()]
    assert [event["id"] for event in old.events("--all")] == every_id
    assert old.run("export", "events").out == expected("events.jsonl")
    assert old.run("export", "features").out == expected("features.json")
    assert old.run("export", "progress").out == expected("progress.txt")
    assert old.run("verify", "--json").json["notices"] == []


def test_the_plans_the_inbox_and_the_hub_are_whole(old):
    plans = old.run("plan", "list", "--json").json
    assert [(plan["name"], plan["total"]) for plan in plans] == [("TODO", 2), ("features", 4)]
    # Whether the open session counts as quiet depends on today's date.
    items = [item for item in old.run("inbox", "--json").json if item["kind"] != "quiet"]
    assert [item["id"] for item in items] == ["aab3335"]
    # Only the hub has this result: its work tree and its branch are gone.
    assert old.run("result", "list", "pages", "--json").json[0]["value"] == "3 broken links"
    old.run("sync")
    assert old.run("result", "list", "pages", "--json").json[0]["value"] == "3 broken links"


def test_the_open_session_goes_on_and_publishes_what_was_pending(old, tmp_path):
    assert old.status()["session"] == "2-39518e"
    old.run("note", "card LIB-654321 works")
    old.run("end", "--state", "The form is drawn", "--next", "F02")
    clone = old.clone(tmp_path / "clone")
    log = clone.run("log").out
    assert "a pending note" in log and "card [masked] works" in log
    assert len(list(clone.path.glob(".passdown/journal/attachments/*.png"))) == 2
    clone.run("verify")


def test_the_packet_can_be_accepted(tmp_path):
    receiver = history_at(tmp_path / "receiver")
    receiver.git("reset", "-q", "--hard", "main~1")
    receiver.run(
        "handoff", "accept", GOLDEN / "packet.zip", "--apply", env={"CODEX_THREAD_ID": "1"}
    )
    assert receiver.read("app.txt") == "lends\nrenews\n"
    assert "the renewal form is drawn" in receiver.run("log").out


def test_its_merge_drivers_work_before_any_command_has_run(old):
    old.write("progress.txt", old.read("progress.txt") + "\nA line typed on main.\n")
    old.git("commit", "-qm", "Type a line", "progress.txt")
    old.git("merge", "-q", "side")
    assert "Fees begun" in old.read("progress.txt") and "typed on main" in old.read("progress.txt")


def test_its_merge_drivers_are_replaced_by_the_one_of_today(old):
    old.run("end", "--state", "The form is drawn", "--next", "F02")
    assert (
        old.git("config", "--name-only", "--get-regexp", "^merge") == "merge.passdown-view.driver"
    )
    attributes = old.read(".git/info/attributes")
    assert attributes.count("merge=") == attributes.count("merge=passdown-view") == 4
    old.git("merge", "-q", "side")
    assert "Fees begun" in old.read("progress.txt")


def test_its_hooks_still_brief_an_agent(old):
    assert all(tool["installed"] for tool in old.run("install", "--check", "--json").json)
    [group] = json.loads(old.read(".claude/settings.json"))["hooks"]["SessionStart"]
    payload = {"hook_event_name": "SessionStart", "session_id": "chat-2", "cwd": str(old.path)}
    done = subprocess.run(
        group["hooks"][0]["command"],
        shell=True,
        cwd=old.path,
        env=os.environ | {"CLAUDECODE": "1"},
        input=json.dumps(payload),
        capture_output=True,
        text=True,
    )
    assert "count from today" in done.stdout


def test_uninstall_takes_out_all_that_it_set_up(old):
    old.run("uninstall", "--all")
    assert "passdown" not in old.read(".git/config") + old.read(".git/info/attributes")
    assert not (old.path / ".claude/settings.json").exists()
