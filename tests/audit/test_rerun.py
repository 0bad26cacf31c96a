import os
import shutil
import tempfile
import time

import pytest

from passdown.api import Project
from passdown.store.local.presence import is_running


def finish(repo, command, feature="F01", files=None):
    repo.run("start", feature)
    for name, content in (files or {f"{feature}.txt": "works\n"}).items():
        repo.write(name, content)
    repo.run("check", "--", command)
    repo.run("pass", feature, "--observed", "works")
    repo.commit_all("Make it work")
    repo.run("end", "--state", "done", "--next", "more")


def rerun(repo, *options, code=0):
    report = repo.run("audit", "--json", "--rerun", *options, code=code).json
    return report["findings"], report["sessions"][0]["passes"][0]["rerun"]


def ignore(repo, pattern):
    repo.write(".git/info/exclude", f"{pattern}\n")


def test_a_check_that_needs_an_ignored_file_which_is_gone_is_not_reproduced(repo):
    ignore(repo, "local.cfg")
    finish(repo, "cat F01.txt local.cfg", files={"F01.txt": "works", "local.cfg": "on"})
    (repo.path / "local.cfg").unlink()
    [finding], run = rerun(repo, code=1)
    assert (finding["kind"], finding["features"]) == ("not-reproduced", ["F01"])
    assert finding["commit"] == run["commit"] == repo.git("rev-parse", "HEAD~1")
    assert "local.cfg" in finding["exhibits"][0]["after"]


def test_a_check_that_succeeded_before_the_work_is_named(repo):
    finish(repo, "grep -q start app.txt")
    [finding], _ = rerun(repo)
    assert (finding["kind"], finding["severity"]) == ("passed-before", "low")


def test_proving_a_pass_again_is_not_passed_before(repo):
    repo.session("F01")
    repo.implement("F01")
    assert rerun(repo)[0] == []


def test_later_breakage_is_not_held_against_the_pass(repo):
    repo.session("F01")
    repo.write("F01.txt", "broken")
    repo.commit_all("Break it")
    assert rerun(repo)[0] == []


def test_commands_are_listed_first_and_run_only_on_request(repo, tmp_path):
    trace = tmp_path / "trace"
    finish(repo, f"touch {trace} && test -f F01.txt")
    trace.unlink()
    repo.run("audit", "--all", "--format", "html")
    assert not trace.exists()
    told = []
    Project.open(repo.path, tell=lambda text: told.append((text, trace.exists()))).audit(rerun=True)
    assert [(f"touch {trace}" in text, had_run) for text, had_run in told] == [(True, False)]
    assert trace.exists()


@pytest.mark.parametrize(
    ("command", "detail"),
    [
        ("tools/check", "not found"),
        ("test -d tools || sleep 60; test -f F01.txt", "timed out"),
        ("PYTHONPATH=tools python -c 'import shelving'", "shelving is not installed"),
        ("API_TOKEN=abc123def456 test -f F01.txt", "masked"),
    ],
)
def test_could_not_run_is_not_failed(repo, command, detail):
    ignore(repo, "tools")
    repo.write("tools/check", "#!/bin/sh\n").chmod(0o755)
    repo.write("tools/shelving.py", "")
    finish(repo, command)
    shutil.rmtree(repo.path / "tools")
    findings, run = rerun(repo, "--timeout", "0.5" if detail == "timed out" else "60")
    assert (findings, run["outcome"]) == ([], "could not run")
    assert detail in run["detail"]


def test_the_set_up_command_prepares_each_tree(repo):
    ignore(repo, "local.cfg")
    finish(repo, "cat F01.txt local.cfg", files={"F01.txt": "works", "local.cfg": "on"})
    (repo.path / "local.cfg").unlink()
    repo.configure(rerun_setup="touch local.cfg")
    assert rerun(repo)[1]["outcome"] == "succeeded"
    repo.configure(rerun_setup="exit 4")
    assert rerun(repo)[1]["detail"] == "the set-up failed: exit 4"


def test_nothing_is_left_behind_and_the_users_tree_is_not_touched(repo, tmp_path, monkeypatch):
    ignore(repo, "made")
    finish(repo, f"cd {repo.path} && touch made && test -f F01.txt")
    (repo.path / "made").unlink()
    repo.configure(rerun_setup=f"sleep 60 >/dev/null 2>&1 & echo $! >> {tmp_path}/servers")
    repo.write(".git/hooks/post-checkout", f"#!/bin/sh\ntouch {repo.path}/made\n").chmod(0o755)
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    assert rerun(repo)[0] == []
    assert not (repo.path / "made").exists()
    assert os.listdir(tmp_path / "temp") == []
    assert len(repo.git("worktree", "list").splitlines()) == 1
    for server in map(int, (tmp_path / "servers").read_text().split()):
        assert any(not is_running(server) or time.sleep(0.1) for _ in range(100))


def test_recheck_sets_back_what_broke(repo):
    repo.session("F01")
    repo.session("F02")
    repo.run("pass", "F03", "--manual", "--observed", "followed the steps")
    assert "No check to rerun: F03" in repo.run("recheck").out
    repo.write("F02.txt", "broken")
    repo.run("recheck", "F01")
    assert "F02: failed (exit 1), set back" in repo.run("recheck", code=1).out
    assert repo.passing() == ["F01", "F03"]
    assert repo.run("audit", "--json").json["sessions"][1]["passes"][0]["fate"] == "set back"


def test_recheck_sets_nothing_back_when_it_could_not_run_or_may_not(repo):
    ignore(repo, "check")
    script = repo.write("check", "#!/bin/sh\n")
    script.chmod(0o755)
    finish(repo, "./check")
    repo.configure(allow_set_back=False)
    script.write_text("#!/bin/sh\nexit 1\n")
    assert "allow_set_back" in repo.run("recheck", code=1).err
    repo.configure(allow_set_back=True)
    script.unlink()
    assert "could not run" in repo.run("recheck", code=3).out
    assert repo.passing() == ["F01"]
    assert repo.refusal("recheck", "F99", code=2) == "unknown-feature"


def test_from_a_git_hook_a_check_still_sees_the_temporary_tree(repo):
    finish(repo, "test -f F01.txt && git tag --force checked")
    repo.git("tag", "--delete", "checked")
    hook = {"GIT_DIR": f"{repo.path}/.git", "GIT_INDEX_FILE": f"{repo.path}/.git/index"}
    assert "1 succeeded" in repo.run("audit", "--rerun", env=hook).out
    assert (repo.git("tag"), repo.git("status", "--porcelain")) == ("", "")
    assert repo.git("branch", "--show-current") == "main"
