import pytest

from support import CLAUDE, CODEX

TERMS = ("--next", "Build F02", "--return-when", "F02 passes")


def audit(repo):
    return repo.run("audit", "--json").json


def publish(repo):
    repo.git("add", "-A")
    repo.git("commit", "-q", "--allow-empty", "-m", "Publish")


def pull(repo, other):
    repo.git("pull", "-q", "--no-rebase", "--no-edit", str(other.path), "main")


@pytest.fixture
def receiver(repo, tmp_path):
    """A clone that has accepted the work from `repo`."""
    repo.session("F01")
    repo.run("handoff", "export", *TERMS, "--as", "day", "--to", "night")
    publish(repo)
    clone = repo.clone(tmp_path / "night")
    clone.run(
        "handoff", "accept", clone.events("--type", "packet.offered")[0]["id"], "--as", "night"
    )
    publish(clone)
    return clone


def test_an_orderly_handover_shows_its_chain_and_no_finding(repo, receiver):
    receiver.session("F02")
    receiver.run(
        "handoff", "return", audit(receiver)["custody"][0]["packet"], *TERMS, "--as", "night"
    )
    publish(receiver)
    pull(repo, receiver)
    repo.run("handoff", "accept", repo.events("--type", "packet.offered")[-1]["id"], "--as", "day")
    repo.session("F03")
    report = audit(repo)
    assert report["findings"] == []
    links = [(link["by"], link["action"]) for link in report["custody"]]
    assert links[:2] == [("day", "offered"), ("night", "accepted")]
    assert links[-1] == ("day", "accepted")
    assert "1 pass taken on trust" in report["custody"][1]["detail"]
    assert "day accepted" in repo.run("audit").out


@pytest.mark.parametrize("knowingly", [False, True])
def test_work_that_the_former_owner_recorded_afterwards_is_named(repo, receiver, knowingly):
    if knowingly:
        pull(repo, receiver)
    repo.session("F03")
    receiver.session("F02")
    pull(receiver, repo)
    [finding] = audit(receiver)["findings"]
    assert (finding["kind"], finding["features"]) == ("work-after-handoff", ["F03"])
    assert finding["message"] == "day recorded 1 pass, 1 check after handing over to night"


def test_work_is_the_owners_own_until_an_offer_is_accepted(repo):
    repo.run("handoff", "export", *TERMS)
    repo.session("F01")
    assert audit(repo)["findings"] == []


def test_in_one_work_tree_the_tool_tells_the_owners_apart(repo):
    repo.run("start", "F01", env=CLAUDE)
    repo.run("handoff", "export", *TERMS, env=CLAUDE)
    repo.run("handoff", "accept", repo.events("--type", "packet.offered")[0]["id"], env=CODEX)
    repo.session("F01", env=CODEX)
    assert audit(repo)["findings"] == []
    repo.run("note", "one more thing", env=CLAUDE)
    assert [finding["kind"] for finding in audit(repo)["findings"]] == ["work-after-handoff"]
