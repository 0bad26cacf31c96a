"""`git clean -fdx` deletes all that git ignores. Notes, decisions and the session outlive it."""

import errno
import shutil
from pathlib import Path
from unittest import mock

import pytest

from support import CLAUDE, Repo

SECRET = "quince-harbour"


def set_up(kind, plain_repo):
    project = plain_repo
    if "nested" in kind:
        plain_repo.run("init")
        plain_repo.write("web/features.json", plain_repo.read("features.json"))
        plain_repo.commit_all("Add a second project")
        project = Repo(plain_repo.path / "web")
    if "linked" in kind:
        project = Repo(plain_repo.path.with_name("linked"))
        plain_repo.git("worktree", "add", "-q", "-b", "linked", str(project.path))
    project.run("init", "--here", *(["--local"] if "local" in kind else []))
    return project


@pytest.fixture(params=["shared", "linked", "nested", "local", "linked local", "nested local"])
def project(request, plain_repo):
    return set_up(request.param, plain_repo)


def clean(project):
    is_local = not project.git("ls-files", ".passdown")
    project.git("clean", "-fdxq", ":/")
    if is_local:
        assert "passdown rebuild" in project.run("status", code=2).err
        project.run("rebuild")


def holders(folder, text):
    return [f for f in folder.rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


def test_the_session_goes_on_with_all_that_it_recorded(project, tmp_path):
    picture = tmp_path / "loan.png"
    picture.write_bytes(b"\x89PNG loan")
    project.run("start", "F01", env=CLAUDE)
    project.run("pass", "F02", "--manual", "--observed", "it renews", env=CLAUDE)
    project.run("decide", "use the sandbox", "--why", "cheap", env=CLAUDE)
    project.run("check", "--attach", picture, "--", "test", "-d", ".", env=CLAUDE)
    for note in ("a finding", "another"):
        project.run("note", note, env=CLAUDE)
        before = project.events()
        clean(project)
        assert project.events() == before
    assert project.status(env=CLAUDE)["work"]["standing"] == "yours"
    project.run("end", "--state", "begun", "--next", "go on", env=CLAUDE)
    assert len({event["session"] for event in project.events()} - {None}) == 1
    assert "use the sandbox" in project.read("progress.txt")
    project.run("verify")


def test_what_is_lost_is_named_once(repo):
    repo.run("note", "a finding")
    clean(repo)
    assert "Lost are" in repo.run("status").err
    assert repo.run("status").err == ""


def test_a_redacted_text_is_in_no_spare(project, plain_repo):
    project.run("note", f"published {SECRET}")
    project.run("pass", "F02", "--manual", "--observed", "it renews")
    project.run("note", f"pending {SECRET}")
    project.run("redact", SECRET, "--why", "a password")
    assert holders(plain_repo.path / ".git", SECRET) == []
    clean(project)
    assert len(project.events("--grep", "pending")) == 1


def test_a_moved_project_leaves_no_spare_behind(plain_repo, tmp_path):
    set_up("nested", plain_repo).run("note", f"pending {SECRET}")
    plain_repo.git("mv", "web", "shop")
    plain_repo.git("commit", "-qm", "Rename")
    Repo(plain_repo.path / "shop").run("redact", SECRET, "--why", "a password")
    assert holders(tmp_path, SECRET) == []


def test_a_git_folder_on_another_disk_gets_copies(repo):
    shutil.rmtree(repo.path / ".passdown/local")
    with mock.patch.object(Path, "hardlink_to", side_effect=OSError(errno.EXDEV, "")):
        repo.run("note", "a finding")
        repo.run("note", "another finding")
    clean(repo)
    assert len(repo.events("--grep", "finding")) == 2


def test_a_new_project_takes_nothing_from_the_deleted_one(plain_repo):
    plain_repo.run("init")
    plain_repo.run("note", "a finding")
    plain_repo.git("reset", "-q", "--hard", "HEAD~1")
    plain_repo.git("clean", "-fdxq")
    plain_repo.run("init")
    assert plain_repo.events("--grep", "finding") == []


def test_init_in_place_of_a_deleted_local_project_keeps_its_events_aside(plain_repo):
    plain_repo.run("init", "--local")
    plain_repo.run("note", "a finding")
    plain_repo.git("clean", "-fdxq")
    plain_repo.run("init", "--local")
    assert plain_repo.events("--grep", "finding") == []
    assert len(holders(plain_repo.path / ".passdown/local/saved", "a finding")) == 1


def test_uninstall_leaves_nothing_in_gits_folder(plain_repo):
    plain_repo.write(".git/info/exclude", "mine\n")
    plain_repo.run("init", "--local")
    plain_repo.run("note", "a finding")
    plain_repo.run("uninstall", "--all")
    assert plain_repo.read(".git/info/exclude") == "mine\n"
    assert list(plain_repo.path.glob(".git/passdown*")) == []


def test_uninstall_leaves_an_inner_local_project_hidden(plain_repo):
    inner = set_up("nested local", plain_repo)
    plain_repo.run("uninstall", "--all")
    assert inner.git("check-ignore", "HANDOFF.md") == "HANDOFF.md"
