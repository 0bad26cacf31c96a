"""`run` commits what an agent passed and left, and nothing else."""

import pytest

from passdown.api import Caller
from passdown.fleet.left_over import commit_left_over
from passdown.sessions.write_path import ProjectWorkspace
from passdown.store.local.presence import Presence
from passdown.system.progress import untracked

AGENT = {"PASSDOWN_AGENT": "scripted"}


def start(repo, feature="F01"):
    return repo.run("start", feature, "--keep-changes", "--json", env=AGENT).json["session"]


def end(repo):
    repo.run("end", "--state", "so far", "--next", "none", env=AGENT)


def cut_off(repo):
    for presence in Presence.all(str(repo.path / ".passdown/local")):
        presence.mark_cut("its agent exited")


def commit(repo, session):
    workspace = ProjectWorkspace(repo.path, Caller(tool="scripted"), print, untracked)
    return commit_left_over(workspace, session)


def uncommitted(repo):
    return [line.split()[-1] for line in repo.git("status", "--porcelain").splitlines()]


@pytest.mark.parametrize("ends", [False, True])
def test_a_pass_is_committed_with_its_journal_and_without_the_owners_files(repo, ends):
    repo.write("mine.txt", "the owner's\n")
    repo.git("add", "mine.txt")
    session = start(repo)
    (repo.path / "app.txt").unlink()
    repo.implement("F01", env=AGENT)
    if ends:
        end(repo)

    assert commit(repo, session) is None

    assert uncommitted(repo) == ["mine.txt"]
    assert repo.git("log", "-1", "--format=%s") == "F01: A member can borrow a book"


def test_work_waits_for_its_pass_even_if_other_sessions_come_between(repo):
    first = start(repo)
    repo.write("half.txt", "of F01\n")
    end(repo)
    assert commit(repo, first) is None
    second = start(repo, "F02")
    repo.implement("F02", env=AGENT)
    end(repo)
    assert (commit(repo, second), uncommitted(repo)) == (None, ["half.txt"])
    third = start(repo)
    repo.implement("F01", env=AGENT)

    assert (commit(repo, third), uncommitted(repo)) == (None, [])


def test_an_agent_that_goes_on_to_further_features_has_all_of_them_committed(repo):
    session = start(repo)
    repo.implement("F01", env=AGENT)
    for feature in ("F02", "F03"):
        end(repo)
        start(repo, feature)
        repo.implement(feature, env=AGENT)

    assert (commit(repo, session), uncommitted(repo)) == (None, [])


def test_a_file_that_the_owner_changed_too_needs_a_person_until_it_is_committed(repo):
    repo.write("F01.txt", "the owner's\n")
    session = start(repo)
    repo.implement("F01", env=AGENT)
    end(repo)

    assert "F01.txt are an agent's" in commit(repo, session)
    assert "F01.txt are an agent's" in commit(repo, None)
    repo.commit_all("Mine")
    assert commit(repo, None) is None


def test_what_the_owner_writes_while_the_loop_waits_stays_the_owners(repo):
    first = start(repo)
    repo.write("half.txt", "of F01\n")
    commit(repo, first)
    cut_off(repo)
    repo.git("status")  # The clock of files is coarse.
    repo.write("mine.txt", "the owner's\n")
    second = start(repo)
    repo.implement("F01", env=AGENT)

    assert (commit(repo, second), uncommitted(repo)) == (None, ["mine.txt"])


@pytest.mark.parametrize("ends", [False, True])
def test_a_later_run_commits_what_a_killed_one_could_not(repo, ends):
    start(repo)
    repo.implement("F01", env=AGENT)
    end(repo) if ends else cut_off(repo)
    repo.git("status")
    repo.write("mine.txt", "the owner's\n")

    assert (commit(repo, None), uncommitted(repo)) == (None, ["mine.txt"])


def test_a_persons_own_pass_is_left_alone(repo):
    repo.run("start", "F01")
    repo.implement("F01")
    repo.run("end", "--state", "works", "--next", "none")

    assert commit(repo, None) is None
    assert "F01.txt" in uncommitted(repo)


def test_a_secret_is_not_committed_though_the_agent_staged_it(repo):
    head, session = repo.git("rev-parse", "HEAD"), start(repo)
    repo.write("keys.py", f"TOKEN = 'ghp_{'aB3dE6gH9' * 4}'\n")
    repo.implement("F01", env=AGENT)
    repo.git("add", "-A")

    assert "keys.py, line 1" in commit(repo, session)
    assert repo.git("rev-parse", "HEAD") == head


def test_a_hook_that_refuses_the_commit_is_the_reason(repo):
    session = start(repo)
    repo.implement("F01", env=AGENT)
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint failed >&2; exit 1\n")
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)

    assert "lint failed" in commit(repo, session)
    (repo.path / ".git/hooks/pre-commit").unlink()
    cut_off(repo)
    assert (commit(repo, None), uncommitted(repo)) == (None, [])


def test_the_owners_secret_does_not_hold_back_the_journal_of_committed_work(repo):
    repo.write("keys.py", f"TOKEN = 'ghp_{'aB3dE6gH9' * 4}'\n")
    session = start(repo)
    repo.implement("F01", env=AGENT)
    repo.git("add", "F01.txt")
    repo.git("commit", "-q", "-m", "Make it work", "F01.txt")

    assert (commit(repo, session), uncommitted(repo)) == (None, ["keys.py"])
