"""Honest work with passdown gives no finding, however it goes through git."""

import json
import shutil

import pytest

from support import CLAUDE, CODEX, Repo


def assert_clean(repo, *options):
    report = repo.run("audit", "--json", *options, code=None).json
    assert report["findings"] == []
    return report


def end(repo, **options):
    repo.run("end", "--state", "done", "--next", "more", **options)


@pytest.mark.parametrize(
    "order", ["check pass commit end", "commit check pass end", "check pass end commit"]
)
def test_the_code_may_be_committed_at_any_point(repo, order):
    steps = {
        "check": lambda: repo.run("check", "--", "grep", "works", "F01.txt"),
        "pass": lambda: repo.run("pass", "F01", "--observed", "works"),
        "commit": lambda: repo.commit_all("Lend books"),
        "end": lambda: end(repo),
    }
    repo.run("start", "F01")
    repo.write("F01.txt", "works\n")
    for step in order.split():
        steps[step]()
    [claim] = assert_clean(repo, "--rerun")["sessions"][0]["passes"]
    assert claim["commit"] == repo.git("log", "--format=%H", "--", "F01.txt")
    assert (claim["rerun"]["outcome"], claim["rerun_before"]["outcome"]) == ("succeeded", "failed")


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_branches_may_come_together_in_any_way(repo, tmp_path, how):
    repo.git("switch", "-qc", "side")
    repo.session("F01")
    repo.session("F02")
    repo.git("switch", "-q", "main")
    repo.session("F03")
    if how == "rebase":
        repo.git("rebase", "-q", "side")
    elif how == "squash":
        repo.git("merge", "-q", "--squash", "side")
        repo.git("commit", "-qm", "Squash")
    else:
        repo.git("merge", "-q", "--no-edit", "side")
    repo.git("branch", "-qD", "side")
    for checkout in (repo, repo.clone(tmp_path / "clone")):
        report = assert_clean(checkout, "--rerun")
        claims = [claim for row in report["sessions"] for claim in row["passes"]]
        assert [claim["rerun"]["outcome"] for claim in claims] == ["succeeded"] * 3


def test_a_cherry_pick_is_no_damage(repo):
    repo.git("switch", "-qc", "side")
    repo.session("F01")
    repo.session("F02")
    repo.git("switch", "-q", "main")
    repo.git("cherry-pick", "side~1")
    assert assert_clean(repo)["passing"] == 1


def test_plan_changes_that_a_person_approved_are_no_finding(repo):
    repo.session("F01")
    for change in (
        ["edit", "F01", "--description", "Something else entirely", "--step", "Toggle it"],
        ["retire", "F02", "--why", "not needed"],
        ["add", "A member can export a list"],
    ):
        repo.run("feature", *change, env=CLAUDE)
        proposal = repo.events("--type", "proposal.made")[-1]["id"]
        repo.run("approve", proposal)
        repo.commit_all("Change the plan")
    repo.run("feature", "edit", "F03", "--step", "Pay by card")
    repo.session("F03")
    assert assert_clean(repo)["passing"] == 1


def test_an_adopted_list_may_pass_already_and_lack_ids(tmp_path):
    repo = Repo.create(tmp_path / "old")
    entries = [
        {"description": f"Shelf {number} is listed", "passes": number < 12} for number in range(14)
    ]
    repo.write("features.json", json.dumps(entries))
    repo.git("commit", "-qa", "--amend", "--no-edit")
    repo.run("init")
    repo.session(repo.status()["next"])
    report = assert_clean(repo)
    assert report["grades"] == {"verified": 0, "checked": 1, "attested": 0, "claimed": 12}
    assert (
        len(
            {claim["feature"] for row in report["sessions"] for claim in row["passes"]}
            & {f["id"] for f in report["features"]}
        )
        == 13
    )


def test_a_red_check_that_was_mended_and_a_pass_by_hand_are_no_finding(repo):
    repo.run("check", "-f", "F01", "--", "ls", "F01.txt", code=None)
    repo.session("F01")
    repo.run("pass", "F02", "--manual", "--observed", "followed the steps")
    end(repo)
    assert_clean(repo)


def test_scratch_files_litter_and_a_formatter_leave_the_evidence_committed(repo):
    repo.write("my-notes.txt", "mine")
    repo.run("start", "F01", "--keep-changes")
    repo.write("scratch.txt", "try")
    repo.write("__pycache__/app.pyc", "litter")
    repo.implement("F01")
    (repo.path / "scratch.txt").unlink()
    repo.write("F01.txt", "F01 works, formatted\n")
    repo.run("commit", "-m", "Lend books", "F01.txt")
    end(repo)
    assert_clean(repo, "--rerun")


def test_work_that_was_taken_over_is_rerun_from_where_it_began(repo):
    repo.run("start", "F01", env=CLAUDE)
    repo.write("F01.txt", "F01 works\n")
    repo.commit_all("Lend books")
    repo.run("start", "--take-over", env=CODEX)
    repo.implement("F01", env=CODEX)
    end(repo, env=CODEX)
    findings = repo.run("audit", "--json", "--rerun").json["findings"]
    assert [finding["kind"] for finding in findings] == ["session-cut"]


def test_a_project_may_lie_below_the_top_of_its_repository(repo, tmp_path):
    outer = Repo.create(tmp_path / "outer")
    shutil.copytree(repo.path, outer.path / "app", ignore=shutil.ignore_patterns(".git", "local"))
    outer.commit_all("Take in the app")
    inner = Repo(outer.path / "app")
    inner.session("F01")
    [claim] = assert_clean(inner, "--rerun")["sessions"][0]["passes"]
    assert claim["rerun"]["outcome"] == "succeeded"


def test_a_project_needs_no_git(repo):
    shutil.rmtree(repo.path / ".git")
    repo.implement("F01")
    end(repo)
    assert assert_clean(repo, "--all", "--rerun")["passing"] == 1
    repo.run("audit", "--format", "html")


def test_an_audit_changes_no_tracked_file(repo):
    repo.session("F01")
    assert_clean(repo, "--all", "--rerun")
    assert repo.git("status", "--porcelain") == ""


def test_code_from_an_earlier_session_on_the_feature_did_not_pass_before(repo):
    repo.run("start", "F01")
    repo.write("F01.txt", "F01 works\n")
    repo.commit_all("Lend books")
    end(repo)
    repo.run("start", "F01")
    repo.implement("F01")
    assert_clean(repo, "--rerun")


def test_code_that_was_committed_before_a_skipped_start_did_not_pass_before(repo):
    for feature in ("F01", "F02"):
        repo.write(f"{feature}.txt", f"{feature} works\n")
        repo.commit_all("Make it work")
        repo.implement(feature)
        end(repo)
    rows = assert_clean(repo, "--rerun")["sessions"]
    assert [row["passes"][0]["rerun_before"]["outcome"] for row in rows] == ["failed"] * 2


def test_a_squash_that_holds_later_work_too_blames_no_earlier_pass(repo):
    repo.git("switch", "-qc", "side")
    repo.session("F01")
    repo.run("start", "F01")
    repo.git("mv", "F01.txt", "loans.txt")
    repo.run("check", "--", "grep", "works", "loans.txt")
    repo.run("pass", "F01", "--observed", "works")
    repo.commit_all("Rename")
    end(repo)
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--squash", "side")
    repo.git("commit", "-qm", "Squash")
    assert_clean(repo, "--rerun")


def test_tests_that_are_not_committed_yet_trouble_nothing(repo):
    repo.write("test_fees.py", "def test_fee():\n    assert fee() == 2\n")
    repo.commit_all("Test fees")
    repo.write("test_fees.py", "def test_fee():\n    assert fee() == 3\n")
    repo.implement("F01")
    assert_clean(repo)


def test_a_branch_needs_no_commit_yet(repo):
    repo.git("checkout", "-q", "--orphan", "afresh")
    assert assert_clean(repo, "--all")["total"] == 4
