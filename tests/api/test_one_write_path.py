"""Scripts and hand edits meet the same rules as commands. `tests/model` has the rules."""

import json

from rules_support import refused

from passdown.api import FeatureList
from support import CODEX


def edit(repo, **changes):
    features = json.loads(repo.read("features.json"))
    for feature in features:
        feature |= changes.get(feature["id"], {})
    repo.write("features.json", json.dumps(features, indent=2) + "\n")


def test_a_scripts_own_keys_are_masked(tmp_path):
    entry = {"description": "Log in", "notes": "password=quince77", "db": {"secret": "plumtree"}}
    FeatureList(tmp_path).create([entry])
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"quince77" not in stored and b"plumtree" not in stored
    assert FeatureList(tmp_path).load()[0]["notes"] == "password=[masked]"


def test_neither_a_script_nor_a_hand_edit_passes_a_stuck_feature(repo, monkeypatch):
    for _ in range(3):
        repo.run("fail", "F01", "--why", "no")
        repo.run("end", "--state", "s", "--next", "n")
    monkeypatch.setenv("PASSDOWN_AGENT", "harness")
    with refused("stuck"):
        FeatureList(repo.path).update_status("F01")
    edit(repo, F01={"passes": True})
    assert "not adopted: F01 is stuck" in repo.run("note", "a").err
    assert repo.passing() == []


def test_a_refused_hand_edit_is_saved_and_stops_no_command(repo):
    repo.configure(allow_set_back=False, plan_changes="anyone")
    repo.session("F01")
    edit(
        repo, F01={"description": "Less"}, F02={"depends_on": ["F03"]}, F03={"depends_on": ["F02"]}
    )
    said = repo.run("note", "a").err
    assert "forbids setting it back" in said and "wait for itself" in said and "yours is" in said
    assert repo.passing() == ["F01"]
    assert repo.run("note", "b").err == ""


def test_the_second_of_two_opposite_proposals_is_refused(repo):
    first, second = (
        repo.run("feature", "edit", a, "--depends-on", b, "--json", env=CODEX).json["proposal"]
        for a, b in (("F01", "F02"), ("F02", "F01"))
    )
    repo.run("approve", first)
    assert repo.refusal("approve", second) == "dependency-cycle"
