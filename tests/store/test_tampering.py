"""`verify` names the file, the line and the event."""

import json
import sqlite3
from hashlib import sha256

import pytest
from durability_support import DATABASE, file_with, ids, saved, sql

from passdown.store import files
from passdown.store.event_store import _checksum

NEWEST = 51  # The file holds a start, 50 notes and a pass.


def edit(lines, at):
    return [*lines[:at], lines[at].replace(b'"tester"', b'"someone"'), *lines[at + 1 :]]


def drop(lines, at):
    return lines[:at] + lines[at + 1 :]


def swap(lines, at):
    return [*lines[: at - 1], lines[at], lines[at - 1], *lines[at + 1 :]]


def insert(lines, at):
    return [*lines[:at], edit(lines, at)[at], *lines[at:]]


KINDS = {edit: "altered", drop: "dropped", swap: "reordered", insert: "inserted"}


def tamper(repo, change, at, rename=False):
    """Returns the file, and the lines and events that may be blamed."""
    file = file_with(repo, "the last word")
    lines = file.read_bytes().splitlines()
    changed = change(lines, at)
    assert changed != lines
    content = b"\n".join(changed) + b"\n"
    file.unlink()
    path = files.path_of(files.name_of(content)) if rename else file.relative_to(repo.path)
    repo.write(path, content)
    blamed = {swap: lines[at - 1 : at + 1], insert: changed[at : at + 1]}.get(change, [lines[at]])
    numbers = {at, at + 1} if change is swap else {at + 1}
    return str(path), numbers, {sha256(line).hexdigest() for line in blamed}


def assert_named(repo, change, path, numbers, events):
    (problem,) = repo.run("verify", "--json", code=1).json["problems"]
    assert (problem["kind"], problem["file"]) == (KINDS[change], path)
    assert problem["line"] in numbers
    assert problem["event"] in events
    text = repo.run("verify", code=1).out
    assert f"{path}, line {problem['line']}: event {problem['event'][:12]}" in text


@pytest.mark.parametrize("rename", [False, True])
@pytest.mark.parametrize("at", [7, NEWEST])
@pytest.mark.parametrize("change", KINDS)
def test_committed_tampering_is_named_in_a_fresh_clone(worked, tmp_path, change, at, rename):
    published = ids(worked)[:-3]
    blamed = tamper(worked, change, at, rename)
    commit = worked.commit_all("Tamper")
    clone = worked.clone(tmp_path / "clone")
    assert_named(clone, change, *blamed)
    assert clone.run("verify", "--json", code=1).json["problems"][0]["commit"] == commit
    assert not (clone.path / DATABASE).exists(), "verify repairs nothing"
    tampered = (clone.path / blamed[0]).read_bytes()
    clone.run("rebuild")
    assert (ids(clone), saved(clone)) == (published, [tampered])
    clone.run("verify")
    clone.git("commit", "-qm", "Repair")
    worked.git("pull", "-q", str(clone.path))
    worked.run("verify")


@pytest.mark.parametrize("change", KINDS)
def test_uncommitted_tampering_is_named_and_stops_other_commands(worked, change):
    blamed = tamper(worked, change, NEWEST)
    assert_named(worked, change, *blamed)
    for command in (["status"], ["note", "goes on"], ["log"]):
        assert blamed[0] in worked.run(*command, code=1).err
    assert_named(worked, change, *blamed)


@pytest.mark.parametrize("change", KINDS)
def test_links_alone_name_the_event_where_history_was_rewritten(worked, tmp_path, change):
    blamed = tamper(worked, change, 7)
    worked.git("commit", "-qa", "--amend", "--no-edit")
    assert_named(worked.clone(tmp_path / "clone"), change, *blamed)


def test_a_link_names_an_edit_although_the_file_was_renamed_too(worked, tmp_path):
    blamed = tamper(worked, edit, 7, rename=True)
    worked.git("add", "-A")
    worked.git("commit", "-q", "--amend", "--no-edit")
    assert_named(worked, edit, *blamed)
    clone = worked.clone(tmp_path / "clone")
    assert_named(clone, edit, *blamed)
    clone.run("rebuild", code=1)
    clone.run("verify")
    assert not [event for event in clone.events() if "someone" in json.dumps(event)]


@pytest.mark.parametrize("at", [7, NEWEST])
def test_the_database_undoes_a_forgery_that_was_amended_into_history(worked, at):
    before, blamed = ids(worked), tamper(worked, edit, at, rename=True)
    worked.git("add", "-A")
    worked.git("commit", "-q", "--amend", "--no-edit")
    assert_named(worked, edit, *blamed)
    for _ in range(2):
        worked.run("rebuild")
        worked.run("verify")
        assert ids(worked) == before


def test_the_newest_event_is_named_with_no_other_copy_anywhere(worked, tmp_path):
    path, _, _ = tamper(worked, edit, NEWEST)
    worked.git("commit", "-qa", "--amend", "--no-edit")
    clone = worked.clone(tmp_path / "clone")
    (problem,) = clone.run("verify", "--json", code=1).json["problems"]
    assert (problem["file"], problem["line"]) == (path, NEWEST + 1)
    assert "feature.passed" in problem["what"]
    clone.run("rebuild", code=1)
    assert clone.run("feature", "list", "--json").json[1]["grade"] == "claimed"
    clone.run("verify")


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET line = x'00'",
        "DELETE FROM events WHERE seq = 3",
        "DELETE FROM events",
        "REPLACE INTO events SELECT seq, 'x', clock, type, session, line FROM events LIMIT 1",
        "REPLACE INTO events SELECT NULL, id, clock, type, session, x'00' FROM events LIMIT 1",
    ],
)
def test_the_log_refuses_change(worked, statement):
    before = sql(worked, "SELECT * FROM events")
    with pytest.raises(sqlite3.IntegrityError, match="never change"):
        sql(worked, statement)
    assert sql(worked, "SELECT * FROM events") == before


@pytest.mark.parametrize(
    "trigger, statement",
    [
        ("update", "UPDATE events SET line = replace(line, 'two', '2') WHERE id = '{}'"),
        ("delete", "DELETE FROM events WHERE id = '{}'"),
    ],
)
def test_a_change_behind_a_dropped_trigger_is_named_and_undone(worked, trigger, statement):
    before = ids(worked)
    sql(worked, f"DROP TRIGGER events_no_{trigger}", statement.format(before[-2]))
    said = worked.run("verify", code=1).out
    assert before[-2][:12] in said
    assert f"events_no_{trigger}" in said
    worked.run("rebuild")
    assert ids(worked) == before
    worked.run("verify")


def test_a_forged_checkpoint_is_found_although_its_checksum_fits(worked):
    ((clock, last, state),) = sql(worked, "SELECT clock, id, value FROM checkpoints")
    forged = state.replace(b"borrow", b"BORROW")
    checksum = _checksum(forged, (clock, last))
    sql(worked, f"UPDATE checkpoints SET value = x'{forged.hex()}', checksum = {checksum}")
    assert "a checkpoint disagrees" in worked.run("verify", code=1).out
    worked.run("rebuild")
    assert "BORROW" not in worked.run("feature", "list").out
