"""`why`: from a line to the work that brought it."""

import json

import pytest

from support import CODEX, FEATURES, Repo

BORROW = "def borrow(member, book):\n    return open_a_loan(member, book, days=21)\n"
RENEW = "def renew(loan):\n    return extend_the_loan_once(loan, days=7)\n"
CHECK = "grep -q 21 days.txt"


def build(repo, feature, text, path="loans.py"):
    project = repo.project(tool="codex")
    project.start(feature)
    (repo.path / "loans.py").unlink(missing_ok=True)  # Another `path` renames it.
    repo.write(path, text)
    project.pass_feature(feature, "seen", manual=True)
    repo.commit_all(f"Write {len(text)} bytes")
    project.end("works", "more")


def features(repo, place):
    return [[r.feature for r in origin.reasons] for origin in repo.project().why(place).origins]


def bases(repo, place):
    return [origin.basis for origin in repo.project().why(place).origins]


def tick(repo, *ids):
    repo.write("features.json", json.dumps([f | {"passes": f["id"] in ids} for f in FEATURES]))


@pytest.fixture(scope="module")
def built(template, tmp_path_factory):
    repo = template.copy(tmp_path_factory.mktemp("built") / "library")
    repo.git("switch", "-qc", "work")
    build(repo, "F01", BORROW)
    build(repo, "F02", BORROW + RENEW)
    return repo


@pytest.fixture
def branch(built, tmp_path):
    """On the branch `work`, F01 wrote lines 1 and 2 of loans.py, and F02 lines 3 and 4."""
    return built.copy(tmp_path / "branch")


def test_a_line_leads_to_its_feature_session_decisions_and_check(repo):
    repo.run("feature", "edit", "F01", "--verify", CHECK)
    repo.run("start", "F01", env=CODEX)
    repo.run("decide", "21 days", "--why", "policy", env=CODEX)
    repo.run("decide", "a cron job", "--why", "too late", "--ruled-out", env=CODEX)
    repo.write("days.txt", "21\n")
    repo.run("done", "It lends", env=CODEX)

    [origin] = repo.run("why", "days.txt:1", "--json").json["origins"]
    [reason] = origin["reasons"]
    assert (reason["feature"], reason["agent"], reason["condition"]) == ("F01", "codex", "works")
    assert [choice["choice"] for choice in reason["decisions"]] == ["21 days"]
    assert [choice["why"] for choice in reason["dead_ends"]] == ["too late"]
    assert reason["passed"]["check"]["command"] == CHECK
    assert (reason["passed"]["proof"]["outcome"], reason["is_stale"]) == ("proved", False)

    repo.write("app.txt", "changed\n")
    assert "Now: works, but the code has changed" in repo.run("why", "days.txt").out
    repo.run("fail", "F01", "--why", "500 on Sundays")
    assert "Now: broken (500 on Sundays)" in repo.run("why", "days.txt").out


def test_renames_and_moves_are_followed_but_copies_are_not(branch):
    branch.git("mv", "loans.py", 'prêt "1".py')
    branch.commit_all("Rename")
    branch.write('prêt "1".py', BORROW + BORROW)
    branch.write("lib/renewals.py", RENEW)
    branch.commit_all("Split")

    assert features(branch, 'prêt "1".py') == [["F01"], []]
    assert features(Repo(branch.path / "lib"), "renewals.py:2") == [["F02"]]


def test_a_squash_is_told_apart_by_blobs_or_else_all_are_named(branch, tmp_path):
    build(branch, "F03", BORROW + RENEW + "fee = 2\n", "lending.py")
    branch.git("switch", "-q", "main")
    branch.git("merge", "-q", "--squash", "work")
    branch.commit_all("Everything")

    assert features(branch, "lending.py") == [["F01"], ["F02"], ["F03"]]
    clone = branch.clone(tmp_path / "clone", "--single-branch")
    assert features(clone, "lending.py:1") == [["F01", "F02", "F03"]]
    assert "one of these" in clone.run("why", "lending.py:1").out


def test_a_rebase_is_followed_and_a_persons_commit_is_nobodys(branch, tmp_path):
    branch.git("switch", "-q", "main")
    branch.write("app.txt", "start\nby hand\n")
    branch.commit_all("By hand")
    branch.git("rebase", "-q", "main", "work")
    clone = branch.clone(tmp_path / "clone", "--single-branch")

    assert features(clone, "loans.py") == [["F01"], ["F02"]]
    assert bases(clone, "app.txt") == ["unknown", "unknown"]
    assert "The journal does not know" in clone.run("why", "app.txt:2").out


def test_two_passes_of_one_session_share_a_commit(repo):
    project = repo.project()
    for feature, text in (("F01", BORROW), ("F02", BORROW + RENEW)):
        repo.write("loans.py", text)
        repo.write(f"{feature}.py", feature)
        project.pass_feature(feature, "seen", manual=True)
    repo.commit_all("Both")

    assert (features(repo, "F01.py"), features(repo, "F02.py")) == ([["F01"]], [["F02"]])
    # No commit ever held this file as F01 left it.
    assert features(repo, "loans.py") == [["F01", "F02"]]


def test_a_session_with_no_pass_is_known_by_its_commits(repo):
    repo.run("start", "F03")
    repo.write("fees.py", "fee = 2\n")
    repo.run("commit", "-m", "Begin", "fees.py")

    assert features(repo, "fees.py:1") == [["F03"]]
    assert "It has no pass" in repo.run("why", "fees.py:1").out


def test_an_uncommitted_line_is_said_to_be_so(branch):
    branch.write("loans.py", "import os\n" + BORROW + RENEW)
    branch.write("new.py", "one\ntwo")

    assert features(branch, "loans.py") == [[], ["F01"], ["F02"]]
    assert bases(branch, "loans.py:1") == ["uncommitted"]
    assert "Not committed yet" in branch.run("why", "new.py:2").out


def test_with_no_journal_the_plans_history_answers_and_nothing_is_written(plain_repo):
    repo = plain_repo
    repo.write("loans.py", BORROW)
    repo.commit_all("Lend")
    tick(repo, "F01")
    repo.commit_all("Tick")
    repo.git("switch", "-qc", "side")
    repo.write("loans.py", BORROW + RENEW)
    repo.commit_all("Renew")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "side")
    tick(repo, "F01", "F02")
    repo.commit_all("Tick")

    assert features(repo, "loans.py") == [["F01"], ["F02"]]
    assert bases(repo, "app.txt") == ["unknown"]
    assert "There is no journal" in repo.run("why", "loans.py:1").out
    assert repo.git("status", "--porcelain", "--ignored") == ""

    repo.run("init")
    assert features(repo, "loans.py") == [["F01"], ["F02"]]


def test_a_commit_long_before_a_tick_must_speak_of_its_task(plain_repo):
    for number, subject in enumerate(["Seed the data", "Begin borrowing", "One", "Two", "Three"]):
        plain_repo.write(f"{number}.py", subject)
        plain_repo.commit_all(subject)
    tick(plain_repo, "F01")
    plain_repo.commit_all("Tick")

    assert [features(plain_repo, f"{n}.py") for n in range(3)] == [[[]], [["F01"]], [["F01"]]]


def test_with_no_plan_the_commit_is_still_named(tmp_path):
    repo = Repo(tmp_path)
    repo.git("init", "-q")
    repo.write("a:1", "one\ntwo\n")
    assert bases(repo, "a:1") == ["uncommitted"]
    repo.commit_all("Only this")

    assert [origin.lines for origin in repo.project().why("a:1").origins] == [[(1, 2)]]
    assert "a:1:2 came with" in repo.run("why", "a:1:2").out


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ("gone.py:3", "There is no file 'gone.py'"),
        ("app.txt:x", "There is no file 'app.txt:x'"),
        ("app.txt:2", "has 1 line, so there is no line 2"),
        ("app.txt:0", "no line 0"),
        (".", "is a folder"),
        (__file__, "is no part of"),
    ],
)
def test_a_bad_place_gets_a_clear_error(plain_repo, place, said):
    assert said in plain_repo.run("why", place, code=2).err


def test_what_git_holds_is_masked(repo):
    repo.configure(mask=["LIB-[0-9]{6}"])
    repo.write("key.py", "one\n")
    repo.commit_all("Use LIB-123456")

    said = repo.run("why", "key.py", "--json").out
    assert "Use " in said
    assert "123456" not in said
