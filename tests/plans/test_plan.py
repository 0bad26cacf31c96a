import json

import pytest

from support import CLAUDE, FEATURES


def listed(repo):
    return json.loads(repo.read("features.json"))


def ids(repo):
    return [entry["id"] for entry in listed(repo)]


def test_a_human_adds_moves_splits_and_retires(repo):
    repo.run("feature", "add", "Search", "--step", "Type", "--after", "F01")
    assert ids(repo) == ["F01", "F05", "F02", "F03", "F04"]
    repo.run("feature", "move", "F04")
    repo.run("feature", "move", "F01", "--before", "F03")
    assert ids(repo) == ["F04", "F05", "F02", "F01", "F03"]
    repo.run("feature", "edit", "F03", "--depends-on", "F02")
    repo.run("feature", "split", "F02", "Renew once", "Renew twice")
    repo.run("feature", "retire", "F04", "--why", "holds were dropped")

    assert ids(repo) == ["F05", "F06", "F07", "F01", "F03"]
    assert listed(repo)[-1]["depends_on"] == ["F06", "F07"]
    assert "holds were dropped" in repo.run("feature", "show", "F04").out
    assert repo.refusal("pass", "F04", "--manual", "--observed", "x") == "retired"


def test_a_move_outranks_priorities(repo):
    repo.run("feature", "edit", "F02", "--priority", "1")
    repo.run("feature", "move", "F04")
    assert repo.status()["next"] == "F04"


@pytest.mark.parametrize(
    "change",
    [
        ["add", "Search"],
        ["edit", "F01", "--description", "Something easier"],
        ["split", "F01", "One", "Two"],
        ["move", "F04"],
        ["retire", "F01", "--why", "too hard"],
    ],
)
def test_an_agents_plan_change_waits_for_a_human(repo, change):
    repo.run("start", env=CLAUDE)
    proposal = repo.run("feature", *change, "--json", env=CLAUDE).json["proposal"]
    assert proposal in repo.run("status").out
    assert proposal in repo.read("HANDOFF.md")
    assert proposal in repo.run("end", "--state", "s", "--next", "n", env=CLAUDE).out
    assert repo.refusal("approve", proposal, env=CLAUDE) == "person-only"
    assert listed(repo) == FEATURES

    repo.run("approve", proposal)
    assert listed(repo) != FEATURES
    assert repo.status()["proposals"] == []


def test_a_rejected_proposal_changes_nothing(repo):
    proposal = repo.run("feature", "add", "Search", "--json", env=CLAUDE).json["proposal"]
    repo.run("reject", proposal, "--why", "not now")
    assert (listed(repo), repo.status()["proposals"]) == (FEATURES, [])
    repo.run("approve", proposal, code=2)


def test_two_proposed_features_get_different_ids(repo):
    added = [repo.run("feature", "add", text, "--json", env=CLAUDE).json for text in ("a", "b")]
    assert [change["features"] for change in added] == [["F05"], ["F06"]]


def test_a_relayed_request_counts_at_once_but_its_command_does_not(repo):
    arguments = ("add", "Search", "--asked-by", "the owner", "--verify", "make search", "--json")
    proposal = repo.run("feature", *arguments, env=CLAUDE).json["proposal"]
    assert "verify" not in listed(repo)[-1]
    assert "asked by the owner" in repo.run("feature", "show", "F05").out
    repo.run("approve", proposal)
    assert listed(repo)[-1]["verify"] == "make search"


def test_config_can_let_agents_change_the_plan_and_the_note_says_so(repo):
    repo.configure(plan_changes="anyone")
    repo.run("feature", "add", "Search", env=CLAUDE)
    assert ids(repo)[-1] == "F05"
    assert "**Phase:** (agents approve their own" in repo.read("HANDOFF.md")


def test_rewording_sets_a_pass_back_and_other_edits_do_not(repo):
    repo.implement("F01")
    repo.run("feature", "edit", "F01", "--priority", "3")
    assert repo.passing() == ["F01"]
    repo.run("feature", "edit", "F01", "--step", "Only look at it")
    assert repo.passing() == []


def test_a_review_endorses_a_pass_or_sets_it_back(repo):
    repo.implement("F01")
    repo.run("approve", "F01")
    assert "checked, approved by tester" in repo.run("feature", "show", "F01").out
    repo.run("reject", "F01", "--why", "not on mobile")
    assert repo.passing() == []


def test_the_plan_refuses_what_cannot_work(repo):
    repo.run("feature", "edit", "F02", "--depends-on", "F01")
    assert repo.refusal("feature", "edit", "F01", "--depends-on", "F02") == "dependency-cycle"
    assert repo.refusal("feature", "add", "x", "--id", "f01") == "id-taken"
    assert repo.refusal("feature", "add", "x", "--verify", "true") == "proves-nothing"
    assert "Nothing to change" in repo.run("feature", "edit", "F01", code=2).err


def test_a_repeated_proposal_is_one_and_an_outdated_one_is_refused(repo):
    def propose(*parts):
        return repo.run("feature", "split", "F02", *parts, "--json", env=CLAUDE).json

    first, again, other = propose("a", "b"), propose("a", "b"), propose("c", "d")
    assert first == again
    repo.run("approve", first["proposal"])
    assert repo.refusal("approve", other["proposal"]) == "retired"
    assert len(ids(repo)) == 5
