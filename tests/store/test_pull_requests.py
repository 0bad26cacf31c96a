"""Branches that a host merges, conflicts that the driver settles, and leaving passdown."""

import json
import re
import shutil

import pytest

from support import FEATURES

END = ("end", "--state", "s", "--next", "n")
TASKS = "# Tasks\n\n- [ ] T001 Borrow\n- [ ] T002 Renew\n- [ ] T003 Pay\n"


def on_branch(repo, name):
    repo.git("switch", "-qc", name, "main")
    return repo


def edit_list(repo, change):
    entries = json.loads(repo.read("features.json"))
    change(entries)
    repo.write("features.json", json.dumps(entries, indent=2) + "\n")
    repo.commit_all("Edit by hand")


def merged_by_a_host(repo, folder, *branches):
    host = repo.clone(folder, "--branch", "main")
    for branch in branches:
        host.git("merge", "--squash", f"origin/{branch}")
        host.git("commit", "-qm", f"Merge {branch}")
    return host


def headings(repo):
    return re.findall(r"SESSION: (\S+)", repo.read("progress.txt"))


def test_views_lag_off_the_trunk_and_catch_up_on_it(repo, tmp_path):
    repo.run("init", "--trunk", "main")
    for feature in ("F01", "F02"):
        on_branch(repo, feature).session(feature)
        repo.run("feature", "add", f"More like {feature}")
        repo.git("commit", "-qm", "Plan")
        assert repo.git("diff", "main", "--", "features.json", "progress.txt") == ""
        assert not re.search("features.json|progress.txt", str(repo.status()["warnings"]))
        assert repo.passing() == [feature]
    repo.git("switch", "-q", "F01")
    assert "HANDOFF.md" not in str(repo.status()["warnings"])
    assert "F01 works" in repo.read("HANDOFF.md")

    host = merged_by_a_host(repo, tmp_path / "host", "F02", "F01")
    assert host.status()["warnings"] == []
    host.run("verify")
    host.run("rebuild")
    host.git("commit", "-qm", "Catch up")
    assert [e["passes"] for e in json.loads(host.read("features.json"))] == [1, 1, 0, 0, 0, 0]
    first, second = headings(host)
    assert (first, second[:2]) == ("1", "1-")
    assert host.events("--type", "edit") == []
    assert host.run("audit", "--json").json["findings"] == []


def test_adjacent_ticks_of_a_markdown_plan_merge(plain_repo, tmp_path):
    repo = plain_repo
    repo.git("rm", "-q", "features.json")
    repo.write("tasks.md", TASKS)
    repo.commit_all("Tasks")
    repo.run("init", "--trunk", "main")
    for task in ("T001", "T002"):
        on_branch(repo, task).session(task)
        assert repo.clone(tmp_path / task).passing() == [task]
    repo.run("feature", "edit", "T003", "--description", "Pay a fee")
    repo.run(*END)

    host = merged_by_a_host(repo, tmp_path / "host", "T001", "T002")
    host.run(*END)
    assert host.read("tasks.md") == TASKS.replace("[ ]", "[x]", 2).replace("Pay", "Pay a fee")
    assert host.passing() == ["T001", "T002"]


def test_a_project_can_be_set_up_and_get_its_first_list_off_the_trunk(plain_repo, tmp_path):
    repo = plain_repo
    repo.git("rm", "-q", "features.json")
    repo.commit_all("No list")
    on_branch(repo, "setup").run("init", "--trunk", "main")
    repo.run("feature", "add", "Borrow")
    repo.run(*END)
    host = merged_by_a_host(repo, tmp_path / "host", "setup")
    host.run("verify")
    host.run("rebuild")
    assert "Borrow" in host.read("features.json")


def test_off_the_trunk_an_edit_is_adopted_and_a_lost_view_comes_from_git(repo):
    repo.run("init", "--trunk", "main")
    on_branch(repo, "work").run("pass", "F01", "--manual", "--observed", "seen")
    edit_list(repo, lambda entries: entries[1].update(passes=True))
    repo.run(*END)
    assert repo.passing() == ["F01", "F02"]
    (repo.path / "features.json").unlink()
    repo.run("rebuild")
    assert repo.git("status", "--porcelain") == ""


def test_init_suggests_a_trunk_and_refuses_one_that_is_no_branch(plain_repo, tmp_path):
    assert "--trunk" not in plain_repo.run("init").err
    clone = plain_repo.clone(tmp_path / "clone")
    assert "passdown init --trunk main" in clone.run("init").err
    for slip in ("mian", "origin/main"):
        clone.run("init", "--trunk", slip, code=2)


@pytest.mark.parametrize("how", ["merge", "rebase"])
@pytest.mark.parametrize(("here", "there"), [("typed", "added"), ("added", "typed")])
def test_a_feature_that_was_typed_is_never_dropped(repo, how, here, there):
    on_branch(repo, "added").run("feature", "add", "Export")
    repo.commit_all("Add")
    typed = {**FEATURES[0], "id": "F05", "description": "Typed by hand"}
    edit_list(on_branch(repo, "typed"), lambda entries: entries.append(typed))
    repo.git("switch", "-q", here)
    repo.git(how, there)
    repo.run(*END)
    descriptions = [entry["description"] for entry in json.loads(repo.read("features.json"))]
    assert sorted(descriptions[len(FEATURES) :]) == ["Export", "Typed by hand"]


def test_the_driver_tells_two_sessions_of_one_number_apart(repo):
    for feature in ("F01", "F02"):
        on_branch(repo, feature).session(feature)
    repo.git("merge", "F01")
    merged = sorted(headings(repo))
    repo.run("rebuild")
    assert merged == sorted(headings(repo))
    assert len(set(merged)) == 2


def test_uninstall_all_leaves_plain_files_and_a_driver_left_behind_is_gits_own(repo, tmp_path):
    repo.write(".git/info/attributes", "*.png binary\n")
    repo.run("install", "claude")
    repo.run("pass", "F01", "--manual", "--observed", "seen")
    other = repo.copy(tmp_path / "other")
    assert "git rm -rf .passdown" in repo.run("uninstall", "--all").err
    assert repo.read(".git/info/attributes") == "*.png binary\n"
    assert "passdown" not in repo.read(".git/config")
    assert not list(repo.path.glob(".claude/settings.json")) + list(repo.path.glob(".git/pass*"))
    assert json.loads(repo.read("features.json"))[0]["passes"]

    shutil.rmtree(other.path / ".passdown")
    other.commit_all("Leave passdown")
    for name in ("a", "b"):
        on_branch(other, name).write("progress.txt", name)
        edit_list(other, lambda entries, name=name: entries[0].update(description=name))
    other.git("merge", "a", check=False)
    assert other.git("status", "--porcelain") == "UU features.json\nUU progress.txt"
    other.git("merge", "--abort")
    other.run("uninstall", "--all")
    assert "passdown" not in other.read(".git/config")


@pytest.mark.parametrize("is_noticed", [False, True])
def test_leaving_keeps_a_hand_edit_that_was_never_approved(repo, is_noticed):
    edit_list(repo, lambda entries: entries[0].update(description="Typed by hand"))
    if is_noticed:
        repo.run("note", "hello")
    repo.run("uninstall", "--all")
    assert "Typed by hand" in repo.read("features.json")
