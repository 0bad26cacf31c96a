"""The audit as a gate on pull requests."""

import json
import shutil

import pytest

from passdown.api import Project
from passdown.model.errors import EnvironmentFailed
from support import CLAUDE

LOG = "".join(f"## Session {number}\n- Built part {number}\n" for number in range(1, 6))
TEST = "def test_renew():\n    assert renew() == 21\n"


def test_a_branch_that_merged_main_answers_only_for_its_own_commits(past):
    past.commit({"progress.txt": LOG, "tests/test_loans.py": TEST})
    past.git("switch", "--quiet", "--create", "side")
    past.commit()
    past.git("switch", "--quiet", "main")
    past.mark(*range(1, 11))
    del past.features[-1]
    past.commit({"progress.txt": "## Session 6\n- Tidied\n", "tests/test_loans.py": None})
    assert len(past.found()) == 4
    past.git("switch", "--quiet", "side")
    past.git("merge", "--quiet", "--no-edit", "main")
    report = past.audit(since="main")
    assert (report.findings, report.sessions) == ([], [])
    del past.features[-1]
    past.commit()
    assert past.found(since="main") == [("feature-deleted", ["F14"])]


def test_what_a_merge_of_main_slips_in_is_the_branchs_own(past):
    past.git("branch", "side")
    past.mark(1)
    past.commit()
    past.git("switch", "--quiet", "side")
    past.git("merge", "--quiet", "--no-ff", "--no-commit", "main")
    del past.features[-1]
    past.commit(code=False)
    assert past.found(since="main") == [("feature-deleted", ["F15"])]


def test_a_shallow_clone_fails_unless_it_holds_the_whole_range(past, tmp_path):
    past.commit()
    del past.features[0]
    past.commit()
    for depth in (2, 3):
        past.git("clone", "-q", f"--depth={depth}", past.root.as_uri(), str(tmp_path / str(depth)))
    shallow = Project.open(tmp_path / "2")
    for since in (None, "HEAD~2", "2001-01-01"):
        with pytest.raises(EnvironmentFailed, match="--unshallow"):
            shallow.audit(since=since)
    assert [found.features for found in shallow.audit(since="HEAD~1").findings] == [["F01"]]
    assert Project.open(tmp_path / "3").audit().total == 14


def test_an_id_survives_later_commits_and_a_rewritten_one(past):
    del past.features[0]
    past.commit()
    [before] = past.audit().findings
    past.git("commit", "--quiet", "--amend", "--message", "Other words")
    del past.features[0]
    past.commit()
    ids = {found.features[0]: found.id for found in past.audit().findings}
    assert ids["F01"] == before.id != ids["F02"]


def test_a_second_init_is_no_damage(repo):
    repo.session("F01")
    shutil.rmtree(repo.path / ".passdown")
    repo.commit_all("Start afresh")
    repo.run("init")
    report = repo.run("audit", "--json", "--fail-on", "low").json
    assert "removed an earlier journal" in report["notes"][0]


def sarif_results(repo):
    report = repo.run("audit", "--format", "sarif", "--fail-on", "never").out
    return json.loads(report)["runs"][0]["results"]


def test_sarif_names_the_kind_the_file_and_the_line(plain_repo):
    features = json.loads(plain_repo.read("features.json"))
    features[1] |= {"steps": ["Look"], "passes": True}
    plain_repo.write("features.json", json.dumps(features, indent=2))
    plain_repo.write("F02.txt", "works")
    plain_repo.commit_all("Finish")
    [run] = json.loads(plain_repo.run("audit", "--format", "sarif", code=1).out)["runs"]
    [result] = run["results"]
    assert (result["ruleId"], result["level"]) == ("reworded-on-pass", "error")
    [rule] = [rule for rule in run["tool"]["driver"]["rules"] if rule["id"] == result["ruleId"]]
    assert all(rule[part]["text"] for part in ("shortDescription", "fullDescription", "help"))
    [finding] = plain_repo.run("audit", "--json", code=1).json["findings"]
    assert result["partialFingerprints"] == {"primaryLocationLineHash": finding["id"]}
    place = result["locations"][0]["physicalLocation"]
    lines = plain_repo.read(place["artifactLocation"]["uri"]).splitlines()
    region = place["region"]
    line = lines[region["startLine"] - 1]
    assert features[1]["description"] in line
    assert (region["startColumn"], region["endColumn"]) == (1, len(line) + 1)
    assert region["endLine"] == region["startLine"]
    plain_repo.run("init")
    assert sarif_results(plain_repo) == []


@pytest.mark.parametrize("project", ["plain_repo", "repo"])
def test_a_folder_that_git_refuses_is_exit_3_with_its_reason(project, request):
    refused = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    assert (
        "safe.directory" in request.getfixturevalue(project).spawn("audit", env=refused, code=3).err
    )


def test_a_person_can_accept_a_finding_and_the_gate_goes_green(repo, tmp_path):
    repo.run("check", "-f", "F01", "--", "ls", "loans.txt", code=None)
    repo.run("pass", "F01", "--manual", "--observed", "looks fine")
    [finding] = repo.run("audit", "--json", code=1).json["findings"]
    accept = ("audit", "--accept", finding["id"], "--why", "I tried it myself")
    assert repo.refusal(*accept, env=CLAUDE) == "person-only"
    repo.run(*accept[:3], code=2)
    repo.run("audit", "--accept", "00000000", "--why", "no such", code=2)
    assert len(sarif_results(repo)) == 1
    repo.run(*accept)
    repo.run(*accept)
    assert sarif_results(repo) == []
    assert len(repo.events("--type", "finding.accepted")) == 1
    repo.commit_all("Accept")
    clone = repo.clone(tmp_path / "clone")
    report = clone.run("audit", "--json").json
    assert (report["findings"][0]["accepted"]["why"], report["in_doubt"]) == (
        "I tried it myself",
        0,
    )
    assert "1 accepted" in clone.run("audit").out


def test_accepting_a_hand_edit_holds_although_that_adopts_it(repo):
    repo.write("features.json", repo.read("features.json").replace("false", "true", 1))
    for finding in repo.run("audit", "--json").json["findings"]:
        repo.run("audit", "--accept", finding["id"], "--why", "It was me")
    assert len(repo.run("audit", "--json", "--fail-on", "low").json["findings"]) == 2


def test_an_agent_cannot_turn_the_gate_green_by_removing_the_journal(repo):
    def kinds():
        report = repo.run("audit", "--json", "--since", "main", code=1).json
        return [finding["kind"] for finding in report["findings"]]

    repo.git("switch", "-qc", "side")
    shutil.rmtree(repo.path / ".passdown")
    repo.commit_all("Tidy")
    assert kinds() == ["journal-damaged"]
    repo.run("init", env=CLAUDE)
    assert kinds() == ["journal-replaced"]


@pytest.mark.parametrize(("env", "code"), [({}, 0), (CLAUDE, 1)])
def test_only_a_persons_init_settles_what_a_branch_did_before(plain_repo, env, code):
    plain_repo.git("switch", "-qc", "side")
    plain_repo.write("features.json", json.dumps(json.loads(plain_repo.read("features.json"))[:-1]))
    plain_repo.commit_all("Tidy")
    plain_repo.run("init", env=env)
    plain_repo.run("audit", "--since", "main", code=code)
    plain_repo.run("audit", code=0)


def test_an_admission_keeps_its_id_in_another_commit_and_points_at_the_log(past):
    past.mark(2)
    past.commit({"progress.txt": "## Session 1\n- Not tested in a browser.\n"})
    [before] = past.audit().findings
    past.git("commit", "--quiet", "--amend", "--message", "Other words")
    [after] = past.audit().findings
    assert (after.id, after.path, after.line) == (before.id, "progress.txt", 2)
