"""A kill or a full disk at any step loses nothing, and the next command finishes the rest."""

import json
import random
import signal
import time
from collections import Counter
from itertools import count

import pytest
from durability_support import (
    DATABASE,
    VIEWS,
    die,
    each_step,
    file_with,
    fork,
    ids,
    kill_after,
    list_says,
    run_out_of_space,
    strides,
    views,
    wait,
)

KILLED = -signal.SIGKILL

# Each command, and the types of the events that it records here.
COMMANDS = {
    "note": (["note", "the victim", "--blocker", "--next", "x"], ["blocker.raised", "note.added"]),
    "pass": (["pass", "F03", "--manual", "--observed", "the victim"], ["feature.passed"]),
    "end": (["end", "--state", "the victim", "--next", "x"], ["session.ended"]),
}


def assert_views_are_whole(repo):
    assert len(json.loads(repo.read("features.json"))) == 4
    assert repo.read("progress.txt").count("SESSION: ") == repo.read("progress.txt").count("NEXT: ")
    assert repo.read("progress.txt").endswith("\n")
    assert repo.read("HANDOFF.md").count("- **") == 7


def assert_recovers(repo, before, kinds):
    """Returns whether the command's events are there."""
    assert_views_are_whole(repo)
    events = repo.events()
    assert [event["id"] for event in events[: len(before)]] == before
    added = [event["type"] for event in events[len(before) :] if event["type"] != "commit.recorded"]
    assert added in ([], kinds)
    repo.run("note", "the next command")
    assert list_says(repo) == repo.passing()
    assert repo.read("progress.txt").count("SESSION: ") == len(
        repo.events("--type", "session.ended")
    )
    assert repo.git("ls-files", "--others", "--modified", "--exclude-standard") == ""
    assert repo.run("verify", "--json").json["notices"] == []
    lines = Counter(
        line for file in repo.journal_files() for line in file.read_bytes().splitlines()
    )
    assert set(lines.values()) == {1}
    return bool(added)


@strides(3)
@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_at_each_step_of_a_write(worked, tmp_path, name, stride):
    (arguments, kinds), before, outcomes = COMMANDS[name], ids(worked), set()
    for repo, code in each_step(worked, tmp_path, arguments, die, stride):
        assert code == KILLED
        outcomes.add(assert_recovers(repo, before, kinds))
    assert outcomes == {False, True}


@strides(3)
@pytest.mark.parametrize("name", ["note", "pass"])
def test_a_full_disk_at_each_step_says_truly_whether_it_recorded(worked, tmp_path, name, stride):
    (arguments, kinds), before, codes = COMMANDS[name], ids(worked), set()
    for repo, code in each_step(worked, tmp_path, arguments, run_out_of_space, stride):
        assert code == (0 if assert_recovers(repo, before, kinds) else 3)
        codes.add(code)
    assert codes == {0, 3}


@strides(13)
def test_a_kill_at_each_step_of_a_rebuild(worked, tmp_path, stride):
    before, wanted = ids(worked), views(worked)
    (worked.path / DATABASE).write_bytes(b"garbage" * 1000)
    file_with(worked, "the last word").write_bytes(b"<<<<<<< ours\n")
    worked.write("features.json", "[{")
    for repo, _ in each_step(worked, tmp_path, ["rebuild"], die, stride):
        repo.run("rebuild")
        assert (ids(repo), views(repo)) == (before, wanted)
        repo.run("verify")


@strides(9)
def test_a_kill_at_each_step_of_the_first_command_in_a_clone(worked, tmp_path, stride):
    clone = worked.clone(tmp_path / "clone")
    before = ids(clone.copy(tmp_path / "probe"))
    for repo, _ in each_step(clone, tmp_path, ["status"], die, stride):
        assert ids(repo) == before
        repo.run("verify")


@pytest.mark.parametrize("kills", [20, pytest.param(1000, marks=pytest.mark.stress)])
def test_kills_at_random_instants(worked, tmp_path, kills):
    """Kills follow each other in one project, so that each meets what the last one left."""
    chance, tally, pace = random.Random(kills), Counter(), {}
    for round_ in count():
        repo, recorded, unanswered = worked.copy(tmp_path / f"round-{round_}"), [], []
        for number in range(20):
            text = f"command {number}."
            arguments = chance.choice(_commands(text))
            started, limit = time.monotonic(), pace.get(arguments[0])
            pid = fork(repo, arguments)
            code = kill_after(pid, chance.uniform(0, limit)) if limit else wait(pid)
            pace[arguments[0]] = limit or time.monotonic() - started
            assert code in (0, KILLED)
            if text in arguments:
                (unanswered if code else recorded).append(text)
            tally["killed" if code else "finished"] += 1
            assert_views_are_whole(repo)
        tally["stored before the kill"] += _assert_nothing_lost(repo, recorded, unanswered)
        if tally["killed"] >= kills:
            break
    print(dict(tally))


def _commands(text):
    return [
        ["note", text],
        ["pass", "F03", "--manual", "--observed", text],
        ["fail", "F03", "--why", text],
        ["end", "--state", text, "--next", "x"],
        ["rebuild"],
    ]


def _assert_nothing_lost(repo, recorded, unanswered):
    repo.run("note", "the next command")
    assert list_says(repo) == repo.passing()
    repo.run("verify")
    events = repo.events()
    said = Counter(
        text
        for event in events
        for key in ("text", "observed", "why", "state")
        for text in [*recorded, *unanswered]
        if event["data"].get(key) in (text, [text])
    )
    assert all(said[text] == 1 for text in recorded)
    assert all(said[text] <= 1 for text in unanswered)
    assert sum("pending" in str(event["data"].get("text")) for event in events) == 2
    # The other copies are whole too.
    for name in (DATABASE, *VIEWS):
        (repo.path / name).unlink()
    repo.run("rebuild")
    assert repo.events() == events
    return sum(said[text] for text in unanswered)
