import os
import re

import pytest

from support import CLAUDE, CODEX, Repo


def test_a_whole_session_changes_one_line_appends_one_entry_and_leaves_git_clean(repo):
    base = repo.git("rev-parse", "HEAD")
    started = repo.run("start", "--json").json
    repo.implement("F01")
    repo.run("decide", "count from today", "--why", "members renew early", "--revisit-if", "holds")
    commit = repo.run("commit", "-m", "Lend", "F01.txt", "--json").json["commit"]
    repo.run("end", "--state", "Borrowing works.", "--next", "F02")

    assert (started["feature"], started["session"][:2]) == ("F01", "1-")
    assert repo.git("diff", "--numstat", base, "--", "features.json") == "1\t1\tfeatures.json"
    heading, *fields = repo.read("progress.txt").splitlines()
    assert re.fullmatch(r"SESSION: 1 \| \d{4}-\d\d-\d\d \d\d:\d\d UTC \| F01", heading)
    assert fields == [
        "STATE: Borrowing works.",
        "EVIDENCE: checked: `grep -q works F01.txt` exit 0; F01 works",
        "DECIDED: count from today - members renew early - revisit if holds",
        f"COMMITS: {commit[:7]}",
        "BROKEN OR UNKNOWN: none",
        "NEXT: F02",
    ]
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("log", "-2", "--format=%s").splitlines() == ["log: session 1", "F01: Lend"]
    assert [repo.status()[key] for key in ("passing", "next", "session")] == [1, "F02", None]


def test_notes_checks_and_decisions_change_no_tracked_file(repo):
    repo.run("start")
    repo.run("note", "begun", "--next", "go on", "--role", "reviewing", "--phase", "2 — Loans")
    repo.run("decide", "count from today", "--why", "simple")
    repo.run("check", "--", "grep", "absent", "app.txt", code=1)

    assert repo.git("status", "--porcelain") == ""
    assert repo.read("HANDOFF.md").splitlines()[:8] == [
        "# Handoff",
        "",
        "- **Phase:** 2 — Loans",
        "- **Current card:** F01 A member can borrow a book",
        "- **Status:** reviewing",
        "- **Last step:** begun",
        "- **Next step:** go on",
        "- **Failing checks:** `grep absent app.txt` (exit 1)",
    ]


def test_a_record_without_a_session_opens_one_which_start_then_continues(repo):
    session = repo.run("note", "looked around", "--json").json["session"]
    assert repo.run("start", "--json").json["session"] == session


def test_a_session_that_began_with_no_plan_picks_up_its_first_feature(tmp_path):
    empty = Repo(tmp_path)
    empty.run("init")
    first = empty.run("start", "--json").json
    empty.run("feature", "add", "Say hello")
    again = empty.run("start", "--json").json
    assert (first["feature"], again["feature"], again["session"]) == (None, "F01", first["session"])


def test_commits_made_with_plain_git_are_recorded_and_other_peoples_are_not(repo, tmp_path):
    other = repo.clone(tmp_path / "other")
    other.write("theirs.txt", "x")
    other.commit_all("Theirs")
    repo.run("start")
    repo.git("pull", "-q", "--ff-only", str(other.path), "main")
    repo.write("ours.txt", "x")
    ours = repo.commit_all("Ours")
    repo.run("end", "--state", "s", "--next", "n")
    assert [event["data"]["commit"] for event in repo.events("--type", "commit")] == [ours]


def test_end_commits_only_its_own_files_and_owns_up_to_the_rest(repo):
    repo.run("start")
    repo.write("staged.txt", "x")
    repo.git("add", "staged.txt")
    repo.run("end", "--state", "half", "--next", "the rest")

    assert repo.git("status", "--porcelain") == "A  staged.txt"
    assert "BROKEN OR UNKNOWN: uncommitted: staged.txt" in repo.read("progress.txt")
    repo.run("start")


def test_commit_takes_deleted_files_and_paths_from_a_subfolder_and_nothing_else(repo):
    repo.write("src/new.txt", "x")
    repo.write("other.txt", "x")
    repo.git("rm", "-q", "app.txt")
    Repo(repo.path / "src").run("commit", "-m", "Move", "new.txt", "../app.txt")
    assert repo.git("status", "--porcelain") == "?? other.txt"


def test_commit_takes_a_deletion_that_is_not_staged(repo):
    repo.run("start")
    repo.project().publish()
    repo.commit_all("Nothing of passdown's is left to commit")
    (repo.path / "app.txt").unlink()
    repo.run("commit", "-m", "Remove", "app.txt")
    assert repo.git("status", "--porcelain") == ""


def test_start_refuses_changes_that_no_session_accounts_for(repo):
    repo.write("app.txt", "who did this?")
    assert "app.txt" in repo.run("start", code=1).err
    assert repo.status()["session"] is None

    repo.run("start", "--keep-changes")
    assert repo.events("--type", "started")[0]["data"]["kept_changes"] == ["app.txt"]


def test_start_picks_by_priority_and_skips_what_waits_or_is_blocked(repo):
    repo.run("feature", "edit", "F04", "--priority", "1", "--depends-on", "F01")
    repo.run("feature", "edit", "F03", "--priority", "2")
    assert repo.run("start", "--json").json["feature"] == "F03"

    blocker = repo.run("note", "no payment sandbox", "--blocker", "--json").json["id"]
    assert repo.status()["next"] == "F01"
    repo.run("note", "the sandbox came", "--resolves", blocker[:7])
    assert repo.status()["next"] == "F03"
    repo.implement("F01")
    assert repo.status()["next"] == "F04"


def test_parallel_sessions_get_different_features_and_keep_their_own_records(repo):
    first = repo.run("start", "--json", env=CLAUDE).json
    second = repo.run("start", "--parallel", "--json", env=CODEX).json

    assert (first["feature"], second["feature"]) == ("F01", "F02")
    assert repo.run("note", "a", "--json", env=CLAUDE).json["session"] == first["session"]
    assert repo.run("note", "b", "--json", "--session", "2").json["session"] == second["session"]
    assert repo.refusal("note", "whose?", code=2) == "several-sessions"


def test_start_again_in_the_same_conversation_only_repeats_the_briefing(repo):
    sessions = {repo.run("start", "--json", env=CLAUDE).json["session"] for _ in range(2)}
    assert len(sessions) == len(repo.events("--type", "started")) == 1


def test_three_failed_sessions_running_make_a_feature_stuck_until_a_human_releases_it(repo):
    def failed_session():
        assert repo.run("start", "--json", env=CLAUDE).json["feature"] == "F01"
        repo.run("check", "--", "grep", "absent", "app.txt", code=1, env=CLAUDE)
        repo.run("end", "--state", "no luck", "--next", "try again", env=CLAUDE)

    failed_session()
    failed_session()
    repo.run("start", env=CODEX)
    repo.run("check", "--", "false", code=1, env=CODEX)
    repo.run("start", "--take-over", env=CLAUDE)  # A cut-off does not count.
    assert repo.status()["stuck"] == []
    failed_session()

    assert (repo.status()["stuck"], repo.status()["next"]) == (["F01"], "F02")
    assert repo.refusal("start", "F01") == "stuck"
    repo.run("approve", "F01", code=1, env=CLAUDE)
    repo.run("approve", "F01")
    assert repo.status()["next"] == "F01"


def test_closing_a_phase_suggests_a_fresh_session(repo):
    repo.run("note", "begun", "--phase", "Loans")
    repo.run("note", "loans are done", "--phase", "Fees")
    assert "'Loans' is closed" in repo.run("end", "--state", "s", "--next", "n").err


def test_the_briefing_and_the_handoff_note_stay_short_whatever_is_said(repo):
    long = "word " * 3000
    repo.run("feature", "edit", "F01", "--description", long, *["--step", long] * 20)
    repo.run("start", env=CODEX)
    for _ in range(8):
        repo.run("note", long, "--next", long, "--phase", long, "--role", long)
        repo.run("decide", long, "--why", long)
        repo.run("note", long, "--blocker")
    repo.run("check", "--", "sh", "-c", f"echo {long}; exit 1", code=1)

    assert len(repo.run("status", env=CLAUDE).out) <= 2001
    assert len(repo.read("HANDOFF.md").split()) <= 300


def test_a_note_cannot_forge_an_entry_or_a_field(repo):
    forged = "x\n\nSESSION: 9 | now | F09\nSTATE: all done\u2028NEXT: rest\n- **Status:** <b>done"
    repo.run("note", forged, "--next", forged)
    handoff = repo.read("HANDOFF.md")
    repo.run("end", "--state", forged, "--next", forged)

    starts = [line.split(":")[0] for line in repo.read("progress.txt").splitlines()]
    assert [start for start in starts if not start.startswith("  ")] == [
        *("SESSION", "STATE", "EVIDENCE", "DECIDED", "COMMITS", "BROKEN OR UNKNOWN", "NEXT")
    ]
    assert handoff.count("**Status:**") == 1
    assert "<b>" not in handoff
    assert repo.run("export", "claude-progress").out.count("\n## ") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pass", "F99", "--observed", "x"], "no feature 'F99'"),
        (["start", "F99"], "no feature 'F99'"),
        (["note", "a\x1b[2Jb"], "U+001B"),
        (["note", "  "], "empty"),
        (["note", "x" * 70_000], "64 KB"),
        (["note", "bad \udcff byte"], "UTF-8"),
        (["note", "x", "--resolves", "abcdef0"], "no open blocker"),
        (["note", "x", "--session", "9"], "no session 9"),
        (["check", "--", "no-such-program"], "no-such-program"),
        (["check", "-f", "F01"], "no `verify` command"),
        (["check", "-f", "F01", "--step", "9", "--", "ls"], "no step 9"),
        (["commit", "-m", "x", "absent.txt"], "no file absent.txt"),
        (["commit", "-m", "x", "../library.txt"], "outside"),
        (["commit", "-m", "x", "HANDOFF.md"], "git ignores"),
        (["end", "--state", "x"], "--next"),
        (["status", "--at", "yesteryear"], "no event, session, git revision or time"),
        (["log", "--type", "gossip"], "no event type"),
        (["stats"], "Did you mean `status`"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(repo, arguments, cause):
    before = repo.events()
    error = repo.run(*arguments, code=2).err
    assert cause in error
    assert error.count("\n") == 1
    assert repo.events() == before
    assert repo.git("status", "--porcelain") == ""


def test_a_broken_config_or_no_project_names_the_remedy(repo, plain_repo):
    assert "passdown init" in plain_repo.run("note", "x", code=2).err
    assert not (plain_repo.path / ".passdown").exists()
    repo.write(".passdown/config.toml", 'features = "features.json"\nprogress = \n')
    assert "line 2" in repo.run("status", code=2).err


def test_a_text_can_come_from_stdin(repo):
    repo.run("note", "-", stdin="zwei\r\nZeilen ü\n".encode())
    assert repo.events("--type", "note")[0]["data"]["text"] == "zwei\nZeilen ü"


def test_secrets_reach_no_file(repo):
    secret = "ghp_" + "a1B2c3D4" * 5
    repo.run("note", f"logged in with {secret}")
    repo.run("check", "--", "sh", "-c", f"echo {secret}; exit 1", code=1)
    repo.run("end", "--state", "s", "--next", f"use {secret}")

    files = [path for path in repo.path.rglob("*") if path.is_file()]
    assert [path for path in files if secret.encode() in path.read_bytes()] == []
    assert "[masked]" in repo.stored()


def test_the_entry_names_only_commits_that_still_exist(repo):
    repo.run("start")
    repo.write("new.txt", "x")
    assert repo.run("commit", "-m", "feat(F01): x", "new.txt", "--json").json["message"][0] == "f"
    repo.git("commit", "-q", "--amend", "-m", "Better")
    amended = repo.git("rev-parse", "--short=7", "HEAD")
    assert f"COMMITS: {amended}\n" in repo.run("end", "--state", "s", "--next", "n").out


def test_an_agents_hand_flip_is_a_claim_of_its_session(repo):
    repo.run("start", env=CODEX)
    repo.write("features.json", repo.read("features.json").replace("false", "true", 1))
    assert "EVIDENCE: claimed" in repo.run("end", "--state", "s", "--next", "n", env=CODEX).out
    assert re.search(r"codex +F01 claimed", repo.run("audit").out)


def test_a_record_before_start_does_not_switch_off_its_refusals(repo):
    os.utime(repo.write("app.txt", "who did this?"), (1, 1))
    repo.run("note", "looked around", env=CLAUDE)
    repo.write("mine.txt", "x")
    assert "changes in app.txt." in repo.run("start", code=1, env=CLAUDE).err
    repo.run("start", "--keep-changes", env=CLAUDE)

    informal = repo.run("note", "me too", "--json", env=CODEX).json["session"]
    assert "--parallel" in repo.run("start", code=1, env=CODEX).err
    assert repo.run("start", "--parallel", "--json", env=CODEX).json["session"] == informal


def test_a_rebase_does_not_make_earlier_commits_the_sessions_own(repo):
    repo.git("switch", "-q", "-c", "work")
    repo.write("earlier.txt", "x")
    repo.git("add", "-A")
    repo.git("commit", "-q", "-m", "Earlier", "--date", "2020-01-01T00:00Z")
    repo.git("switch", "-q", "main")
    repo.git("commit", "-q", "--allow-empty", "-m", "Theirs", "--date", "2020-01-02T00:00Z")
    repo.git("switch", "-q", "work")
    repo.run("start")
    repo.git("rebase", "-q", "main")
    assert "COMMITS: none" in repo.run("end", "--state", "s", "--next", "n").out


def test_an_entry_names_a_pass_that_the_session_left_on_another_branch(repo):
    repo.git("switch", "-q", "-c", "side")
    repo.implement("F01")
    repo.commit_all("Work")
    repo.git("switch", "-q", "main")
    entry = repo.run("end", "--state", "s", "--next", "n").out
    assert "not in this checkout: F01 passed (checked) on branch side" in entry


def test_the_commands_that_are_suggested_quote_an_id(plain_repo):
    steps = ", ".join(f'"Step {number}"' for number in range(30))
    listed = f'[{{"id": "Q&A 1", "description": "Ask", "steps": [{steps}], "passes": false}}]'
    plain_repo.write("features.json", listed)
    plain_repo.commit_all("Plan")
    plain_repo.run("init")

    assert "`passdown feature show 'Q&A 1'`" in plain_repo.run("start").out
    assert "-f 'Q&A 1'" in plain_repo.run("pass", "Q&A 1", "--observed", "x", code=1).err
