"""The contract of leases, on both databases."""

import pytest
from team_support import add_tree, fall_silent, workers

from passdown.store.local.presence import Presence
from support import CLAUDE, CODEX, Repo

pytestmark = pytest.mark.usefixtures("hub")


def start(tree, *arguments, **options):
    return tree.run("start", "--json", *arguments, **options).json


def fail_a_session(tree):
    tree.run("start", "F01")
    tree.run("fail", "F01", "--why", "it gives a 500")
    tree.run("end", "--state", "broken", "--next", "try again")


def test_work_trees_get_different_features(repo, one, two):
    assert [start(tree)["feature"] for tree in (one, two, repo)] == ["F01", "F02", "F03"]


def test_a_session_from_before_the_second_work_tree_keeps_its_feature(repo):
    start(repo)
    assert start(add_tree(repo, "late"))["feature"] == "F02"


def test_a_leased_feature_is_refused_by_name_until_it_is_taken_over(one, two):
    holder = start(one)["session"]
    refusal = two.run("start", "F01", code=1).err
    assert holder in refusal and str(one.path) in refusal
    assert holder in two.run("pass", "F01", "--manual", "--observed", "ok", code=1).err
    assert start(two, "F01", "--take-over")["feature"] == "F01"


def test_a_heartbeat_renews_a_lease(one, two):
    start(one)
    fall_silent(one)
    one.run("heartbeat")
    assert start(two)["feature"] == "F02"


def test_ending_frees_the_feature(one, two):
    start(one)
    one.run("end", "--state", "nothing yet", "--next", "begin")
    assert start(two)["feature"] == "F01"


def test_a_successor_is_told_where_the_work_lies(one, two):
    start(one)
    one.run("note", "the form is written")
    one.run("check", "--", "grep", "-q", "form", "app.txt", code=1)
    fall_silent(one)
    assert start(two)["feature"] == "F01"
    briefing = two.status()["briefing"]
    for fact in (
        str(one.path),
        "branch one",
        "the form is written",
        "grep -q form app.txt` exit 1",
    ):
        assert fact in briefing


def test_a_worker_that_lost_its_lease_is_told_and_cannot_pass(one, two):
    start(one)
    fall_silent(one)
    successor = start(two)["session"]
    assert successor in one.run("note", "back again").err
    assert successor in one.run("heartbeat").err
    assert "lost its lease" in one.status()["briefing"]
    assert successor in one.run("pass", "F01", "--manual", "--observed", "ok", code=1).err
    assert one.passing() == []
    two.implement("F01")


def test_a_lost_feature_can_be_asked_back_once_it_is_free(one, two):
    start(one, env=CLAUDE)
    fall_silent(one)
    start(two)
    assert one.refusal("start", "F01", env=CLAUDE) == "leased"
    two.run("end", "--state", "no progress", "--next", "go on")
    one.run("start", "F01", env=CLAUDE)
    one.implement("F01", env=CLAUDE)


def test_a_refused_start_leaves_a_cut_session_as_it_was(one, two):
    start(one, env=CLAUDE)
    start(two)
    Presence.all(str(one.path / ".passdown/local"))[0].mark_cut("usage limit")
    one.run("start", "F02", code=1, env=CODEX)
    assert start(one, env=CODEX)["feature"] == "F01"


def test_an_expired_lease_that_nobody_took_still_passes(one, two):
    start(one)
    start(two)
    fall_silent(one)
    assert "lease" not in one.run("pass", "F01", "--manual", "--observed", "ok").err


def test_a_take_over_in_place_inherits_the_lease(one, two):
    start(one, env=CLAUDE)
    assert start(one, "--take-over", env=CODEX)["feature"] == "F01"
    assert start(two)["feature"] == "F02"
    assert workers(two)["F01"]["agent"] == "codex"


def test_a_pass_on_an_unmerged_branch_waits_for_its_merge(repo, one, two):
    one.session("F01")
    status = repo.status()
    assert status["next"] == "F02" and "waiting for a merge: F01 (one)" in status["briefing"]
    assert repo.run("status", "--all", "--json").json["waiting_for_merge"] == {"F01": "one"}
    assert two.refusal("start", "F01") == "awaits-merge"
    assert start(two)["feature"] == "F02"
    repo.git("merge", "-q", "one")
    assert repo.passing() == ["F01"] and "merge" not in repo.status()["briefing"]


def test_a_pass_waits_for_as_long_as_a_branch_holds_it(repo, one):
    one.session("F01")
    repo.git("worktree", "remove", str(one.path))
    assert repo.refusal("start", "F01") == "awaits-merge"
    repo.git("branch", "-D", "one")
    assert start(repo)["feature"] == "F01"


def test_a_feature_that_was_set_back_is_handed_out_again(one, two):
    one.session("F01")
    fail_a_session(one)
    assert start(two)["feature"] == "F01"


def test_failures_on_any_branch_make_a_feature_stuck(repo, one, two):
    for tree in (one, two, one):
        fail_a_session(tree)
    assert repo.status()["stuck"] == ["F01"]
    assert two.refusal("start", "F01") == "stuck"
    assert start(two)["feature"] == "F02"
    repo.run("approve", "F01")
    assert start(one)["feature"] == "F01"


def test_one_worker_over_the_cap_is_refused(repo):
    repo.configure(max_workers=2)
    trees = [add_tree(repo, name) for name in "abc"]
    start(trees[0])
    start(trees[1])
    assert trees[2].refusal("start") == "no-room"
    assert trees[2].status()["session"] is None
    fall_silent(trees[0])
    assert start(trees[2])["feature"] == "F01"


def test_status_all_shows_each_worker(repo, one, two):
    start(one, env=CLAUDE)
    start(two, env=CODEX)
    two.run("note", "the test fails", env=CODEX)
    fall_silent(one, 200)
    found = repo.run("status", "--all", "--json").json
    assert found.keys() >= repo.status().keys()
    first, second = found["workers"]
    assert (first["agent"], first["branch"], first["feature"]) == ("claude", "one", "F01")
    assert first["heartbeat_age"] >= 200 and second["last_step"] == "the test fails"
    assert "the test fails" in repo.run("status", "--all").out


def test_the_work_trees_of_a_bare_repository_share_a_hub(repo, tmp_path):
    bare = repo.clone(tmp_path / "bare.git", "--bare")
    assert [start(add_tree(bare, name))["feature"] for name in "ab"] == ["F01", "F02"]


def test_a_separate_git_directory_is_no_obstacle(repo, tmp_path):
    main = repo.clone(tmp_path / "main", "--separate-git-dir", str(tmp_path / "git"))
    linked = add_tree(main, "linked")
    assert [start(tree)["feature"] for tree in (main, linked)] == ["F01", "F02"]
    main.run("note", "seen from the other")
    assert workers(linked)["F01"]["last_step"] == "seen from the other"


def test_a_project_below_the_top_of_its_repository(plain_repo):
    inner = Repo(plain_repo.path / "app")
    (inner.path / ".passdown").mkdir(parents=True)
    plain_repo.git("mv", "features.json", "app")
    plain_repo.commit_all("Move")
    inner.run("init")
    other = Repo(add_tree(plain_repo, "other").path / "app")
    assert [start(tree)["feature"] for tree in (inner, other)] == ["F01", "F02"]


@pytest.mark.parametrize("merged", [False, True])
def test_a_reverted_pass_waits_for_no_merge(repo, one, merged):
    one.session("F01")
    one.git("revert", "--no-edit", "HEAD~1")
    if merged:
        repo.git("merge", "-q", "one")
    assert start(repo)["feature"] == "F01"
