"""Who the record names, and what is recorded only once."""

import pytest

from support import CLAUDE, CODEX, Repo


def offer(repo, **options):
    words = ("--next", "go on", "--return-when", "done", "--to", "night", "--json")
    return repo.run("handoff", "export", *words, **options).json["id"]


def states(repo):
    return [row["status"] for row in repo.run("handoff", "list", "--json").json]


@pytest.mark.parametrize(
    ("env", "by", "owner"), [(CODEX, "codex", "codex"), ({}, "tester", "night")]
)
def test_the_chain_names_who_accepted(repo, env, by, owner):
    assert repo.run("handoff", "accept", offer(repo), "--json", env=env).json["owner"] == owner
    assert repo.run("audit", "--json").json["custody"][-1]["by"] == by


def test_a_second_return_makes_no_second_offer(repo, tmp_path):
    assert states(repo) == []
    repo.run("handoff", "accept", packet := offer(repo))
    back, again = (repo.run("handoff", "return", packet, "--json").json["id"] for _ in range(2))
    assert "cancel" in repo.run("handoff", "return", packet, "-o", tmp_path / "p.zip", code=1).err
    assert back == again and states(repo) == ["returned", "offered"]
    repo.run("handoff", "cancel", back)
    repo.run("handoff", "return", packet)
    assert states(repo) == ["returned", "cancelled", "offered"]


def test_end_after_a_handoff_writes_no_second_entry(repo):
    repo.run("start", env=CLAUDE)
    repo.run("handoff", "accept", offer(repo, env=CLAUDE), env=CODEX)
    repo.run("start", env=CODEX)
    ended = repo.run("end", "--state", "half done", "--next", "n", env=CLAUDE)
    assert "Handed over to codex" in ended.out and repo.read("progress.txt").count("SESSION:") == 1
    assert "half done" in repo.events("--type", "note")[0]["data"]["text"]
    repo.run("end", "--state", "done", "--next", "n", env=CODEX)
    assert repo.read("progress.txt").count("SESSION:") == 2


def test_a_whole_history_arrives_with_no_alarm(pair, tmp_path):
    pair.half_finish().export("--whole-history")
    pair.sender.git("init", "-q", str(tmp_path / "empty"))
    assert "lost" not in Repo(tmp_path / "empty").run("handoff", "accept", pair.zip, "--apply").err
