import hashlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from support import Repo

GREEN = ("--", "grep", "-q", "start", "app.txt")
RED = ("--", "grep", "-q", "absent", "app.txt")


def refusal(repo, *options):
    return repo.run("pass", "F01", "--observed", "seen", "--json", *options, code=1).json


def grade(repo, *options):
    return repo.run("pass", "F01", "--observed", "seen", "--json", *options).json["grade"]


def test_a_pass_needs_a_green_latest_check_of_that_feature(repo):
    repo.run("check", "-f", "F02", *GREEN)
    assert refusal(repo)["code"] == "no-check"
    repo.run("check", "-f", "F01", *GREEN)
    repo.run("check", "-f", "F01", *RED, code=1)
    assert refusal(repo)["code"] == "check-failed"
    repo.run("check", "-f", "F01", *GREEN)
    assert grade(repo) == "checked"


@pytest.mark.parametrize("change", ["edit", "add", "delete", "stage"])
def test_a_check_says_nothing_about_code_that_changed_since(repo, change):
    repo.run("check", "-f", "F01", *GREEN)
    if change == "delete":
        (repo.path / "app.txt").unlink()
    else:
        repo.write("new.txt" if change == "add" else "app.txt", "start again\n")
    if change == "stage":
        repo.git("add", "app.txt")
    assert refusal(repo)["code"] == "code-changed"


def test_a_commit_or_an_ignored_file_does_not_change_the_code(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.write("dos.txt", "a\r\nb\r\n")
    repo.write('odd "name"\n.txt', "x")
    repo.write(".gitignore", repo.read(".gitignore") + "*.log\n")
    (repo.path / "link").symlink_to("app.txt")
    objects = sorted((repo.path / ".git/objects").rglob("*"))
    repo.run("check", "-f", "F01", *GREEN)
    assert sorted((repo.path / ".git/objects").rglob("*")) == objects

    repo.commit_all("Work")
    repo.write("build.log", "x")
    assert grade(repo) == "checked"


def test_code_that_changes_while_it_is_checked_is_not_proven(repo):
    repo.run("check", "-f", "F01", "--", "sh", "-c", "grep start app.txt && date >> app.txt")
    refused = refusal(repo)
    assert refused["code"] == "changed-during-check"
    assert "app.txt" in refused["cause"]
    repo.configure(not_code=["app.txt"])
    repo.run("check", "-f", "F01", "--", "sh", "-c", "grep start app.txt && date >> app.txt")
    assert grade(repo) == "checked"


def test_a_check_may_leave_new_files_behind(repo):
    repo.run("check", "-f", "F01", "--", "cp", "app.txt", "report.txt")
    assert grade(repo) == "checked"


@pytest.mark.parametrize("command", [["true"], ["echo", "ok"], ["false || true"]])
def test_a_check_that_cannot_fail_proves_nothing(repo, command):
    repo.run("check", "-f", "F01", "--", *command)
    assert refusal(repo)["code"] == "proves-nothing"


def test_only_the_plans_own_command_verifies(repo):
    repo.run("feature", "edit", "F01", "--verify", "grep -q again app.txt && test -f app.txt")
    repo.write("app.txt", "start again\n")
    repo.run("check", "-f", "F01", *GREEN)
    assert refusal(repo)["code"] == "wrong-command"
    assert refusal(repo, "--manual")["code"] == "wrong-command"
    (repo.path / "sub").mkdir()
    Repo(repo.path / "sub").run("check", "-f", "F01")
    assert grade(repo) == "verified"


def test_a_manual_pass_is_attested_and_warns_of_a_red_check(repo):
    repo.run("check", "-f", "F01", *RED, code=1)
    result = repo.run("pass", "F01", "--manual", "--observed", "seen")
    assert "passes (attested)" in result.out
    assert "latest check of F01 failed" in result.err


def test_a_second_pass_in_one_session_warns(repo):
    assert repo.implement("F01").err == ""
    assert "second feature" in repo.implement("F02").err


def test_config_can_forbid_setting_back(repo):
    repo.implement("F01")
    repo.run("fail", "F01", "--why", "it broke")
    assert repo.passing() == []
    repo.implement("F01")
    repo.configure(allow_set_back=False)
    repo.run("fail", "F01", "--why", "it broke", code=1)
    repo.run("feature", "edit", "F01", "--description", "Something easier", code=1)
    assert repo.passing() == ["F01"]


def test_check_shows_the_output_returns_the_status_and_records_both(repo):
    script = "import os; os.write(1, b'x' * 5000 + b'\\xff end'); raise SystemExit(7)"
    result = repo.run("check", "--", sys.executable, "-c", script, code=7)
    data = repo.events("--type", "check")[0]["data"]

    assert result.out == "x" * 5000 + "\ufffd end"
    assert "not valid UTF-8" in result.err
    assert data["exit"] == 7
    assert data["output_tail"] == result.out[-2000:]
    assert data["output_sha256"] == hashlib.sha256(b"x" * 5000 + b"\xff end").hexdigest()


def test_a_time_out_ends_the_command_and_reads_unknown(repo):
    command = "echo $$ > pid; echo partial; exec sleep 60"
    repo.run("check", "-f", "F01", "--timeout", "1", "--", command, code=124)
    data = repo.events("--type", "check")[0]["data"]
    assert (data["exit"], data["output_tail"]) == (None, "partial\n")
    assert "timed out" in refusal(repo)["cause"]
    with pytest.raises(ProcessLookupError):
        os.kill(int(repo.read("pid")), 0)


def test_a_red_base_check_blocks_passes_until_it_is_green(repo):
    repo.configure(base_check="test -f healthy")
    assert "Repair it first" in repo.run("start").out
    repo.run("check", *GREEN)
    assert refusal(repo, "--manual")["code"] == "base-check-failing"

    repo.write("healthy", "")
    assert "green again" in repo.run("check", *GREEN).err
    assert grade(repo) == "checked"
    (repo.path / "healthy").unlink()
    assert "base check fails" in repo.run("end", "--state", "s", "--next", "n").out


def test_a_base_check_that_never_exits_is_unknown_and_blocks_nothing(repo):
    repo.configure(base_check="sleep 60", base_check_timeout=0.2)
    assert repo.run("start", "--json").json["status"]["base_check"] == "unknown"
    assert grade(repo, "--manual") == "attested"


def test_a_server_that_a_check_leaves_running_neither_hangs_it_nor_dies(repo, tmp_path):
    go, done = tmp_path / "go", tmp_path / "done"
    os.mkfifo(go)
    os.mkfifo(done)
    repo.configure(base_check=f"(cat {go}; echo request; echo alive > {done}) &")

    assert repo.spawn("start", "--json", timeout=60).json["status"]["base_check"] == "green"
    go.write_text("now")
    assert subprocess.check_output(["cat", done], timeout=30) == b"alive\n"


def test_a_pass_whose_code_is_gone_is_flagged(repo):
    repo.run("start")
    repo.write("app.txt", "start, improved\n")
    repo.run("check", *GREEN)
    grade(repo)
    assert repo.status()["warnings"] == []
    repo.git("checkout", "app.txt")
    assert "F01 passed on code that is not in this checkout" in repo.run("status").out


def test_evidence_works_without_git(repo):
    shutil.rmtree(repo.path / ".git")
    repo.run("start")
    repo.run("check", *GREEN)
    repo.write("app.txt", "start again")
    assert refusal(repo)["code"] == "code-changed"
    repo.run("check", *GREEN)
    assert grade(repo) == "checked"
    repo.run("end", "--state", "s", "--next", "n")
    assert repo.read("progress.txt").startswith("SESSION: 1 ")


def test_a_check_that_cannot_fail_does_not_clear_a_red_one(repo):
    repo.run("start")
    repo.run("check", *RED, code=1)
    repo.run("check", "--", "grep absent app.txt | tail -5")
    assert "(exit 1)" in repo.read("HANDOFF.md")
    grade(repo, "--manual")
    assert "red-check-ignored" in repo.run("audit", code=1).out


def test_a_masked_command_verifies_only_if_it_was_the_plans(plain_repo):
    repo, entry = plain_repo, {"id": "F01", "description": "d", "passes": False}
    repo.write("features.json", json.dumps([entry | {"verify": "API_TOKEN=one test -f new.txt"}]))
    repo.commit_all("Verify")
    repo.run("init")
    repo.write("new.txt", "")
    repo.run("check", "-f", "F01", "--", "API_TOKEN=two test -f new.txt")
    assert refusal(repo)["code"] == "wrong-command"
    repo.run("check", "-f", "F01")
    assert grade(repo) == "verified"
    assert repo.refusal("feature", "add", "x", "--verify", "API_TOKEN=a ls") == "secret-found"


def test_a_new_verify_command_has_verified_nothing(repo):
    assert "(verified)" in repo.verify("F01").out
    repo.run("feature", "edit", "F01", "--verify", "test -f other.txt")
    assert repo.status()["grades"] == {"verified": 0, "checked": 1, "attested": 0, "claimed": 0}


def test_a_time_out_does_not_lift_a_red_base_check(repo):
    repo.configure(base_check="test -f slow && sleep 60")
    repo.run("start")
    repo.write("slow", "")
    repo.run("check", "--base", "--timeout", "0.2", code=124)
    assert refusal(repo, "--manual")["code"] == "base-check-failing"


def test_a_deleted_scratch_file_is_no_alarm_but_a_new_file_left_behind_is(repo, tmp_path):
    repo.run("start")
    repo.write("app.txt", "start, improved\n")
    repo.implement("F01")
    repo.git("commit", "-qam", "All but the new file")
    assert "not in this checkout" in repo.clone(tmp_path / "clone").run("status").out

    (repo.path / "F01.txt").unlink()
    repo.run("end", "--state", "s", "--next", "n")
    assert repo.status()["warnings"] == []


def test_the_reason_for_a_set_back_reaches_the_next_session(repo):
    repo.session("F01")
    repo.run("reject", "F01", "--why", "it crashes on empty input")
    assert "F01 was set back: it crashes on empty input" in repo.read("HANDOFF.md")
    assert "set back: it crashes on empty input" in repo.run("start").out
