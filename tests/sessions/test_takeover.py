import os
import subprocess
import time

import pytest

from support import CLAUDE, CODEX, PASSDOWN


@pytest.fixture
def tool():
    """A process that stands for an agent's tool, and the variables that name it."""
    with subprocess.Popen(["sleep", "600"]) as process:
        process.env = CLAUDE | {"CLAUDE_PID": str(process.pid)}
        yield process
        process.kill()


def work_halfway(repo, env, check="echo ran >> ../runs; echo 1 test failed; exit 3"):
    repo.run("start", "F03", env=env)
    repo.run("note", "wrote the fee table", "--next", "round it", "--role", "testing", env=env)
    repo.write("fees.txt", "half")
    repo.run("check", "--", check, code=3, env=env)


def kill(tool):
    tool.kill()
    tool.wait()


def test_start_takes_over_when_the_agents_process_is_gone(repo, tool):
    work_halfway(repo, tool.env)
    kill(tool)
    assert "was cut off" in repo.run("status", env=CODEX).out
    started = repo.run("start", "--json", env=CODEX).json
    work, briefing = started["status"]["work"], started["status"]["briefing"]

    assert (started["feature"], work["role"], work["changed"]) == ("F03", "testing", ["fees.txt"])
    saw, said = briefing.split("The agent said")
    assert "| 1 test failed" in saw
    assert "wrote the fee table" in said
    assert "Next step: round it" in said
    assert "STATE: Cut off: its agent's process is gone." in repo.read("progress.txt")
    assert repo.read("fees.txt") == "half"
    assert repo.read("../runs") == "ran\nran\n"


def test_a_live_session_is_not_taken_over_unasked_but_the_briefing_is_given(repo, tool):
    work_halfway(repo, tool.env)
    refused = repo.run("start", code=1, env=CODEX)
    assert "wrote the fee table" in refused.out
    assert "--take-over" in refused.err

    repo.run("start", "--take-over", "--no-recheck", env=CODEX)
    assert repo.read("../runs") == "ran\n"


def test_a_quiet_session_is_not_cut_off(repo, tool):
    work_halfway(repo, tool.env)
    for presence in (repo.path / ".passdown/local/sessions").iterdir():
        os.utime(presence, (0, 0))
    assert "is quiet" in repo.run("start", code=1, env=CODEX).out


def test_a_new_conversation_in_the_same_tool_takes_over(repo, tool):
    work_halfway(repo, tool.env)
    cleared = tool.env | {"CLAUDE_CODE_SESSION_ID": "chat-2"}
    assert repo.run("start", "--json", env=cleared).json["took_over"].startswith("1-")


def test_a_record_by_another_agent_takes_over_a_cut_session(repo, tool):
    work_halfway(repo, tool.env)
    kill(tool)
    repo.run("note", "rounded it", env=CODEX)
    assert repo.status(env=CODEX)["feature"]["id"] == "F03"
    assert "rebuild" not in repo.run("status", env=CODEX).out
    assert repo.git("status", "--porcelain") == "?? fees.txt"


def test_a_masked_command_is_never_rerun(repo):
    work_halfway(repo, CLAUDE, check="API_KEY=hunter; echo ran >> ../runs; exit 3")
    repo.run("start", "--take-over", env=CODEX)
    assert repo.read("../runs") == "ran\n"


def test_a_check_from_another_work_tree_is_never_rerun(repo, tmp_path):
    work_halfway(repo, CLAUDE)
    repo.run("commit", "-m", "Halfway", "fees.txt", env=CLAUDE)
    clone = repo.clone(tmp_path / "clone")

    assert "open in another work tree" in clone.run("status").out
    assert clone.run("start", "--take-over", "--json", env=CODEX).json["feature"] == "F03"
    assert repo.read("../runs") == "ran\n"


def test_a_check_that_was_cut_off_leaves_its_partial_output(repo, tool):
    repo.run("start", env=tool.env)
    script = "echo first half; while kill -0 $PPID; do sleep 0.1; done"
    command = [PASSDOWN, "check", "--", script]
    with subprocess.Popen(command, cwd=repo.path, env=os.environ | tool.env) as check:
        deadline = time.monotonic() + 60
        while "| first half" not in repo.run("status", env=CODEX).out:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        check.kill()
    kill(tool)

    briefing = repo.run("start", env=CODEX).out
    assert "did not finish\n    | first half" in briefing


def test_where_the_handoff_note_disagrees_the_journal_wins(repo):
    repo.run("note", "the real step", "--next", "the real next step")
    repo.write("HANDOFF.md", "# Handoff\n\n- **Next step:** something else\n")
    briefing = repo.run("status").out
    assert "the journal wins" in briefing
    assert "Next step: the real next step" in briefing


def test_a_session_that_skipped_start_hands_on_the_feature_that_it_checked(repo, tool):
    repo.run("note", "looking around", env=tool.env)
    assert "Proof: `passdown start`" in repo.run("status", env=tool.env).out
    repo.run("check", "-f", "F02", "--", "false", code=1, env=tool.env)
    kill(tool)
    assert repo.run("check", "--json", "--", "ls", env=CODEX).json["feature"] == "F02"
