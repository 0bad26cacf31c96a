"""What waits for a person, and how the verdict finds its way back."""

import json
from unittest import mock

import pytest
from rules_support import Story
from team_support import fall_silent

from passdown.exports.inbox import Present
from passdown.exports.report import digest_of
from passdown.model.inbox import Inbox
from passdown.model.marks import Fail
from passdown.model.notes import Decide
from passdown.model.present import Tally
from passdown.model.sessions import End, Tokens
from passdown.team.hub import ledger
from support import CLAUDE, CODEX

QUESTION, ANSWER = "Which payment provider?", "Use the sandbox one"


def waiting(repo):
    return repo.run("inbox", "--json").json


def end(tree):
    return tree.run("end", "--state", "s", "--next", "n", env=CLAUDE).out


def start(tree, *arguments):
    return tree.run("start", *arguments, "--json", env=CLAUDE).json


def ask(tree):
    start(tree)
    return tree.run("note", QUESTION, "--blocker", "--json", env=CLAUDE).json["id"][:7]


def propose(tree, *change):
    return tree.run("feature", *change, "--json", env=CLAUDE).json["proposal"]


def test_an_answer_reaches_the_worker_and_leaves_after_the_next_session(hub, repo, one, two):
    assert waiting(repo) == []
    blocker = ask(one)
    end(one)
    [item] = waiting(repo)
    assert list(item) == ["kind", "id", "text", "command"]
    assert (item["kind"], item["id"]) == ("blocker", blocker)
    assert "Holds up: F01" in item["text"] and f"answer {blocker}" in item["command"]
    assert two.refusal("start", "F01") == "unavailable"
    assert start(two)["feature"] == "F02"
    assert repo.refusal("answer", blocker, "mine", env=CODEX) == "person-only"

    repo.run("answer", blocker, ANSWER)
    assert waiting(two) == [] and repo.events("--type", "session") == []
    assert ANSWER in one.run("status").out
    started = start(one)
    assert started["feature"] == "F01" and started["status"]["blockers"] == []
    assert f"{QUESTION}\n  They said: {ANSWER}" in started["status"]["briefing"]
    end(one)
    assert ANSWER not in one.run("status").out + repo.run("status").out
    assert "tester answered it" in repo.run("answer", blocker, "again", code=2).err


def test_whoever_takes_the_feature_next_gets_the_answer(repo, one, two):
    blocker = ask(one)
    end(one)
    repo.run("answer", blocker, ANSWER)
    assert ANSWER in start(two)["status"]["briefing"]


def test_a_session_that_began_before_the_answer_does_not_use_it_up(repo):
    repo.run("answer", ask(repo), ANSWER)
    assert QUESTION not in end(repo)
    assert ANSWER in start(repo)["status"]["briefing"]
    end(repo)
    assert repo.status()["verdicts"] == []


def test_a_split_holds_its_feature_and_its_approval_merges_once(repo, one, two):
    start(one)
    split = propose(one, "split", "F01", "Find a book", "Take it home")
    edit = propose(one, "edit", "F03", "--description", "Pay by card")
    end(one)
    texts = [item["text"] for item in waiting(repo)]
    assert "Before: F01 A member can borrow a book\nAfter: F05 Find a book" in texts[0]
    assert "description: A member can pay a fee\nAfter: F03 description: Pay by card" in texts[1]
    assert one.status()["next"] == "F02"

    repo.run("approve", split, "nosuch", code=2)
    changed = repo.run("approve", split, edit, "--json").json["features"]
    assert sorted(changed) == ["F01", "F03", "F05", "F06"]
    assert split not in one.run("status").out
    assert start(one)["feature"] == "F05"
    assert start(two)["feature"] == "F06"
    assert repo.run("report", "--json").json["broke"] == []
    end(one)
    repo.commit_all("Approve")
    repo.git("merge", "-q", "--no-edit", "one")
    ids = [feature["id"] for feature in json.loads(repo.read("features.json"))]
    assert ids == ["F05", "F06", "F02", "F03", "F04"]
    for tree in (repo, one):
        tree.run("verify")
        assert tree.run("audit", "--json").json["findings"] == []


def test_a_rejection_reaches_another_machine(named_hub, no_sender, repo, tmp_path):
    far = repo.clone(tmp_path / "far")
    start(far)
    proposal = propose(far, "retire", "F01", "--why", "too hard")
    assert [item["kind"] for item in waiting(repo)] == ["proposal"]
    repo.run("reject", proposal, "--why", "we need it")
    status = far.status()
    assert status["proposals"] == [] and "They said: we need it" in status["briefing"]


def test_a_release_from_afar_outlasts_the_merge(repo, one):
    for _ in range(3):
        start(one)
        one.run("fail", "F01", "--why", "no database", env=CLAUDE)
        end(one)
    [item] = waiting(repo)
    assert (item["kind"], item["command"]) == ("stuck", "passdown approve F01")
    repo.run("answer", "F01", "start the database first")
    assert "database first" in start(one, "F01")["status"]["briefing"]
    repo.commit_all("Release")
    repo.git("merge", "-q", "--no-edit", "one")
    assert repo.status()["stuck"] == [] and waiting(repo) == []


@pytest.mark.parametrize("verdict", [["approve"], ["reject", "--why", "luck"]])
def test_a_pass_with_doubts_is_settled_from_afar(repo, one, verdict):
    start(one)
    one.write(".passdown/config.toml", one.read(".passdown/config.toml") + 'not_code = ["*.py"]\n')
    one.implement("F01", env=CLAUDE)
    assert [(item["kind"], item["id"]) for item in waiting(repo)] == [("doubt", "F01")]
    repo.run(*verdict, "F01")
    assert waiting(repo) == [] and one.status()["doubts"] == {}
    assert one.passing() == (["F01"] if verdict == ["approve"] else [])


def test_packets_and_quiet_workers_wait_too(repo, one):
    start(one)
    fall_silent(one)
    repo.run("handoff", "export", "--next", "go on", "--return-when", "done")
    assert [item["kind"] for item in waiting(repo)] == ["quiet", "packet"]
    for item in waiting(repo):
        repo.run("reject", item["id"], "--why", "no")
    assert waiting(repo) == []


def test_a_review_walks_through_the_items(repo):
    ask(repo)
    propose(repo, "retire", "F04", "--why", "too hard")
    repo.run("inbox", "--review", code=2)
    with mock.patch("passdown.cli.commands.oversight.sys", stdin=mock.Mock(isatty=lambda: True)):
        repo.run("inbox", "--review", stdin=f"w\n{ANSWER}\nr\nkeep it\n".encode())
    assert [reply["text"] for reply in repo.status()["verdicts"]] == [ANSWER, "keep it"]


def test_the_watchdog_tells_of_each_item_once(repo, one, inbox):
    blocker = ask(one)
    watch = ("watchdog", "--inbox", "--exec", inbox.command)
    inbox.broken.touch()
    repo.run(*watch, code=3)
    inbox.broken.unlink()
    assert QUESTION in repo.run(*watch).out
    assert repo.run(*watch).out == ""
    proposal = propose(one, "add", "Search")
    repo.run(*watch)
    assert [[item["id"] for item in a["inbox"]] for a in inbox.alerts] == [[blocker], [proposal]]


def test_the_report_covers_all_workers(repo, one, two):
    one.session("F01")
    ask(two)
    two.run("fail", "F02", "--why", "<b>slow</b>", env=CLAUDE)
    two.run("decide", "keep SQLite", "--why", "it is enough", env=CLAUDE)
    digest = repo.run("report", "--json").json
    assert [(p["feature"], p["grade"], p["branch"]) for p in digest["passed"]] == [
        ("F01", "checked", "one")
    ]
    text = repo.run("report").out
    assert all(part in text for part in ("grep -q works", "slow", "keep SQLite", QUESTION))
    assert "\\<b\\>slow" in repo.run("report", "--format", "markdown").out
    later = repo.run("report", "--since", "2999-01-01", "--json").json
    assert later["passed"] == [] and len(later["waiting"]) == 1
    repo.run("report", "--since", "never", code=2)


def test_the_report_adds_up_the_cost_and_fits_one_screen():
    story = Story()
    for number in range(30):
        story.start("F01")
        story.given(Decide(f"choice {number} " * 20, "why"))
        story.given(Fail("F01", "no"))
        story.given(End(said=["s"], next=["n"], cut="a limit", tokens=Tokens.of(100), cost=0.5))
    events = list(story.events.values())
    now = Present("library", [], {}, Tally(), [])
    text = digest_of(Inbox.of(events), events, "then", now).render()
    assert "30 ended sessions; 3,000 tokens, $15.00." in text and "Broke (60, of which" in text
    assert sum(len(line) // 100 + 1 for line in text.splitlines()) <= 24


def test_an_unmerged_pass_is_released_or_expires(repo, one, two, monkeypatch):
    one.session("F01")
    one.session("F02")
    repo.run("reject", "F01", "--why", "its pull request was closed")
    assert repo.run("status", "--all", "--json").json["waiting_for_merge"] == {"F02": "one"}
    monkeypatch.setattr(ledger, "MERGE_SECONDS", 0)
    assert start(two, "F02")["feature"] == "F02"


def test_a_lone_work_tree_knows_of_its_unmerged_pass(repo):
    repo.git("switch", "-q", "-c", "loans")
    repo.session("F01")
    repo.git("switch", "-q", "main")
    assert "waiting for a merge: F01 (loans)" in repo.run("status").out
    assert start(repo)["feature"] == "F02"
    end(repo)
    repo.git("branch", "-D", "loans")
    assert repo.status()["next"] == "F01"


def test_a_rejected_pass_overrules_the_next_step_that_came_with_it(repo):
    repo.session("F01", env=CLAUDE)
    repo.run("reject", "F01", "--why", "it does not work")
    briefing = repo.status(env=CLAUDE)["briefing"]
    assert "  Planned next: the next one" in briefing and "Next step" not in briefing
