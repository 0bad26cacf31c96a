"""Hooks, sparse checkouts and LFS, as teams have them."""

import shutil

import pytest

from passdown.sessions.commits import with_feature
from passdown.store import files
from passdown.store.commits import own_subjects
from passdown.store.spare import Spare
from passdown.system.home import Home
from support import Repo

END = ("end", "--state", "s", "--next", "n")
CONVENTIONAL = r"grep -Eq '^(feat|fix|chore)(\(.+\))?: [a-z]' $1"
RELEASED_ATTRIBUTES = "# A journal file is named by the hash of its bytes.\njournal/** -text\n"

needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


def hook(repo, name, script):
    repo.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def subjects(repo, count):
    return repo.git("log", f"-{count}", "--format=%s").splitlines()


@pytest.mark.parametrize(
    ("given", "made"),
    [
        ("feat: add search", "feat: add search"),
        ("fix(cart)!: drop it", "fix(cart)!: drop it"),
        ("fixup! F02: Renew", "fixup! F02: Renew"),
        ("Finish F01", "Finish F01"),
        ("Search: add it", "F01: Search: add it"),
    ],
)
def test_a_subject_gets_its_feature_unless_it_has_a_type(given, made):
    assert with_feature(given, "F01") == made


def test_a_format_replaces_the_subjects_that_are_tried():
    assert own_subjects("log: session 2", "")[:2] == ["log: session 2", "chore: log session 2"]
    assert own_subjects("Set up passdown", r"[OPS\1] {subject}") == [r"[OPS\1] set up passdown"]


def test_every_commit_gets_past_a_conventional_hook(plain_repo):
    repo = plain_repo
    hook(repo, "commit-msg", CONVENTIONAL)
    repo.run("init")
    repo.run("start", "F01")
    repo.write("a.txt", "a")
    repo.run("commit", "-m", "feat: add search", "a.txt")
    repo.run(*END)
    assert subjects(repo, 3) == [
        "chore: log session 1",
        "feat: add search",
        "chore: set up passdown",
    ]
    assert repo.git("status", "--porcelain") == ""


def test_a_hook_with_rules_of_its_own_is_answered_by_the_format(repo):
    hook(repo, "commit-msg", "grep -Eq '^(OPS-1|Configure)' $1")
    repo.run("note", "hello")
    assert "commit_format" in repo.run(*END).err
    repo.configure(commit_format="OPS-1 {subject}")
    repo.run(*END)
    assert subjects(repo, 1) == ["OPS-1 log session 2"]


def test_a_failing_pre_commit_hook_runs_once(repo):
    hook(repo, "pre-commit", "echo ran >> .git/runs; exit 1")
    assert "commit_format" not in repo.run(*END).err
    assert repo.read(".git/runs") == "ran\n"


def test_a_hook_that_formats_and_stages_leaves_a_clean_tree(repo):
    hook(repo, "pre-commit", "sed -i 's/ *$//; s/^  */\t/' *.txt *.json; git add a.txt *.json")
    repo.write("mine.md", "staged for later")
    repo.git("add", "mine.md")
    repo.run("pass", "F01", "--manual", "--observed", "seen")
    repo.write("a.txt", "done  \n")
    repo.run("commit", "-m", "c", "a.txt")
    assert "a.txt" not in repo.run(*END).out
    assert repo.git("status", "--porcelain") == "A  mine.md"
    assert repo.passing() == ["F01"]


def test_a_refused_commit_leaves_no_unformatted_text_in_the_index(repo):
    hook(repo, "pre-commit", "sed -i 's/ *$//' a.txt; git add a.txt")
    hook(repo, "commit-msg", CONVENTIONAL)
    repo.write("a.txt", "done  \n")
    repo.run("commit", "-m", "Add more", "a.txt", code=3)
    assert repo.git("status", "--porcelain", "a.txt") == "A  a.txt"


def test_a_hook_that_formats_our_files_and_then_fails_gets_a_second_run(repo):
    hook(repo, "pre-commit", "! grep -q '^ ' features.json || ! sed -i 's/^ *//' features.json")
    repo.run("pass", "F01", "--manual", "--observed", "seen")
    repo.run(*END)
    assert subjects(repo, 1) == ["log: session 1"]
    assert repo.git("status", "--porcelain") == ""


def test_a_sparse_checkout_says_what_to_add_and_keeps_pending_events(repo):
    repo.write("web/index.html", "hi")
    repo.commit_all("Web")
    repo.run("note", "hello")
    repo.git("sparse-checkout", "set", "web")
    for command in ("status", "init", "verify", "rebuild"):
        assert "git sparse-checkout add .passdown" in repo.run(command, code=3).err
    repo.git("sparse-checkout", "add", ".passdown")
    repo.run("verify")
    assert repo.events("--type", "note")[0]["data"]["text"] == "hello"
    repo.run(*END)
    assert repo.git("status", "--porcelain") == ""


def test_verify_names_the_loss_of_both_local_copies(repo):
    repo.run("note", "hello")
    Spare.of(Home(repo.path)).remove()
    for name in ("journal.db", "pending.jsonl"):
        (repo.path / ".passdown/local" / name).unlink()
    assert "has lost events after" in repo.run("verify", code=1).out


def test_no_filter_touches_the_journal(plain_repo):
    plain_repo.git("config", "filter.shout.clean", "tr a-z A-Z")
    plain_repo.write(".gitattributes", "*.jsonl filter=shout\n")
    plain_repo.run("init")
    [file] = plain_repo.journal_files()
    path = str(file.relative_to(plain_repo.path))
    assert plain_repo.git("show", f"HEAD:{path}") == file.read_text().strip()
    assert plain_repo.git("check-attr", "linguist-generated", path).endswith(": set")


@needs_lfs
def test_pointers_are_named_and_kept_until_the_journal_leaves_lfs(repo, tmp_path):
    repo.write(files.PATH, RELEASED_ATTRIBUTES)
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.jsonl")
    repo.git("add", "--renormalize", ".")
    repo.commit_all("Track")
    clone = repo.clone(tmp_path / "b", "--depth=1")
    for command in ("status", "rebuild"):
        assert "git lfs pull" in clone.run(command, code=3).err
    assert "LFS pointer" in clone.run("verify", code=1).out
    assert clone.git("status", "--porcelain") == ""

    repo.run(*END)
    Repo.clone(repo, tmp_path / "c").run("verify")


@needs_lfs
def test_a_rerun_gets_lfs_content_or_could_not_run(repo):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.bin")
    repo.commit_all("Track")
    repo.run("start", "F01")
    repo.write("w.bin", "v2 weights")
    repo.run("check", "--", "grep", "-q", "v2 w", "w.bin")
    repo.run("pass", "F01", "--observed", "seen")
    repo.run("commit", "-m", "Weights", "w.bin")
    repo.run(*END)
    assert "could not run" not in repo.run("audit", "--rerun", "--json").out
    shutil.rmtree(repo.path / ".git/lfs/objects")
    assert "lacks the Git LFS content of w.bin" in repo.run("audit", "--rerun", "--json").out
