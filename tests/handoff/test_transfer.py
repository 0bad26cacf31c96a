"""Work travels from one clone to another, whole, and back."""

import os
import shutil
import subprocess

import pytest

from passdown.api import EnvironmentFailed
from passdown.system.git.command import Git
from support import Repo


def assert_same_work(pair):
    assert pair.tree(pair.receiver) == pair.tree(pair.sender)
    assert pair.changes(pair.receiver) == pair.changes(pair.sender)
    heads = {repo.git("rev-parse", "HEAD", check=False) for repo in (pair.sender, pair.receiver)}
    assert len(heads) == 1


def cards(repo):
    return repo.run("feature", "list", "--json").json


def finish_and_return(pair):
    receiver, back = pair.receiver, pair.zip.with_name("back.zip")
    assert receiver.run("start", "--json").json["feature"] == "F03"
    receiver.write("app.txt", "start\nall done\n")
    receiver.implement("F03")
    receiver.run("commit", "-m", "Finish", ".")
    receiver.run("end", "--state", "F03 works", "--next", "F02")
    return receiver.run("handoff", "return", pair.zip, "-o", back).out, back


def test_half_finished_work_moves_to_another_clone_is_finished_there_and_comes_back(sent, tmp_path):
    sender, receiver = sent.sender, sent.receiver
    shutil.rmtree(tmp_path / "remote.git")

    receiver.spawn("handoff", "accept", sent.zip, "--apply")

    assert_same_work(sent)
    assert cards(receiver) == cards(sender)
    assert receiver.events()[: len(sender.events())] == sender.events()
    assert receiver.status()["next_step"] == "finish the renewal"
    assert receiver.status()["warnings"] == []

    text, back = finish_and_return(sent)
    assert "Passed: F03 (checked)" in text
    said = sender.spawn("handoff", "accept", back, "--apply").out

    assert "has not moved on" in said
    assert_same_work(sent)
    assert sender.passing() == ["F01", "F03"]
    assert sender.status()["ownership"] == [
        "owner: day",
        "1 pass graded by the sender, night, and not rerun",
    ]
    assert sender.run("start", "--json").json["feature"] == "F02"
    for repo in (sender, receiver):
        repo.run("verify")
        assert sent.doubled(repo) == 0
    assert sender.run("audit", "--json").json["findings"] == []


def test_every_kind_of_change_arrives_as_it_was_staged_or_not(pair):
    sender = pair.sender
    for name in ("gone", "gone-staged", "renamed", "script", "becomes-folder", "folder/file", "ln"):
        sender.write(name, f"{name}\n")
    sender.write(".gitignore", sender.read(".gitignore") + "*.log\n")
    sender.commit_all("More files")
    sender.git("push", "-q")
    pair.receiver.git("pull", "-q")
    for name in ("gone", "becomes-folder", "ln"):
        (sender.path / name).unlink()
    shutil.rmtree(sender.path / "folder")
    sender.git("rm", "-q", "gone-staged")
    sender.git("mv", "renamed", "new name")
    (sender.path / "script").chmod(0o755)
    (sender.path / "ln").symlink_to("becomes-folder/inner")
    for name in ("becomes-folder/inner", "folder", 'odd "é"\n*name', "-dash", "forced.log"):
        sender.write(name, b"trailing \r\nno end")
    sender.write("empty", "")
    sender.write("app.txt", "staged\n")
    sender.git("add", "-f", "app.txt", "forced.log")
    sender.write("app.txt", "then edited\n")
    pair.export()

    pair.accept("--apply")

    assert_same_work(pair)
    assert pair.receiver.git("show", ":app.txt") == "staged"
    pair.receiver.run("start")


def test_ignored_files_and_other_packets_stay_behind(pair):
    pair.sender.write(".git/info/exclude", "cache\n")
    pair.sender.write("cache", "big")
    pair.zip = pair.sender.path / "first.zip"
    pair.export()
    pair.zip = pair.sender.path / "second.zip"
    assert pair.export("--json").json["contents"]["uncommitted"] == []


def test_a_zip_in_the_receivers_tree_upsets_start_neither_there_nor_deleted(sent, tmp_path):
    sent.zip = shutil.copy(sent.zip, sent.receiver.path)
    assert "has not moved on" in sent.accept("--apply").out
    sent.receiver.copy(tmp_path / "again").run("start")
    os.remove(sent.zip)
    sent.receiver.run("start")


def test_the_receivers_own_changes_are_kept_and_stay_unaccounted_for(sent):
    sent.receiver.write("mine.txt", "mine")
    assert (
        "has moved on since the packet was made: changes in mine.txt" in sent.accept("--apply").out
    )
    assert sent.receiver.read("mine.txt") == "mine"
    assert "changes in mine.txt." in sent.receiver.run("start", code=1).err


@pytest.mark.parametrize("name", ["app.txt", "F01.txt", "assets", "assets/logo.bin/inner"])
@pytest.mark.parametrize("hidden", [False, True])
def test_a_file_in_the_way_stops_the_whole_packet_even_where_git_overlooks_it(sent, name, hidden):
    sent.receiver.write(name, "mine")
    if hidden:
        sent.receiver.write(".git/info/exclude", "F01.txt\nassets\n")
        sent.receiver.git("update-index", "--assume-unchanged", "app.txt")
    objects = sent.receiver.git("count-objects", "-v")
    assert f"overwrite your own {name}" in sent.refused("--apply", code=1)
    assert sent.receiver.git("count-objects", "-v") == objects


def test_a_version_that_only_the_index_holds_is_not_overwritten(sent):
    sent.receiver.write("app.txt", "mine")
    sent.receiver.git("add", "app.txt")
    sent.receiver.write("app.txt", "start\n")
    assert "app.txt" in sent.refused("--apply", code=1)


def test_a_branch_that_moved_on_is_merged_line_by_line(pair):
    lines = [f"line {number}\n" for number in range(20)]
    pair.sender.write("long.txt", "".join(lines))
    pair.sender.commit_all("Long")
    pair.sender.git("push", "-q")
    pair.receiver.git("pull", "-q")
    pair.half_finish().sender.write("long.txt", "".join([*lines, "theirs\n"]))
    pair.export()
    pair.receiver.write("long.txt", "".join(["mine\n", *lines]))
    pair.receiver.commit_all("Mine")
    pair.receiver.session("F04")

    said = pair.accept("--apply").out

    assert "has moved on since the packet was made: 2 commits" in said
    assert pair.receiver.read("long.txt") == "".join(["mine\n", *lines, "theirs\n"])
    assert pair.receiver.passing() == ["F01", "F04"]
    assert pair.receiver.git("rev-parse", "HEAD^2") == pair.sender.git("rev-parse", "HEAD")
    assert "trust, as the sender graded them: F01." in said
    pair.receiver.run("verify")
    assert pair.receiver.run("start", "--json").json["feature"] == "F03"


def test_a_branch_that_conflicts_is_refused_and_the_hint_works(sent):
    base = sent.receiver.git("rev-parse", "HEAD")
    sent.receiver.write("app.txt", "start\nsomething else\n")
    sent.receiver.commit_all("Mine")
    assert "conflicts with the packet in app.txt" in sent.refused("--apply", code=1)
    sent.receiver.git("switch", "-q", "-c", "packet", base)
    sent.accept("--apply")
    assert_same_work(sent)


def test_a_paused_merge_is_left_alone(sent):
    sent.receiver.write(".git/MERGE_HEAD", sent.receiver.git("rev-parse", "HEAD"))
    assert "middle of a merge" in sent.refused("--apply", code=1)


def test_a_clone_without_the_base_commit_is_told_to_fetch(pair):
    pair.sender.session("F01")
    pair.sender.git("push", "-q")
    pair.sender.write("app.txt", "more")
    pair.export()
    assert "git fetch" in pair.receiver.run("handoff", "show", pair.zip).err
    assert "git fetch" in pair.refused("--apply", code=1)
    pair.receiver.git("fetch", "-q")
    pair.accept("--apply")
    assert_same_work(pair)


@pytest.mark.parametrize("failing", ["checkout-index", "update-ref", "the journal"])
def test_a_failure_at_any_step_puts_everything_back(sent, monkeypatch, failing):
    before, git = sent.everything(sent.receiver), Git.run

    def fail(*_):
        raise EnvironmentFailed("The disk is full.")

    def unreliable(bench, *arguments, **options):
        if arguments[0] == failing == "update-ref":
            fail()
        output = git(bench, *arguments, **options)
        return fail() if arguments[0] == failing else output

    with monkeypatch.context() as patch:
        patch.setattr(Git, "run", unreliable)
        patch.setattr("passdown.handoff.acceptance._close_sessions", fail)
        sent.accept("--apply", code=3)
    assert sent.everything(sent.receiver) == before
    assert not (sent.receiver.path / "assets").exists()
    sent.accept("--apply")
    assert_same_work(sent)


@pytest.mark.parametrize("step", ["checkout-index", "update-ref"])
def test_accepting_again_finishes_what_a_kill_left(sent, step):
    script = f"""
import os, sys
from passdown.cli.main import run
from passdown.system.git.command import Git
git = Git.run
def dying(bench, *arguments, **options):
    output = git(bench, *arguments, **options)
    return os._exit(9) if arguments[0] == {step!r} else output
Git.run = dying
run(sys.argv[1:])
"""
    command = ["python", "-c", script, "handoff", "accept", sent.zip, "--apply"]
    environment = os.environ | {"TMPDIR": str(sent.zip.parent)}
    assert subprocess.run(command, cwd=sent.receiver.path, env=environment).returncode == 9
    sent.accept("--apply")
    assert_same_work(sent)
    sent.receiver.run("verify")
    assert "edit.noticed" not in [event["type"] for event in sent.receiver.events()]


def test_a_locked_index_changes_nothing(sent):
    sent.receiver.write(".git/index.lock", "")
    assert "index.lock" in sent.refused("--apply", code=3)


def test_a_clone_from_before_init_is_set_up_by_the_packet(plain_repo, make_pair, tmp_path):
    pair = make_pair(plain_repo, plain_repo.clone(tmp_path / "early"))
    plain_repo.run("init")
    assert "No remote has" in pair.half_finish().export().err
    pair.receiver.write("HANDOFF.md", "my own notes")
    assert "finish the renewal" in pair.receiver.run("handoff", "show", pair.zip).out
    assert "--apply" in pair.refused(code=2)

    pair.accept("--apply")

    assert_same_work(pair)
    assert cards(pair.receiver) == cards(pair.sender)
    [saved] = (pair.receiver.path / ".passdown/local/saved").iterdir()
    assert saved.read_text() == "my own notes"


def test_a_set_up_that_was_never_committed_travels_too(plain_repo, make_pair, tmp_path):
    pair = make_pair(plain_repo, plain_repo.clone(tmp_path / "early"))
    plain_repo.run("init", "--no-commit")
    plain_repo.implement("F01")
    pair.export()
    pair.accept("--apply")
    assert_same_work(pair)
    assert pair.receiver.passing() == ["F01"]


def test_the_whole_history_goes_in_only_on_request(pair, make_pair, tmp_path):
    assert len(pair.half_finish().export("--json").json["contents"]["commits"]) == 2
    empty = Repo(tmp_path / "empty")
    empty.path.mkdir()
    empty.git("init", "-q")
    fresh = make_pair(pair.sender, empty)
    fresh.export()
    assert "--whole-history" in fresh.refused("--apply", code=1)
    fresh.export("--whole-history")
    fresh.accept("--apply")
    assert_same_work(fresh)


@pytest.mark.parametrize("kind", ["sha256", "subfolder", "shallow", "autocrlf", "no commit"])
def test_other_kinds_of_repository_hand_over_too(kind, make_pair, tmp_path):
    top = Repo.create(tmp_path / "top", *(["--object-format=sha256"] if kind == "sha256" else []))
    folder = "web" if kind == "subfolder" else "."
    if kind == "subfolder":
        top.write("web/.passdown/local/.gitignore", "*\n")
        top.git("mv", "app.txt", "features.json", "web")
        top.commit_all("Move")
    if kind == "no commit":
        top.git("update-ref", "-d", "HEAD")
    Repo(top.path / folder).run("init", *(["--no-commit"] if kind == "no commit" else []))
    options = {"shallow": ["--depth=1"], "autocrlf": ["-c", "core.autocrlf=true"]}.get(kind, [])
    clones = [top.clone(tmp_path / name, *options) for name in ("a", "b")]
    pair = make_pair(*(Repo(clone.path / folder) for clone in clones))
    if kind == "no commit":
        pair.sender = top
        top.implement("F01")
    else:
        pair.half_finish()
    pair.export()

    pair.accept("--apply")

    assert pair.changes(pair.receiver) == pair.changes(pair.sender)
    assert pair.receiver.read("app.txt").split() == pair.sender.read("app.txt").split()
    assert pair.receiver.passing() == ["F01"]
    pair.receiver.run("start")


def test_without_git_the_events_still_travel(repo, make_pair, tmp_path):
    shutil.rmtree(repo.path / ".git")
    pair = make_pair(repo, repo.copy(tmp_path / "copy"))
    repo.run("decide", "count from today", "--why", "members renew early")
    assert "holds no code" in pair.export().err
    pair.accept("--apply")
    assert "count from today" in pair.receiver.run("status").out


def test_no_event_is_doubled_when_the_clones_meet_in_git_later(sent):
    sent.accept()
    sent.receiver.git("commit", "-q", "-m", "Accept")
    sent.sender.commit_all("Hand over")
    sent.sender.git("push", "-q")
    sent.receiver.git("pull", "-q", "--no-rebase")
    assert sent.doubled(sent.receiver) == 0
    assert sent.receiver.status()["ownership"][0] == "owner: night"


def test_work_can_be_applied_after_a_plain_acceptance(sent):
    assert "lacks the packet's work" in sent.accept().out
    assert sent.receiver.read("app.txt") == "start\n"
    sent.accept("--apply")
    assert_same_work(sent)
    assert sent.doubled(sent.receiver) == 0
    assert sent.receiver.run("start", "--json").json["feature"] == "F03"


def test_returned_work_never_overwrites_what_the_sender_changed_meanwhile(sent):
    sent.accept("--apply")
    _, back = finish_and_return(sent)
    sent.sender.write("app.txt", "an afterthought\n")
    assert "your own app.txt" in sent.sender.run("handoff", "accept", back, "--apply", code=1).err
    assert sent.sender.read("app.txt") == "an afterthought\n"


@pytest.mark.parametrize("committed", [False, True])
def test_what_the_receiver_threw_away_is_gone_after_the_return(sent, committed):
    sent.accept("--apply")
    shutil.rmtree(sent.receiver.path / "assets")
    _, back = finish_and_return(sent)
    if committed:
        sent.sender.commit_all("Park the work")
    sent.sender.run("handoff", "accept", back, "--apply")
    assert sent.tree(sent.sender) == sent.tree(sent.receiver)


def test_work_that_the_receiver_never_applied_survives_the_return(sent):
    sent.accept()
    back, before = sent.zip.with_name("back.zip"), sent.tree(sent.sender)
    sent.receiver.run("handoff", "return", sent.zip, "-o", back)
    sent.sender.run("handoff", "accept", back, "--apply")
    assert sent.tree(sent.sender) == before


def test_a_nested_repository_is_named_as_left_out(pair):
    Repo.create(pair.sender.path / "vendor")
    result = pair.export()
    assert "left out: vendor" in result.err
    assert "Left out of the packet: vendor" in result.out


def test_exporting_writes_no_code_into_the_senders_git(pair):
    pair.half_finish().export()
    blob = pair.sender.git("hash-object", "assets/logo.bin")
    assert pair.sender.git("cat-file", "-t", blob, check=False) == ""
