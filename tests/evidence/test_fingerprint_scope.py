"""Which changes make a check stale, and which do not."""

from support import Repo


def check(repo, line="grep -q start app.txt"):
    repo.run("check", "-f", "F01", "--", line)


def inner_project(repo):
    inner = Repo(repo.path / "web")
    inner.write("features.json", repo.read("features.json"))
    repo.commit_all("Add the web app")
    inner.run("init", "--here")
    return inner


def test_code_around_the_project_counts(repo):
    inner = inner_project(repo)
    check(inner, "grep -q start ../app.txt")
    repo.write("app.txt", "stop")
    assert "../app.txt" in inner.run("pass", "F01", "--observed", "ok", code=1).err


def test_the_views_of_other_projects_do_not_count(repo):
    inner = inner_project(repo)
    check(repo)
    check(inner, "grep -q start ../app.txt")
    inner.run("pass", "F02", "--manual", "--observed", "ok")
    repo.commit_all("Tick")
    repo.run("pass", "F01", "--observed", "ok")
    inner.run("pass", "F01", "--observed", "ok")


def test_a_work_tree_inside_the_project_does_not_count(repo):
    repo.git("worktree", "add", "-q", "trees/other")
    repo.run("start", "F01")
    check(repo)
    repo.write("trees/other/theirs.txt", "x")
    repo.run("pass", "F01", "--observed", "ok")


def test_a_new_source_file_must_not_change_during_the_check(repo):
    repo.write("app.py", "X = 1\n")
    check(repo, "echo X = 2 > app.py && grep -q start app.txt")
    assert repo.refusal("pass", "F01", "--observed", "ok") == "changed-during-check"


def test_a_check_may_write_its_output(repo):
    repo.write("run.log", "old")
    for _ in range(2):
        check(repo, "echo $$ >> run.log && echo $$ >> made.py && grep -q start app.txt")
    repo.run("pass", "F01", "--observed", "ok")


def test_a_neighbouring_projects_code_counts_and_its_views_do_not(repo):
    neighbour = Repo(repo.path / "fees")
    neighbour.write("tasks.json", repo.read("features.json"))
    neighbour.write("fee.txt", "5")
    neighbour.run("init", "--here", "--features", "tasks.json")
    inner = inner_project(repo)
    inner.write("fee.sh", "grep -q 5 ../fees/fee.txt")
    check(inner, "sh fee.sh")
    neighbour.run("pass", "F02", "--manual", "--observed", "ok")
    neighbour.run("note", "Fees are in cents")
    neighbour.write("fee.txt", "6")
    assert "../fees/fee.txt" in inner.run("pass", "F01", "--observed", "ok", code=1).err
    neighbour.write("fee.txt", "5")
    inner.run("pass", "F01", "--observed", "ok")
