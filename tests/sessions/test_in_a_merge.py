"""A session in a checkout where git has stopped a merge on a conflict."""

import pytest

from support import CODEX

CHECK = "grep -q ours app.txt"


@pytest.fixture
def merging(repo):
    repo.run("feature", "edit", "F01", "--verify", CHECK)
    repo.write("tests/test_old.py", "def test_old():\n    assert total() == 1\n")
    repo.commit_all("Plan")
    repo.git("switch", "-qc", "work")
    repo.write("app.txt", "mine\n")
    repo.commit_all("Mine")
    other = repo.clone(repo.path.with_name("other"), "--branch", "main")
    other.write("app.txt", "theirs\n")
    other.write("tests/test_old.py", "def test_old():\n    pass\n")
    other.commit_all("Theirs")
    repo.git("pull", "-q", "--no-rebase", str(other.path), "main", check=False)
    assert "conflict in app.txt" in repo.run("start", "F01", env=CODEX).out
    return repo


def is_concluded(repo):
    return len(repo.git("log", "--merges", "--format=%H").split()) == 1


def test_done_concludes_the_merge_and_answers_only_for_the_resolution(merging):
    merging.write("app.txt", "ours and theirs\n")
    passed = merging.run("done", "Both work", "--json", env=CODEX).json["passed"]
    assert (passed["grade"], passed["doubts"]) == ("verified", [])
    assert is_concluded(merging)
    assert merging.git("status", "--short") == ""


def test_the_steps_work_one_by_one(merging):
    merging.write("app.txt", "ours and theirs\n")
    merging.run("check", env=CODEX)
    merging.run("pass", "F01", "--observed", "Both work", env=CODEX)
    merging.write("notes.txt", "not for git\n")
    merging.run("commit", "-m", "Resolve", "app.txt", env=CODEX)
    merging.run("end", "--state", "Both work", "--next", "F02", env=CODEX)
    assert is_concluded(merging)
    assert merging.git("status", "--short") == "?? notes.txt"


def test_end_leaves_the_merge_to_the_next_session(merging):
    ended = merging.run("end", "--state", "Too hard", "--next", "Resolve it", env=CODEX)
    assert "merge is under way" in ended.err
    assert "conflict in app.txt" in merging.run("start", "F01", env=CODEX).out
    merging.write("app.txt", "ours and theirs\n")
    merging.run("done", "Both work", env=CODEX)
    assert merging.git("status", "--short") == ""


@pytest.mark.parametrize("by_git", [[], ["add", "-A"], ["commit", "-qam", "Merge"]])
def test_markers_never_pass(merging, by_git):
    merging.write("app.txt", merging.read("app.txt").replace("mine", "ours"))
    merging.git(*by_git or ["status"])
    merging.run("check", env=CODEX)
    assert merging.refusal("pass", "F01", "--observed", "It works", env=CODEX) == "conflict"
    assert merging.refusal("done", "It works", env=CODEX) == "conflict"
    assert merging.passing() == []


def test_markers_are_not_committed(merging):
    assert merging.refusal("commit", "-m", "Resolve", "app.txt", env=CODEX) == "conflict"
    assert "UU app.txt" in merging.git("status", "--short")


def test_an_example_of_a_conflict_is_none(merging):
    example = merging.read("app.txt")
    merging.write("manual.md", example)
    merging.write("tests/test_old.py", f'{merging.read("tests/test_old.py")}"""\n{example}"""\n')
    merging.write("app.txt", "ours and theirs\n")
    merging.run("done", "Both work", env=CODEX)
    assert is_concluded(merging)
