"""What `rebuild` and `verify` do about views, and about the past."""

import json

import pytest
from durability_support import VIEWS, ids, list_says, saved, views

from support import Repo


def flip_by_hand(repo, index):
    entries = json.loads(repo.read("features.json"))
    entries[index]["passes"] = True
    return repo.write("features.json", json.dumps(entries, indent=2) + "\n").read_bytes()


def test_a_sound_project_needs_nothing(worked):
    count = len(ids(worked))
    assert worked.run("verify").out.startswith(f"Sound: {count} events")
    assert worked.run("rebuild").out == f"Nothing to repair: {count} events.\n"


def test_an_uncommitted_hand_edit_is_saved_and_not_adopted(worked):
    edited = flip_by_hand(worked, 2)
    assert "features.json, line 30: was edited by hand" in worked.run("verify", code=1).out
    worked.run("rebuild")
    assert list_says(worked) == worked.passing() == ["F01", "F02"]
    assert saved(worked) == [edited]


def test_a_committed_hand_edit_is_adopted_even_if_the_file_is_gone(worked):
    flip_by_hand(worked, 2)
    worked.commit_all("By hand")
    (worked.path / "features.json").unlink()
    worked.run("rebuild")
    assert list_says(worked) == worked.passing() == ["F01", "F02", "F03"]
    assert worked.run("rebuild").out.startswith("Nothing to repair")


def test_a_pass_that_is_only_staged_survives_a_rebuild(worked):
    worked.run("pass", "F03", "--manual", "--observed", "seen")
    before = ids(worked)
    worked.run("rebuild")
    assert ids(worked) == before


def test_a_stale_view_is_a_notice(worked):
    worked.git("checkout", "HEAD~1", "--", "features.json")
    assert "Notice: features.json" in worked.run("verify").out
    worked.run("rebuild")
    assert list_says(worked) == ["F01", "F02"]


@pytest.mark.parametrize("point", ["session:1", "HEAD~2"])
def test_the_views_of_an_earlier_point_come_back_byte_for_byte(repo, tmp_path, point):
    repo.session("F01")
    then = views(repo)
    repo.session("F02")
    now = views(repo)
    repo.run("rebuild", "--at", point, "--out", tmp_path / "then")
    assert (views(Repo(tmp_path / "then")), views(repo)) == (then, now)
    assert sorted(file.name for file in (tmp_path / "then").iterdir()) == sorted(VIEWS)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--at", "HEAD"],
        ["--out", "then"],
        ["--at", "HEAD", "--out", "."],
        ["--at", "HEAD", "--out", "app.txt"],
        ["--at", "nonsense", "--out", "then"],
        ["--at", "HEAD", "--out", "then", "--restore", "1"],
    ],
)
def test_wrong_use_of_at_changes_nothing(repo, arguments):
    repo.run("rebuild", *arguments, code=2)
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("command", ["verify", "rebuild"])
def test_a_branch_from_before_init_is_no_project(repo, command):
    repo.git("switch", "-q", "--detach", "HEAD~1")
    assert "passdown init" in repo.run(command, code=2).err
    assert not (repo.path / ".passdown/config.toml").exists()
