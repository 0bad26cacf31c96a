import signal
import subprocess
from pathlib import Path

import pytest

from passdown.store.local.presence import Loop, is_running
from support import PASSDOWN, Repo

AGENT = Path(__file__).with_name("scripted_agent.sh")
LIMITED = "echo Error 429: rate limit exceeded; exit 1"
# Leaves one process in its own session, and one that also ignores SIGTERM and has lost its parent.
LITTERS = (
    'python -c "import subprocess as s; '
    "print(*(s.Popen(c, start_new_session=True).pid for c in "
    "(['sleep', '600'], ['sh', '-c', 'trap \\\"\\\" TERM; exec sleep 600'])))\" > ../pids; "
    "echo $$ >> ../pids; echo ready; "
)


def run(repo, *agents, options=(), code=1):
    arguments = [word for agent in agents for word in ("--agent", agent)]
    result = repo.run("run", "--json", *arguments, *options, code=code)
    return result.json | {"log": result.err}


def survivors(repo):
    pids = [int(word) for word in repo.read("../pids").split()]
    assert len(pids) == 3
    return [pid for pid in pids if is_running(pid)]


def loops(repo):
    return Loop.all(str(repo.path / ".passdown/local"))


def test_a_goal_becomes_a_passing_project_through_one_cut(tmp_path):
    repo = Repo(tmp_path / "new")
    repo.write("../goal.md", "Greet and wave, for $5.")
    repo.git("init", "-q")

    result = run(repo, f"{AGENT} F02", f"sh {AGENT}", options=["--goal", "../goal.md"], code=0)

    assert result.items() >= {"stop": "done", "sessions": 4, "passing": 2, "total": 2}.items()
    assert "Greet and wave, for $5." in repo.read("../prompt-1")
    assert "in a browser" in repo.read("../prompt-2")
    after_cut = repo.read("../prompt-4")
    for fact in ("Work on F02", "usage limit", "wrote the first half", "| the second half is miss"):
        assert fact in after_cut
    assert repo.read("F02.txt") == "half\nhalf\nwhole\n"
    assert repo.status()["base_check"] == "green"
    assert (repo.git("status", "--porcelain"), loops(repo)) == ("", [])
    repo.run("verify")


@pytest.mark.parametrize(
    "agent",
    [
        "printf %s {prompt}",
        'printf %s "{prompt}"',
        "printf %s '{prompt}'",
        "sh -c 'printf %s {prompt}'",
        "sh -c \"printf %s '{prompt}'\"",
    ],
)
def test_the_prompt_reaches_its_slot_as_text_and_never_as_code(repo, agent):
    text = """$feature '; touch a; ' "; touch b; " `touch c` $(touch d) *"""
    repo.write("../mine.md", text)
    options = ["--coding-prompt", "../mine.md", "--max-sessions", "1"]

    result = run(repo, f"{agent} > ../got; cat >> ../got", options=options)

    assert result["stop"] == "max-sessions"
    assert repo.read("../got") == text.replace("$feature", "F01")
    assert repo.git("status", "--porcelain") == ""


def test_limited_agents_take_turns_with_growing_waits_and_do_not_fill_the_log(repo):
    agents = [f"echo {name} >> ../turns; {LIMITED}" for name in "ab"]

    result = run(repo, *agents, options=["--backoff", "0.01", "--max-sessions", "7"])

    assert repo.read("../turns").split() == list("abababa")
    assert [line.split()[-2] for line in result["log"].splitlines() if "trying" in line] == [
        "0.01",
        "0.02",
        "0.04",
    ]
    assert repo.read("progress.txt").count("SESSION:") == 1


def test_a_stuck_feature_stops_the_loop_even_if_the_agent_never_ends_its_session(repo):
    result = run(repo, "date +%N >> tries.txt; passdown fail F01 --why 'no luck'")

    assert (result["stop"], result["sessions"]) == ("stuck", 3)
    assert "approve F01" in result["reason"]


def test_a_blocker_stops_the_loop(repo):
    result = run(repo, "passdown note 'needs a deploy key' --blocker")

    assert (result["stop"], result["sessions"]) == ("ask", 1)
    assert "needs a deploy key" in result["reason"]


def test_sessions_that_get_nowhere_stop_the_loop(repo):
    result = run(repo, "no-such-agent")

    assert (result["stop"], result["sessions"]) == ("no-progress", 3)
    assert "status 127" in result["reason"]


def test_busy_sessions_that_never_pass_stop_it_too(repo):
    result = run(repo, "echo more >> app.txt; echo I added a rate limit")

    assert (result["stop"], result["sessions"]) == ("no-progress", 10)


def test_a_hung_agent_is_ended_with_all_that_it_started(repo):
    options = ["--hang-timeout", "3", "--max-sessions", "1"]

    result = run(repo, LITTERS + "sleep 600", options=options)

    assert "made no progress for 3 s" in result["log"]
    assert survivors(repo) == []


def test_a_talking_agent_gets_heartbeats_until_its_time_is_up(repo):
    presence = ".passdown/local/sessions/$PASSDOWN_SESSION.json"
    agent = f"touch ../began; while sleep 0.1; do find {presence} -newer ../began; echo .; done"
    options = ["--session-timeout", "2.5", "--max-sessions", "1"]

    result = run(repo, agent, options=options)

    assert "ran for over 2.5 s" in result["log"]
    assert "local/sessions/1-" in result["log"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_child_and_a_session_to_take_over(repo, number):
    command = [PASSDOWN, "run", "--agent", LITTERS + "sleep 600"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=repo.path, **pipes) as loop:
        assert "ready\n" in loop.stderr
        assert [(each.pid, each.state) for each in loops(repo)] == [(loop.pid, "working")]
        assert repo.refusal("run", "--agent", "true") == "loop-running"

        loop.send_signal(number)

        assert "interrupted" in loop.communicate()[0]
    assert (loop.returncode, survivors(repo), loops(repo)) == (130, [], [])
    assert repo.run("start", "--json").json["took_over"]


def test_changes_that_no_session_accounts_for_are_refused(repo):
    repo.write("app.txt", "mine")

    assert "--keep-changes" in repo.run("run", "--agent", "true", code=1).err
    assert loops(repo) == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--agent", " "], "empty"),
        (["--agent", "say 'hi"], "quotes"),
        (["--agent", "true", "--goal", "absent.md"], "absent.md cannot be read"),
        (["--agent", "true"], "passdown init"),
    ],
)
def test_bad_input_is_named_before_anything_is_set_up(plain_repo, options, cause):
    assert cause in plain_repo.run("run", *options, code=2).err
    assert not (plain_repo.path / ".passdown").exists()


@pytest.mark.parametrize("fires", [False, True])
def test_an_agent_that_skips_its_hooks_is_named_once(repo, fires):
    repo.run("install", "claude")
    repo.commit_all("Install")
    hook = "echo {} | passdown hook claude PreToolUse" if fires else "true"
    repo.write("../claude", f"sleep 0.02; {hook}\n")

    result = run(repo, "sh ../claude", options=["--max-sessions", "2"])

    assert result["log"].count("claude ran none of its hooks") == (0 if fires else 1)
