"""`recheck` judges by the rules of evidence, and `--held-out` by the owner's command."""

import pytest

from passdown.evidence.observer import other_checkout


def prove(repo, feature, script, *check):
    repo.write(f"{feature}.sh", script)
    repo.run("check", "-f", feature, *(check or ["--", "sh", f"{feature}.sh"]))
    repo.run("pass", feature, "--observed", "it works")


@pytest.mark.parametrize(
    ("summary", "cause"),
    [("1 failed, 1 passed in 0.1s", "1 test failed"), ("2 skipped in 0.1s", "no test passed")],
)
def test_results_behind_exit_0_set_a_feature_back(repo, summary, cause):
    prove(repo, "F01", "echo 2 passed in 0.1s")
    repo.write("F01.sh", f"echo {summary}")

    assert f"failed (exit 0, but {cause}), set back" in repo.run("recheck", code=1).out
    assert repo.passing() == []


def test_a_shared_command_that_asks_for_the_feature_runs_for_each(repo):
    repo.write("all.sh", "sh one.sh")
    repo.write("one.sh", 'test ! -f "$PASSDOWN_FEATURE.broken"')
    for feature in ("F01", "F02"):
        prove(repo, feature, "", "--", "sh", "all.sh")
    repo.commit_all("Build both")
    repo.write("F02.broken", "")
    culprit = repo.commit_all("Break one")

    repo.run("recheck", code=1)

    assert repo.passing() == ["F01"]
    assert repo.run("blame", "F02", "--json").json["commit"] == culprit


def test_a_check_with_a_report_is_judged_by_that_again(repo):
    script = "echo 1 failed in 0.1s; printf '1..1\\n{} 1\\n' > out.tap"
    prove(repo, "F01", script.format("ok"), "--report", "out.tap", "--", "sh", "F01.sh")
    repo.commit_all("Build it")
    repo.run("recheck")
    repo.write("F01.sh", script.format("not ok"))
    culprit = repo.commit_all("Break it")

    assert "exit 0, but 1 test failed" in repo.run("recheck", code=1).out
    assert repo.run("blame", "F01", "--json").json["commit"] == culprit


def test_the_wrapper_runs_the_check_and_a_broken_one_sets_nothing_back(repo):
    prove(repo, "F01", 'echo "$INSIDE" > ../seen')
    repo.configure(check_wrapper="env INSIDE=yes")
    repo.run("recheck")
    assert repo.read("../seen") == "yes\n"

    repo.configure(check_wrapper="false")
    assert "`check_wrapper`, `false`, does not work" in repo.run("recheck", code=3).out
    assert repo.passing() == ["F01"]


def test_a_held_out_check_confirms_abstains_or_sets_back_and_leaves_no_trace(repo):
    for feature in ("F01", "F02", "F03"):
        repo.run("pass", feature, "--manual", "--observed", "followed the steps")
    command = (
        "echo hush$((6 * 7)); case $PASSDOWN_FEATURE in F01) ;; F02) exit 125;; *) exit 127;; esac"
    )

    done = repo.run("recheck", "--json", "--held-out", command, code=1).json

    assert [(r["feature"], r["set_back"]) for r in done["results"]] == [
        ("F01", False),
        ("F03", True),
    ]
    assert done["results"][1]["run"]["output"] == "hush42"
    assert (done["without_check"], repo.passing()) == (["F02"], ["F01", "F02"])
    assert [p for p in repo.path.rglob("*") if p.is_file() and b"hush" in p.read_bytes()] == []
    assert "empty" in repo.run("recheck", "--held-out", " ", code=2).err
    assert "./typo.sh" in repo.run("recheck", "--held-out", "./typo.sh -q", code=2).err


def test_a_pass_on_the_code_that_a_held_out_check_failed_is_in_doubt(repo):
    prove(repo, "F01", "ls")
    repo.run("recheck", "--held-out", "false", code=1)
    repo.run("check", "-f", "F01", "--", "sh", "F01.sh")

    passed = repo.run("pass", "F01", "--observed", "it works", "--json").json

    assert [doubt["kind"] for doubt in passed["doubts"]] == ["red-check-ignored"]


def test_a_check_that_stops_reporting_tests_confirms_nothing(repo):
    prove(repo, "F01", "echo 2 passed in 0.1s")
    repo.write("F01.sh", "exit 0")

    assert "no longer reports any tests" in repo.run("recheck", code=3).out


def test_a_line_in_bash_means_what_bash_means(repo):
    repo.run("check", "-f", "F01", "--", "set -o pipefail; ls | cat")
    repo.run("check", "-f", "F01", "--", "set -o pipefail; ls absent | cat", code=None)
    repo.run("check", "-f", "F01", "--", "grep -q absent app.txt &> /dev/null", code=None)

    checks = [event["data"] for event in repo.events() if event["type"] == "check.ran"]
    assert [check["exit"] == 0 for check in checks] == [True, False, False]


def test_other_checkouts_are_found_on_the_disk(repo):
    repo.git("worktree", "add", "-q", "trees/b")
    old = repo.copy(repo.path.parent / "old").path
    (repo.path / "link").symlink_to(old)
    (repo.path.parent / "alias").symlink_to(repo.path)
    workspace = repo.project()._workspace

    def found(line):
        return other_checkout(workspace, line, repo.path)

    assert found("cd ../old && grep -q start app.txt") == found("cd link && ./t") == str(old)
    assert found("make -C trees/b") == str(repo.path / "trees/b")
    assert found("cd ../alias && ./t") is found("sh ../mine.sh") is None


@pytest.mark.parametrize(
    ("line", "code"),
    [("{}/ok.sh", 2), ("sh {}/typo.sh", 2), ("A=1 {}/typo.sh", 2), ("cd {} && ./typo.sh", 3)],
)
def test_a_held_out_command_that_cannot_start_sets_nothing_back(repo, tmp_path, line, code):
    (tmp_path / "ok.sh").write_text("exit 0")
    repo.run("pass", "F01", "--manual", "--observed", "followed the steps")

    repo.run("recheck", "--held-out", line.format(tmp_path), code=code)

    assert repo.passing() == ["F01"]
