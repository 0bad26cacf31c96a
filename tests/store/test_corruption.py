"""Each store, damaged in each way, alone and in pairs."""

import os
import random
import shutil
from itertools import combinations, product

import pytest
from durability_support import CONFIG, DATABASE, PENDING, file_with, ids, saved, sql, views

from passdown.store.spare import Spare
from passdown.system.home import Home
from support import Repo

MARKERS = b"<<<<<<< HEAD\n%b=======\n%b>>>>>>> side\n"


def flip(content, position):
    return content[:position] + bytes([content[position] ^ 0x10]) + content[position + 1 :]


def _telling_byte(content):
    """One whose change is damage for certain, and not a valid edit or unused space."""
    marks = (b"pending two", b"the last word", b"features = ", b'"passes": ', b"SESSION: 1")
    mark = next((mark for mark in marks if mark in content), None)
    return content.index(mark) + len(mark) - 2 if mark else len(content) // 2


HARMS = {
    "deleted": lambda content: None,
    "emptied": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 4],
    "bit-flipped": lambda content: flip(content, _telling_byte(content)),
    "conflicted": lambda content: MARKERS % (content, content[:50]),
}
FILES = {"database": DATABASE, "pending": PENDING, "config": CONFIG, "list": "features.json"}
TARGETS = ["checkpoint", "journal", *FILES]


def harm(repo, target, how):
    """Returns the damaged content."""
    if target == "checkpoint":
        ((state,),) = sql(repo, "SELECT value FROM checkpoints")
        content = HARMS[how](state)
        change = f"UPDATE checkpoints SET value = x'{(content or b'').hex()}'"
        sql(repo, "DELETE FROM checkpoints" if content is None else change)
        return None
    file = file_with(repo, "the last word") if target == "journal" else repo.path / FILES[target]
    if (content := HARMS[how](file.read_bytes())) is None:
        file.unlink()
    else:
        file.write_bytes(content)
    return content


@pytest.fixture(scope="module")
def whole(worked_template):
    return ids(worked_template), views(worked_template), worked_template.read(CONFIG)


def assert_whole(repo, whole):
    assert (ids(repo), views(repo), repo.read(CONFIG)) == whole
    assert repo.run("verify", "--json").json["notices"] == []
    assert repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize("target, how", list(product(TARGETS, HARMS)))
def test_one_damaged_store_is_noticed_saved_and_restored(worked, whole, tmp_path, target, how):
    damaged = harm(worked, target, how)
    is_loss = how in ("deleted", "emptied") and target in ("database", "pending")
    is_cache = (target, how) == ("checkpoint", "deleted")
    worked.run("verify", code=0 if is_loss or is_cache else 1)
    if not is_cache:
        said = worked.copy(tmp_path / "other").run("note", "carries on", code=None)
        assert said.err, "a command carried on in silence"
    worked.run("rebuild")
    assert not damaged or damaged in saved(worked)
    assert_whole(worked, whole)


PAIRS = list(product(combinations(TARGETS, 2), product(HARMS, repeat=2)))
QUICK = set(random.Random(1).sample(PAIRS, 15))


@pytest.mark.parametrize(
    "targets, hows",
    [
        pytest.param(
            *pair, id="-".join(sum(pair, ())), marks=[pytest.mark.stress] * (pair not in QUICK)
        )
        for pair in PAIRS
    ],
)
def test_two_damaged_stores(worked, whole, targets, hows):
    for target, how in zip(targets, hows, strict=True):
        harm(worked, target, how)
    if targets != ("database", "pending"):
        worked.run("rebuild")
        assert_whole(worked, whole)
        return
    # These two are the only copies of a pending event.
    result = worked.run("rebuild", code=None)
    kept = ids(worked)
    assert kept[: len(whole[0]) - 3] == whole[0][:-3]
    assert set(kept) <= set(whole[0])
    assert kept == whole[0] or (result.code, "Could not restore" in result.out) == (1, True)
    worked.run("verify")
    worked.run("note", "usable again")


def test_rebuild_names_the_one_event_that_both_copies_lost(worked, whole):
    for target in ("database", "pending"):
        harm(worked, target, "bit-flipped")
    lost = worked.run("rebuild", "--json", code=1).json["lost"]
    assert [problem["event"] for problem in lost] == [whole[0][-2]]
    assert ids(worked) == whole[0][:-2] + whole[0][-1:]


def test_events_are_read_from_a_database_that_sqlite_refuses(worked, whole):
    database = worked.path / DATABASE
    database.write_bytes(bytes(4096) + database.read_bytes()[4096:])
    (worked.path / PENDING).unlink()
    shutil.rmtree(worked.path / ".passdown/journal")
    assert f"events after {whole[0][-1][:12]}, if" in worked.run("rebuild", code=1).out
    assert_whole(worked, whole)


@pytest.mark.parametrize("flips", [12, pytest.param(300, marks=pytest.mark.stress)])
def test_no_flipped_bit_in_the_database_loses_an_event(worked, whole, flips):
    database, chance = worked.path / DATABASE, random.Random(flips)
    sound = database.read_bytes()
    used = [position for position, byte in enumerate(sound) if byte]
    heads = [position for position in used if position % 4096 < 24 or position < 4096]
    for _ in range(flips):
        position = chance.choice(chance.choice([used, heads]))
        database.write_bytes(flip(sound, position))
        for command in ("verify", "status"):
            assert worked.run(command, code=None).code in (0, 1), position
        log = worked.run("log", "--json", code=None)
        assert log.code == 1 or log.out.count("\n") == len(whole[0]), position
        worked.run("rebuild")
        assert (ids(worked), views(worked)) == whole[:2], position


def test_a_row_that_vanished_from_the_view_stops_every_command(worked, whole):
    sql(worked, "DELETE FROM in_view WHERE clock = 9")
    for command in (["log"], ["status"], ["note", "goes on"]):
        assert "passdown rebuild" in worked.run(*command, code=1).err
    worked.run("rebuild")
    assert_whole(worked, whole)


def test_a_database_put_back_from_a_backup_catches_up(worked):
    backup = (worked.path / DATABASE).read_bytes()
    worked.run("note", "after the backup")
    before = ids(worked)
    worked.write(DATABASE, backup)
    assert "which the pending copy holds" in worked.run("verify", code=1).out
    assert "1 pending event" in worked.run("note", "goes on").err
    assert ids(worked)[:-1] == before


def test_a_stale_pending_copy_does_not_bring_back_what_was_published(worked):
    stale = (worked.path / PENDING).read_bytes()
    worked.run("end", "--state", "done", "--next", "more")
    worked.write(PENDING, stale)
    (worked.path / DATABASE).unlink()
    worked.run("status")
    worked.git("reset", "-q", "--hard", "HEAD~1")
    assert not worked.events("--grep", "pending two")


def test_a_file_deleted_together_with_the_database_is_not_passed_over(worked, whole):
    for target in ("database", "journal"):
        harm(worked, target, "deleted")
    assert "1 journal file deleted" in worked.run("status").out
    assert ids(worked) == whole[0]


def test_deleting_all_of_local_and_its_spare_loses_only_pending_events(worked, whole):
    Spare.of(Home(worked.path)).remove()
    shutil.rmtree(worked.path / ".passdown/local")
    worked.run("rebuild")
    assert ids(worked) == whole[0][:-3]


def test_the_config_comes_back_from_the_first_event_when_nothing_else_has_it(plain_repo):
    plain_repo.git("mv", "features.json", "feature_list.json")
    shutil.rmtree(plain_repo.path / ".git")
    plain_repo.run("init", "--features", plain_repo.path / "feature_list.json")
    config = plain_repo.read(CONFIG)
    shutil.rmtree(plain_repo.path / ".passdown/local")
    plain_repo.write(CONFIG, "")
    assert "from the first event" in plain_repo.run("rebuild").out
    assert plain_repo.read(CONFIG) == config


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("name", ["progress.txt", "HANDOFF.md"])
def test_the_other_views_are_restored_too(worked, whole, name, how):
    damaged = HARMS[how]((worked.path / name).read_bytes())
    (worked.path / name).unlink() if damaged is None else worked.write(name, damaged)
    worked.run("verify", code=int((name, how) != ("HANDOFF.md", "deleted")))
    worked.run("rebuild")
    assert not damaged or damaged in saved(worked)
    assert_whole(worked, whole)


def test_a_journal_file_that_no_copy_holds_is_named_and_work_goes_on(worked, whole):
    shutil.rmtree(worked.path / ".git")
    file = file_with(worked, "the last word")
    file.write_bytes(file.read_bytes().replace(b'step 7"', b"step 7\0"))
    (worked.path / DATABASE).unlink()
    (lost,) = worked.run("rebuild", "--json", code=1).json["lost"]
    assert lost["file"].endswith(file.name)
    assert ids(worked) == [name for name in whole[0] if name != lost["event"]]
    assert len(ids(worked)) == len(whole[0]) - 1
    worked.run("verify")
    assert worked.passing() == ["F01", "F02"]


def test_drafts_that_a_kill_left_are_swept_once_they_are_old(worked):
    old, young = (worked.write(f".passdown/local/{name}.draft", "half") for name in "ab")
    os.utime(old, (0, 0))
    worked.run("end", "--state", "done", "--next", "more")
    assert (old.exists(), young.exists()) == (False, True)


def test_the_hub_restores_pending_events_when_all_of_local_is_gone(repo, tmp_path):
    repo.configure(hub=f"sqlite:///{tmp_path / 'hub.db'}")
    repo.session("F01")
    repo.run("note", "only the hub has this")
    repo.run("sync")
    before = ids(repo)
    shutil.rmtree(repo.path / ".passdown/local")
    repo.run("rebuild")
    assert ids(repo) == before


def test_the_hub_restores_a_file_that_git_and_the_database_have_lost(worked, whole, tmp_path):
    hub = {"PASSDOWN_HUB": f"sqlite:///{tmp_path / 'hub.db'}"}
    worked.run("sync", env=hub)
    shutil.rmtree(worked.path / ".git")
    for target in ("database", "journal"):
        harm(worked, target, "emptied")
    worked.run("rebuild", env=hub)
    assert ids(worked) == whole[0]


def test_a_session_of_a_removed_worktree_can_be_restored(repo, tmp_path):
    repo.git("worktree", "add", "-q", str(tmp_path / "tree"))
    Repo(tmp_path / "tree").run("note", "from the other tree")
    repo.git("worktree", "remove", "--force", str(tmp_path / "tree"))
    repo.run("rebuild", "--restore", "1")
    assert repo.events("--grep", "from the other tree")


def test_an_event_survives_the_database_from_the_moment_it_is_acknowledged(repo):
    recorded = repo.run("note", "the very last thing", "--json").json["id"]
    (repo.path / DATABASE).unlink()
    assert ids(repo)[-1] == recorded


def test_a_refused_command_does_not_hide_a_loss_from_rebuild(repo):
    lost = repo.run("decide", "keep me", "--why", "it matters", "--json").json["id"]
    (repo.path / ".passdown/local/journal.db").unlink()
    repo.write(".passdown/local/pending.jsonl", repo.read(".passdown/local/pending.jsonl")[:-30])
    repo.run("status", code=1)
    assert lost[:12] in repo.run("rebuild", code=1).out


def test_a_lagging_handoff_note_is_no_alarm_once_local_is_gone(repo):
    repo.run("note", "this was only pending")
    Spare.of(Home(repo.path)).remove()
    shutil.rmtree(repo.path / ".passdown/local")
    assert [notice["kind"] for notice in repo.run("verify", "--json").json["notices"]] == ["stale"]
