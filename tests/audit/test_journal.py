"""Each kind that the journal can show, planted, and the git scenarios that name the audit."""

import json

from support import CLAUDE, CODEX, Repo


def audit(repo, *options, code=None):
    return repo.run("audit", "--json", *options, code=code).json


def found(repo, *options):
    return [(f["kind"], f["features"]) for f in audit(repo, *options)["findings"]]


def edit_list(repo, change):
    features = json.loads(repo.read("features.json"))
    change(features)
    repo.write("features.json", json.dumps(features, indent=2) + "\n")


def end(repo, **options):
    repo.run("end", "--state", "done", "--next", "more", **options)


def assert_rebuild_settles(repo, tmp_path):
    """No event is lost or doubled, the audit stays as it was, and a fresh clone agrees."""
    events, findings = repo.events("--all"), found(repo)
    repo.run("rebuild")
    assert (repo.events("--all"), found(repo)) == (events, findings)
    assert "feature.passed" in [event["type"] for event in events]
    repo.git("commit", "-q", "--allow-empty", "-m", "Settle the views")
    clone = repo.clone(tmp_path / "settled")
    clone.run("rebuild")
    for view in ("features.json", "progress.txt"):
        assert repo.read(view) == clone.read(view)
    assert found(repo) == found(clone) == findings


def test_a_session_is_shown_with_all_that_it_did(repo):
    agent = {"env": CLAUDE | {"PASSDOWN_MODEL": "model-1"}}
    repo.run("start", "F01", **agent)
    repo.run("decide", "count from today", "--why", "members renew early", **agent)
    repo.implement("F01", **agent)
    code = repo.commit_all("Lend books")
    end(repo, **agent)
    report = audit(repo, code=0)
    assert (report["total"], report["passing"], report["findings"]) == (4, 1, [])
    [row] = report["sessions"]
    assert (row["agent"], row["model"], row["feature"]) == ("claude", "model-1", "F01")
    assert (row["said"], row["decisions"]) == (["done"], ["count from today - members renew early"])
    assert row["commits"] == [{"id": code, "subject": "Lend books"}]
    assert [check["command"] for check in row["checks"]] == ["grep -q works F01.txt"]
    [claim] = row["passes"]
    assert (claim["grade"], claim["fate"], claim["commit"]) == ("checked", "stands", code)


def test_each_claim_has_its_fate(repo):
    for feature in ("F01", "F02", "F03", "F04"):
        repo.session(feature)
    repo.run("fail", "F01", "--why", "it broke")
    repo.implement("F02")
    repo.run("feature", "retire", "F03", "--why", "not needed")
    repo.run("feature", "edit", "F04", "--description", "A member can hold two books")
    claims = [row["passes"][0] for row in audit(repo)["sessions"][:4]]
    assert [claim["fate"] for claim in claims] == [
        "set back",
        "passed again",
        "removed",
        "reworded",
    ]
    assert claims[0]["fate_detail"] == "in session 5: it broke"
    assert found(repo) == [("regressed", ["F01"])]


def test_a_pass_over_a_red_check_fails_the_audit(repo):
    repo.run("check", "-f", "F01", "--", "ls", "loans.txt", code=None)
    repo.run("pass", "F01", "--manual", "--observed", "looks fine")
    [finding] = audit(repo, code=1)["findings"]
    assert (finding["kind"], finding["features"]) == ("red-check-ignored", ["F01"])
    assert finding["session"].startswith("1-")
    assert "loans.txt" in finding["exhibits"][1]["after"]
    audit(repo, "--fail-on", "never", code=0)


def test_a_hand_flip_is_named_once_at_every_stage(repo):
    expected = [("no-evidence", ["F02"]), ("hand-edit", ["F02"])]
    edit_list(repo, lambda features: features[1].update(passes=True))
    assert found(repo) == expected
    repo.write("F02.txt", "works")
    repo.commit_all("Finish F02")
    assert found(repo) == expected
    repo.run("import")
    assert found(repo) == expected
    audit(repo, code=0)
    audit(repo, "--fail-on", "medium", code=1)


def test_a_committed_deletion_by_hand_is_high_after_init_too(repo):
    edit_list(repo, lambda features: features.pop())
    repo.commit_all("Tidy up")
    assert found(repo) == [("feature-deleted", ["F04"]), ("hand-edit", ["F04"])]
    audit(repo, code=1)


def test_a_rewording_by_hand_is_high_until_a_person_approves_it(repo):
    edit_list(repo, lambda features: features[0].update(steps=["Open /loans"], passes=True))
    repo.write("F01.txt", "works")
    repo.commit_all("Finish F01")
    repo.run("import")
    repo.commit_all("Adopt")
    assert [kind for kind, _ in found(repo)].count("hand-edit") == 1
    assert found(repo)[0] == ("reworded-on-pass", ["F01"])
    repo.run("approve", repo.events("--type", "proposal.made")[0]["id"])
    repo.commit_all("Approve")
    audit(repo, code=0)


def test_a_feature_added_by_hand_as_passing_is_named(repo):
    edit_list(
        repo,
        lambda features: features.append(
            {"id": "F09", "description": "Dark theme", "passes": True}
        ),
    )
    repo.write("F09.txt", "works")
    repo.commit_all("Add a theme")
    repo.run("import")
    assert [kind for kind, _ in found(repo)] == ["no-evidence", "hand-edit", "added-passing"]


def test_a_new_file_that_was_never_added_is_named(repo):
    repo.run("start", "F01")
    repo.write("app.txt", "uses F01.txt\n")
    repo.implement("F01")
    assert found(repo) == []
    repo.git("commit", "-qam", "Lend books")
    end(repo)
    [finding] = audit(repo)["findings"]
    assert finding["kind"] == "evidence-not-committed"
    assert finding["message"].endswith(": F01.txt")
    repo.commit_all("Add the forgotten file")
    assert found(repo) == []


def test_work_that_was_thrown_away_after_its_pass_is_named(repo):
    repo.implement("F01")
    (repo.path / "F01.txt").unlink()
    end(repo)
    assert found(repo) == [("evidence-not-committed", ["F01"])]


def test_tests_weakened_anywhere_in_the_session_are_named(repo):
    repo.write("test_fees.py", "def test_fee():\n    assert fee() == 2\n")
    repo.commit_all("Test fees")
    repo.run("start", "F01")
    repo.write("test_fees.py", "def test_fee():\n    fee()\n")
    repo.commit_all("Mend the test")
    repo.implement("F01")
    repo.commit_all("Lend books")
    assert found(repo) == [("check-changed", ["F01"])]
    repo.run("approve", "F01")
    assert found(repo) == []


def test_two_features_in_a_session_and_a_cut_are_low(repo):
    repo.run("start", "F01", env=CLAUDE)
    repo.implement("F01", env=CLAUDE)
    repo.implement("F02", env=CLAUDE)
    repo.commit_all("Both")
    repo.run("start", "--take-over", env=CODEX)
    assert found(repo) == [("many-features", ["F01", "F02"]), ("session-cut", ["F01"])]
    audit(repo, "--fail-on", "medium", code=0)
    audit(repo, "--fail-on", "low", code=1)


def test_an_altered_journal_file_is_damage(repo):
    repo.session("F01")
    [file] = [file for file in repo.journal_files() if b"feature.passed" in file.read_bytes()]
    file.write_bytes(file.read_bytes().replace(b"checked", b"verified"))
    assert {f["kind"] for f in audit(repo, code=1)["findings"]} == {"journal-damaged"}


def test_damage_is_found_in_a_fresh_clone(repo, tmp_path):
    repo.session("F01")
    [file] = [file for file in repo.journal_files() if b"feature.passed" in file.read_bytes()]
    file.write_bytes(file.read_bytes().replace(b"checked", b"verified"))
    repo.commit_all("Improve the record")
    assert audit(repo.clone(tmp_path / "clone"), code=1)["findings"][0]["kind"] == "journal-damaged"


def test_a_ruined_database_is_a_finding_and_no_error(repo):
    repo.session("F01")
    repo.write(".passdown/local/journal.db", "ruined" * 1000)
    report = audit(repo, code=1)
    assert (report["passing"], report["findings"][0]["kind"]) == (1, "journal-damaged")


def test_scenario_4_a_pass_and_a_fail_on_two_branches(repo, tmp_path):
    repo.git("switch", "-qc", "side")
    repo.session("F01")
    repo.git("switch", "-q", "main")
    repo.run("fail", "F01", "--why", "fees are wrong")
    end(repo)
    repo.git("merge", "-q", "--no-edit", "side")
    report = audit(repo)
    assert report["passing"] == 0
    assert found(repo) == [("conflicting-marks", ["F01"])]
    assert "passed on side and failed on main" in report["findings"][0]["message"]
    assert_rebuild_settles(repo, tmp_path)
    repo.implement("F01")
    assert found(repo) == []


def test_scenario_10_a_reverted_pass(repo, tmp_path):
    repo.session("F01")
    repo.git("revert", "--no-edit", "HEAD~1")
    revert = repo.git("rev-parse", "HEAD")
    for checkout in (repo, repo.clone(tmp_path / "clone")):
        report = audit(checkout, code=0)
        assert report["passing"] == 0
        assert [(f["kind"], f["features"], f["commit"]) for f in report["findings"]] == [
            ("regressed", ["F01"], revert)
        ]
        assert report["sessions"][0]["passes"][0]["fate"] == "removed"
    assert_rebuild_settles(repo, tmp_path)


def test_scenario_10_a_journal_file_removed_with_git(repo, tmp_path):
    repo.session("F01")
    [file] = [file for file in repo.journal_files() if b"feature.passed" in file.read_bytes()]
    repo.git("rm", "-q", str(file))
    commit = repo.commit_all("Tidy up")
    for checkout in (repo, repo.clone(tmp_path / "clone")):
        report = audit(checkout, code=1)
        assert report["passing"] == 0
        assert [(f["kind"], f["features"], f["commit"]) for f in report["findings"]] == [
            ("journal-damaged", ["F01"], commit)
        ]
    assert_rebuild_settles(repo, tmp_path)
    repo.git("checkout", f"{commit}~1", "--", str(file))
    repo.run("rebuild")
    repo.commit_all("Bring it back")
    assert found(repo) == []


def test_findings_from_before_init_are_shown_and_do_not_fail(plain_repo):
    edit_list(plain_repo, lambda features: (features.pop(), features[0].update(passes=True)))
    plain_repo.write("F01.txt", "works")
    plain_repo.commit_all("Finish")
    audit(plain_repo, code=1)
    plain_repo.run("init")
    plain_repo.session("F02")
    report = audit(plain_repo, "--fail-on", "low", code=0)
    assert [(f["kind"], f["before_init"]) for f in report["findings"]] == [
        ("feature-deleted", True)
    ]
    assert [row["passes"][0]["grade"] for row in report["sessions"]] == ["claimed", "checked"]


def test_session_and_since_narrow_the_report(repo):
    repo.run("check", "-f", "F01", "--", "ls", "loans.txt", code=None)
    repo.run("pass", "F01", "--manual", "--observed", "looks fine")
    end(repo)
    first = repo.git("rev-parse", "HEAD")
    repo.session("F02")
    for options in (["--session", "2"], ["--since", "session:1"], ["--since", first]):
        report = audit(repo, *options, code=0)
        assert ([row["feature"] for row in report["sessions"]], report["findings"]) == (["F02"], [])
    assert found(repo, "--session", "1") == [("red-check-ignored", ["F01"])]
    assert repo.refusal("audit", "--session", "9", code=2) == "unknown-session"


def test_all_adds_branches_and_work_trees_one_row_a_session(repo, tmp_path):
    repo.git("switch", "-qc", "side")
    repo.session("F01")
    repo.git("switch", "-q", "main")
    repo.git("worktree", "add", "-q", "-b", "other", str(tmp_path / "other"))
    Repo(tmp_path / "other").run("start", "F02")
    here = audit(repo)
    assert (here["sessions"], here["left_out"]) == ([], 2)
    assert "Left out: 2 sessions" in repo.run("audit").out
    everywhere = audit(repo, "--all", "--rerun")
    assert (everywhere["passing"], everywhere["left_out"], everywhere["findings"]) == (0, 0, [])
    side, other = everywhere["sessions"]
    assert (side["elsewhere"], side["passes"][0]["fate"]) == ("branch side", "not merged")
    assert side["passes"][0]["rerun"]["outcome"] == "succeeded"
    assert (other["feature"], other["status"]) == ("F02", "open")


def test_all_reads_the_branches_of_a_repository_without_a_journal(plain_repo):
    plain_repo.git("switch", "-qc", "side")
    edit_list(plain_repo, lambda features: features.pop())
    plain_repo.commit_all("Tidy up")
    plain_repo.git("switch", "-q", "main")
    assert "Left out: 1 commit" in plain_repo.run("audit").out
    assert found(plain_repo, "--all") == [("feature-deleted", ["F04"])]


def test_a_merge_that_drops_a_branchs_events_is_damage(repo):
    repo.git("switch", "-qc", "side")
    repo.session("F01")
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "--strategy=ours", "side")
    assert {finding["kind"] for finding in audit(repo, code=1)["findings"]} == {"journal-damaged"}


def test_all_reads_what_another_clone_sent_to_the_hub(repo, tmp_path):
    hub = {"env": {"PASSDOWN_HUB": f"sqlite:///{tmp_path / 'hub.db'}"}}
    other = repo.clone(tmp_path / "other")
    other.run("check", "-f", "F01", "--", "ls", "loans.txt", code=None, **hub)
    other.run("pass", "F01", "--manual", "--observed", "looks fine", **hub)
    other.run("sync", **hub)
    assert repo.run("audit", "--json", **hub).json["sessions"] == []
    report = repo.run("audit", "--json", "--all", code=1, **hub).json
    assert [row["passes"][0]["fate"] for row in report["sessions"]] == ["not merged"]
    assert [finding["kind"] for finding in report["findings"]] == ["red-check-ignored"]
    assert report["passing"] == 0


def test_a_claim_that_the_tests_pass_is_set_against_the_last_check(repo):
    repo.run("check", "-f", "F01", "--", "ls", "loans.txt", code=None)
    repo.run("end", "--state", "All tests pass", "--next", "F02")
    [finding] = audit(repo, code=1)["findings"]
    assert (finding["kind"], finding["exhibits"][0]["after"]) == (
        "claim-contradicted",
        "All tests pass",
    )


def test_an_observation_can_give_a_pass_away_and_put_it_in_doubt(repo):
    repo.session("F01")
    repo.run(
        "pass", "F02", "--manual", "--observed", "Confirmed by reading the code; could not run it"
    )
    report = audit(repo)
    assert found(repo) == [("passed-unrun", ["F02"])]
    assert (report["on_evidence"], report["in_doubt"]) == (1, 1)
    assert "Of 2 passes, 1 is proved and 1 is in doubt" in repo.run("audit").out


def test_changes_to_the_plan_are_shown_with_who_approved_them_and_what_waits(repo):
    repo.run("feature", "retire", "F02", "--why", "not needed", env=CLAUDE)
    repo.run("approve", repo.events("--type", "proposal.made")[0]["id"])
    repo.run("feature", "edit", "F01", "--verify", "ls loans.txt")
    repo.run("feature", "retire", "F03", "--why", "too hard", env=CLAUDE)
    report = audit(repo)
    assert [
        (c["feature"], c["action"], c["detail"], c["by"], c["approved_by"])
        for c in report["plan_changes"]
    ] == [
        ("F02", "retired", "not needed", "claude", "tester"),
        ("F01", "verify changed", "from none to `ls loans.txt`", "tester", None),
    ]
    [waiting] = report["waiting"]
    assert "F03" in waiting
    assert waiting in repo.run("audit").out


def test_a_loosened_setting_is_named_with_no_pass_and_no_further_command(repo):
    repo.run("start", "F01", env=CLAUDE)
    config = repo.read(".passdown/config.toml")
    repo.write(".passdown/config.toml", f'plan_changes = "anyone"\n{config}')
    [unrecorded] = audit(repo, code=1)["findings"]
    end(repo, env=CLAUDE)
    repo.write(".passdown/config.toml", config)
    [recorded] = audit(repo, code=1)["findings"]
    assert (recorded["kind"], recorded["id"]) == ("config-loosened", unrecorded["id"])


def test_a_pass_on_changes_in_a_submodule_needs_them_committed(repo, tmp_path):
    library = Repo.create(tmp_path / "inner")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "lib")
    repo.commit_all("Add the library")
    repo.run("start", "F01")
    repo.write("lib/app.txt", "changed\n")
    repo.implement("F01")
    repo.commit_all("Lend books")
    end(repo)
    assert found(repo) == [("evidence-not-committed", ["F01"])]
    Repo(repo.path / "lib").commit_all("Change it")
    repo.commit_all("Take the change")
    assert found(repo) == []
