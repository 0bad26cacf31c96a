import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from passdown.api import Caller
from passdown.fleet import agent_process
from passdown.sessions.write_path import ProjectWorkspace
from passdown.store.local.presence import is_running
from passdown.system.progress import untracked

# An agent that clears its variables, and a check whose server has left its parent.
LOOP = """
import os, pathlib
from passdown.fleet.agent_process import started
from passdown.system import keeper, process

def echo(chunk):
    os.write(1, chunk)

with keeper.keeping():
    process.run("sleep 600 >/dev/null 2>&1 & echo $!", pathlib.Path(), 60, echo, hide=str)
    with started("exec env -i sh -c 'echo $$; exec sleep 600'", "", pathlib.Path(), {}, echo) as it:
        it.exits_within(600)
"""
LIMIT = "Error: Rate limit exceeded"


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_outlives_a_killed_loop(tmp_path, kill):
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", LOOP], **options) as loop:
        pids = [int(loop.stdout.readline()) for _ in range(2)]
        assert all(map(is_running, pids))

        kill(loop.pid, signal.SIGKILL)

    deadline = time.monotonic() + 30
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(map(is_running, pids))


def test_an_agents_end_takes_its_own_server_and_no_other_agent(tmp_path):
    def leave_a_server(_):
        with agent_process.started("sleep 600 & echo $!", "", tmp_path, {}, len) as child:
            assert child.exits_within(30)
        return int(child.tail)

    with agent_process.started("sleep 600", "", tmp_path, {}, len) as other:
        with ThreadPoolExecutor(4) as pool:
            servers = list(pool.map(leave_a_server, range(4)))

        assert not any(map(is_running, servers))
        assert not other.exits_within(0)


@pytest.mark.parametrize(
    ("commands", "status", "is_limit"),
    [
        ([], 1, True),
        ([], 0, True),
        ([["note", "read the code"]], 1, True),
        ([["note", "read the code"]], 0, False),
        ([["fail", "F01", "--why", "it answers too soon"]], 1, False),
        ([["end", "--state", "half", "--next", "the rest"]], 1, False),
        ([["check", "--", "echo", LIMIT]], 1, False),
    ],
)
def test_a_limits_words_count_only_where_the_tool_can_have_said_them(
    repo, commands, status, is_limit
):
    agent = {"PASSDOWN_AGENT": "scripted"}
    session = repo.run("start", "--json", env=agent).json["session"]
    with agent_process.started(f"echo {LIMIT}; exit {status}", "", repo.path, {}, len) as child:
        child.exits_within(30)
    for command in commands:
        repo.run(*command, env=agent)
    workspace = ProjectWorkspace(repo.path, Caller(), print, untracked)

    assert bool(agent_process.setback_of(workspace, session, child, worked=False)) == is_limit
