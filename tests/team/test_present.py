"""`status`, `report`, `inbox` and the audit give one answer about the present."""

from passdown.model.inbox import INBOX, Inbox
from passdown.team import findings
from passdown.team.present import present_then
from support import CLAUDE


def conditions(repo):
    return {feature.id: feature.condition for feature in repo.project().present().features}


def broke(repo):
    return [(each["feature"], each["text"]) for each in repo.run("report", "--json").json["broke"]]


def break_it(repo, feature):
    repo.write(f"{feature}.txt", "no more\n")
    repo.run("check", "-f", feature, "--", "grep", "-q", "works", f"{feature}.txt", code=1)


def loosen(repo):
    repo.run("start", "F01", env=CLAUDE)
    repo.configure(plan_changes="anyone")


def test_all_four_give_the_same_counts(repo):
    for feature in ("F01", "F02", "F03"):
        repo.session(feature)
    repo.run("start", "F04", env=CLAUDE)
    repo.run("check", "--", "grep", "-q", "start", "app.txt", env=CLAUDE)
    repo.run("pass", "F04", "--observed", "it did already", env=CLAUDE)
    repo.run("end", "--state", "s", "--next", "n", env=CLAUDE)
    break_it(repo, "F02")
    repo.run("fail", "F03", "--why", "the fee is wrong")

    assert conditions(repo) == {"F01": "works", "F02": "broken", "F03": "broken", "F04": "doubted"}
    summary = "3 of 4 passing (3 checked); 2 broken, 1 in doubt"
    for command in (["status"], ["status", "--all"], ["report"], ["inbox"]):
        assert summary in repo.run(*command).out, command
    answer = "1 is proved, 1 is broken and 1 is in doubt; 1 other feature is broken"
    assert answer in repo.run("audit", code=None).out
    assert "$ passdown recheck F02" in repo.run("inbox").out
    assert [feature for feature, _ in broke(repo)] == ["F02", "F03"]


def test_staleness_the_worker_and_the_past(repo):
    repo.session("F01")
    earlier = list(repo.project().events())
    assert not repo.project().present().features[0].is_stale
    repo.run("start", "F02")
    break_it(repo, "F01")
    first, second, *_ = repo.project().present().features
    assert (first.is_stale, first.action.command) == (True, "passdown recheck F01")
    assert first.checked_at and second.condition == "in progress" and second.worker
    then = present_then(Inbox.of(earlier))
    assert [feature.condition for feature in then.features[:2]] == ["works", "open"]


def test_the_events_that_the_inbox_leaves_out_make_no_work_for_later_ones(repo):
    repo.session("F01")
    assert len(Inbox.of(repo.project().events(types=INBOX.types)).state.heads) == 1


def test_a_pass_on_another_branch_waits_to_land(repo, one):
    one.session("F01")
    assert conditions(repo)["F01"] == "waiting to land"
    for command in (["status"], ["status", "--all"], ["report"], ["inbox"]):
        assert "0 of 4 passing; 1 waiting to land" in repo.run(*command).out, command


def test_a_high_finding_waits_until_it_is_approved(repo):
    loosen(repo)
    [item] = repo.run("inbox", "--json").json
    assert item["kind"] == "finding" and "plan_changes" in item["text"]
    assert repo.run("report", "--json").json["waiting"] == [item]
    assert repo.refusal("approve", item["id"], env=CLAUDE) == "person-only"
    repo.run(*item["command"].split()[1:])
    assert repo.run("inbox", "--json").json == []
    repo.run("audit")


def test_a_long_history_shows_the_last_audit(repo, monkeypatch):
    monkeypatch.setattr(findings, "_MOST_EVENTS", 0)
    loosen(repo)
    assert "not audited yet" in repo.run("inbox").err
    repo.run("audit", code=1)
    shown = repo.run("inbox", "--json")
    assert not shown.err
    repo.run("audit", "--accept", shown.json[0]["id"], "--why", "I asked for it")
    assert repo.run("inbox", "--json").json == []


def test_a_doubt_and_its_finding_are_one_item(repo):
    loosen(repo)
    repo.implement("F01", env=CLAUDE)
    [found] = [f for f in repo.run("audit", "--json", code=1).json["findings"] if f["features"]][:1]
    assert found["severity"] == "high"
    assert [item["kind"] for item in repo.run("inbox", "--json").json] == ["doubt"]
    repo.run("commit", "-m", "Work", "F01.txt", env=CLAUDE)
    repo.run("audit", "--accept", found["id"], "--why", "I asked for it")
    assert repo.run("inbox", "--json").json == [] and repo.status()["doubts"] == {}


def test_what_was_mended_is_not_under_broke(repo):
    repo.session("F01")
    repo.run("start", "F02", env=CLAUDE)
    repo.run("start", "--take-over")
    break_it(repo, "F02")
    repo.run("fail", "F01", "--why", "it lends twice")
    repo.run("end", "--state", "s", "--next", "n")
    said = " ".join(text for _, text in broke(repo))
    assert all(words in said for words in ("cut off", "set back", "failing", "uncommitted"))
    repo.session("F02")
    repo.implement("F01")
    assert broke(repo) == []
