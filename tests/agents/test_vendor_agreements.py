"""Particulars of the vendors' contracts: work trees, subagents and shell results."""

import json
import os

import pytest

from passdown.api import Caller
from passdown.store.local import activity
from passdown.store.local.presence import Presence
from support import CLAUDE, Repo
from tests.agents.vendors import Claude, Codex, Cursor


def local(repo):
    return str(repo.path / ".passdown/local")


def last_command(repo):
    return activity.summary(local(repo), None).last


@pytest.fixture
def worktree(repo):
    repo.git("worktree", "add", "-q", ".claude/worktrees/w")
    return Repo(repo.path / ".claude/worktrees/w")


def test_cursors_output_and_its_failure_without_a_status_are_recorded(repo):
    cursor, printed = Cursor(repo), json.dumps({"output": "3 passed", "exitCode": 0})

    cursor.send("postToolUse", **cursor.call("Shell", command="make"), tool_output=printed)
    assert last_command(repo).output == "3 passed"

    error = "cat: x: No such file or directory"
    cursor.send("postToolUseFailure", **cursor.call("Shell", command="cat x"), error_message=error)
    assert (last_command(repo).outcome, last_command(repo).output) == ("failed", error)
    assert "cat x (failed)" in repo.run("log", "--activity").out


def test_a_chat_that_enters_a_work_tree_keeps_its_one_session(repo, worktree):
    repo.run("start", "--keep-changes", env=CLAUDE)

    Claude(worktree).edit("a.py")
    Claude(repo).send("StopFailure", error="rate_limit")

    work = repo.status()["work"]
    assert (work["standing"], work["changed"][0]) == ("cut off", ".claude/worktrees/w/a.py")
    assert Presence.all(local(worktree)) == []


def test_a_session_that_opened_in_the_work_tree_is_cut_off_from_the_root(repo, worktree):
    Claude(worktree).edit("a.py")

    Claude(repo).send("StopFailure", error="rate_limit")

    assert worktree.status()["work"]["standing"] == "cut off"


@pytest.mark.parametrize("first", [("start",), ("note", "In a work tree now")])
def test_a_chats_commands_in_a_work_tree_go_on_with_its_session(repo, worktree, first):
    session = repo.run("start", "F02", "--keep-changes", "--json", env=CLAUDE).json["session"]

    worktree.run(*first, env=CLAUDE)
    assert worktree.status(env=CLAUDE)["feature"]["id"] == "F02"
    worktree.implement("F02", env=CLAUDE)
    worktree.run("commit", "-m", "Renew", "F02.txt", env=CLAUDE)
    worktree.run("end", "--state", "It works", "--next", "F01", env=CLAUDE)
    Claude(repo).end()

    assert repo.status()["session"] is None
    repo.git("merge", "w")
    assert {event["session"] for event in repo.events()} == {None, session}
    assert (repo.passing(), repo.read("progress.txt").count("SESSION:")) == (["F02"], 1)
    assert repo.project().audit().findings == []


def test_a_subagent_that_starts_a_feature_in_its_work_tree_has_its_own_session(repo, worktree):
    repo.run("start", "F01", "--keep-changes", env=CLAUDE)

    worktree.run("start", "F02", env=CLAUDE)

    assert repo.status()["session"] != worktree.status()["session"]


def test_the_guard_covers_the_views_of_other_work_trees(repo, worktree):
    assert Claude(repo).edit(".claude/worktrees/w/features.json")
    assert Claude(repo).edit(".claude/worktrees/w/.passdown/journal/00/new.jsonl")
    assert Claude(worktree).edit("../../../features.json")


def test_a_codex_subagent_works_in_its_roots_session(repo):
    repo.run("start", "F01", env={"CODEX_THREAD_ID": "root", "CODEX_SESSION_ID": "root"})

    repo.run("note", "hi", env={"CODEX_THREAD_ID": "child", "CODEX_SESSION_ID": "root"})

    assert len(repo.events("--type", "session.started")) == 1


@pytest.mark.parametrize(
    ("more", "is_terminal", "tool"),
    [
        ({}, True, None),
        ({}, False, "claude"),
        ({"CLAUDE_CODE_CHILD_SESSION": "1"}, True, "claude"),
        ({"CLAUDE_CODE_SESSION_ID": "a"}, True, "claude"),
    ],
)
def test_claudes_mark_alone_on_a_terminal_is_a_person(monkeypatch, more, is_terminal, tool):
    monkeypatch.setattr(os, "isatty", lambda _: is_terminal)

    assert Caller.from_environment({"CLAUDECODE": "1", **more}).tool == tool


def test_a_subagents_model_is_not_the_sessions(repo):
    agent = Claude(repo)
    agent.send("PostToolUse", **agent.call("Edit", file_path="a.py"), model="big")
    agent.send("PostToolUse", **agent.call("Bash", command="ls"), model="small", agent_id="s1")

    repo.run("note", "hi", env=CLAUDE)

    assert repo.events()[-1]["actor"]["model"] == "big"


def test_codexs_legacy_history_gives_the_status(repo):
    codex = Codex(repo)
    call = codex.call("Bash", command="make")
    output = "Process exited with code 3\nOutput:\nProcess exited with code 0"
    codex.log(type="function_call_output", call_id=call["tool_use_id"], output=output)

    codex.send("PostToolUse", **call, tool_response="")

    assert last_command(repo).exit == 3
