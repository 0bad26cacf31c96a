"""After `start --agent X`, that session's commands are the agent's."""

import shutil

import pytest

from passdown.api import Project, Refused
from passdown.store.local.presence import Presence
from support import CODEX, Repo

ANN = {"PASSDOWN_USER": "ann"}
RETIRE = ("feature", "retire", "F04", "--why", "too hard")


def retires(repo, *options, **how):
    """Whether the command counts as a person's. An agent only proposes."""
    repo.run(*RETIRE, *options, **how)
    return "F04" not in [card["id"] for card in repo.run("feature", "list", "--json").json]


def actors(repo, kind):
    return [event["actor"] for event in repo.events("--type", kind)]


def test_its_commands_are_recorded_as_the_agents(repo):
    repo.run("start", "--agent", "aider")
    repo.run("note", "a step")
    repo.run("end", "--state", "a", "--next", "b")
    for kind in ("started", "note", "ended"):
        assert actors(repo, kind) == [{"name": "aider", "agent": True}]


@pytest.mark.parametrize(
    "command",
    [("approve", "F01"), ("redact", "it works", "--why", "w")],
)
def test_it_is_refused_what_only_a_person_may_do(repo, command):
    repo.run("start", "--agent", "aider")
    repo.run("pass", "F01", "--manual", "--observed", "it works")
    assert "PASSDOWN_USER" in repo.run(*command, code=1).err
    repo.run(*command, env=ANN)


def test_a_person_says_so_and_a_marked_agent_cannot(repo):
    repo.run("start", "--agent", "aider")
    assert not retires(repo)
    repo.run("pass", "F01", "--manual", "--observed", "it works")
    repo.run("approve", "F01", env=ANN | CODEX, code=1)
    repo.run("approve", "F01", env=ANN)
    assert repo.events()[-1]["actor"] == {"name": "ann"}


def test_a_name_that_the_agent_inherited_says_nothing(repo):
    repo.run("start", "--agent", "aider", env=ANN)
    assert not retires(repo, env=ANN)


def test_it_holds_without_the_local_folder(repo):
    repo.run("start", "--agent", "aider")
    shutil.rmtree(repo.path / ".passdown/local/sessions")
    assert not retires(repo)


def test_the_owner_is_a_person_once_the_session_has_ended(repo):
    repo.run("start", "--agent", "aider")
    repo.run("end", "--state", "a", "--next", "b")
    assert retires(repo)


def test_the_owner_is_a_person_once_the_session_is_cut_off(repo):
    repo.run("start", "--agent", "aider")
    [presence] = Presence.all(str(repo.path / ".passdown/local"))
    presence.mark_cut("it hit a usage limit")
    assert retires(repo)


def test_who_takes_over_is_not_that_agent(repo):
    repo.run("start", "--agent", "aider")
    repo.run("start", "--take-over")
    assert actors(repo, "started")[-1] == {"name": "tester"}
    assert retires(repo)


def test_a_parallel_session_is_a_persons_only_by_name(repo):
    repo.run("start", "--agent", "claude")
    own = repo.run("start", "--parallel", "--json").json["session"]
    repo.run("note", "whose?", code=2)
    repo.run("note", "mine", "--session", own)
    assert actors(repo, "note") == [{"name": "tester"}]
    assert not retires(repo)


def test_another_work_tree_is_the_owners(repo, tmp_path):
    session = repo.run("start", "--agent", "aider", "--json").json["session"]
    repo.run("pass", "F01", "--manual", "--observed", "it works")
    repo.commit_all("Work")
    repo.git("worktree", "add", "-q", str(tmp_path / "other"))
    other = Repo(tmp_path / "other")
    other.run("approve", "F01", "--session", session, code=1)
    other.run("approve", "F01")


def test_a_program_follows_the_session_unless_it_says_who_calls(repo):
    project = Project.open(repo.path)
    project.start(agent="aider")
    repo.run("pass", "F01", "--manual", "--observed", "it works")
    with pytest.raises(Refused) as refusal:
        project.approve("F01")
    assert refusal.value.code == "person-only"
    repo.project().approve("F01")


def test_an_unknown_mcp_client_is_that_agent(repo):
    repo.run("start", "--agent", "aider")
    repo.project(tool="mcp").note("a step")
    assert actors(repo, "note") == [{"name": "aider", "agent": True}]
