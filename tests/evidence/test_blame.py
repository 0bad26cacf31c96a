import pytest


@pytest.fixture
def passed(repo):
    repo.session("F01")
    return repo


def busy(repo, name, commits=2):
    for number in range(commits):
        repo.write(f"{name}.txt", str(number))
        repo.commit_all(f"Work on {name}")


def spoil(repo):
    repo.write("F01.txt", "broken")
    return repo.commit_all("Tidy up")


def blame(repo, code=0):
    return repo.run("blame", "F01", "--json", code=code).json


def test_it_names_the_commit_and_its_session_and_touches_nothing(passed):
    busy(passed, "before")
    session = passed.run("start", "--json").json["session"]
    culprit = spoil(passed)
    assert blame(passed)["session"] == session  # Before the commit is recorded.
    passed.run("end", "--state", "tidy", "--next", "more")
    busy(passed, "after")
    passed.run("recheck", code=1)
    before = passed.git("status", "--porcelain"), passed.events()

    found = blame(passed)

    assert (found["outcome"], found["commit"], found["session"]) == ("broken", culprit, session)
    assert (passed.git("status", "--porcelain"), passed.events()) == before


def test_it_looks_behind_a_merge(passed):
    passed.git("switch", "-qc", "side")
    culprit = spoil(passed)
    busy(passed, "side", 1)
    passed.git("switch", "-q", "main")
    busy(passed, "main", 1)
    passed.git("merge", "-q", "side")

    said = passed.run("blame", "F01").out

    assert f"F01 was broken by {culprit[:7]}, in no session: Tidy up" in said


def test_uncommitted_damage_is_nobodys_commit(passed):
    passed.write("F01.txt", "broken")

    assert blame(passed).items() >= {"outcome": "still succeeds", "commit": None}.items()


def prove(repo, script):
    repo.write("check.sh", script)
    repo.run("check", "-f", "F01", "--", "sh", "check.sh")
    repo.run("pass", "F01", "--observed", "it works")
    repo.commit_all("Build it")


def test_a_flaky_check_accuses_no_commit(repo, tmp_path):
    prove(repo, f"echo >> {tmp_path}/runs; test $(($(wc -l < {tmp_path}/runs) % 3)) = 1")
    busy(repo, "later")

    assert blame(repo, code=1).items() >= {"outcome": "flaky", "commit": None}.items()


def test_a_check_that_needs_a_build_cannot_run_without_a_set_up(repo):
    repo.write(".gitignore", "HANDOFF.md\nbuilt\n")
    repo.write("built", "")
    prove(repo, "test -f built && grep -q start app.txt")
    repo.write("app.txt", "broken")
    culprit = repo.commit_all("Break it")
    (repo.path / "built").unlink()
    assert "rerun_setup" in blame(repo, code=3)["detail"]

    repo.configure(rerun_setup="touch built")

    assert blame(repo)["commit"] == culprit


def test_installed_packages_are_borrowed(repo):
    repo.write(".gitignore", "HANDOFF.md\nnode_modules/\n")
    repo.write("node_modules/tool.sh", "grep -q start app.txt")
    prove(repo, "sh node_modules/tool.sh")
    repo.write("app.txt", "broken")
    culprit = repo.commit_all("Break it")

    assert blame(repo)["commit"] == culprit
    assert repo.read("node_modules/tool.sh")


def test_commits_that_cannot_be_tried_are_named_together(repo):
    prove(repo, "true")
    repo.write("check.sh", "no-such-tool")
    untried = repo.commit_all("Change tools")
    repo.write("check.sh", "false")
    last = repo.commit_all("Change them back")

    assert f"one of {untried[:7]}, {last[:7]} broke it" in blame(repo, code=3)["detail"]


def test_it_needs_a_pass_with_a_check(repo):
    assert repo.refusal("blame", "F01") == "never-passed"
    repo.run("pass", "F01", "--manual", "--observed", "followed the steps")
    assert "without a check" in repo.run("blame", "F01", code=1).err
