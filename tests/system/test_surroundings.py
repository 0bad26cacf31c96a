"""git as users have it: with submodules, tastes, hooks, other owners and old versions."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from passdown.model.config import Config
from passdown.system.git.code import Code
from passdown.system.git.command import Git, GitFailed
from passdown.system.git.repository import Repository
from support import PASSDOWN, Repo

END = ("end", "--state", "s", "--next", "n")


@pytest.mark.parametrize("is_submodule", [True, False])
def test_a_changed_repository_inside_the_tree_is_code(repo, tmp_path, is_submodule):
    library = Repo.create(tmp_path / "lib")
    if is_submodule:
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
        repo.commit_all("Add lib")
    repo.run("start", "F01")
    if not is_submodule:
        library.clone(repo.path / "lib")
    repo.write("lib/app.txt", "v2\n")
    repo.spawn("check", "--", "grep", "-q", "v2", "lib/app.txt", timeout=120)
    repo.write("lib/app.txt", "v3\n")
    assert "has changed" in repo.spawn("pass", "F01", "--observed", "v2", code=1, timeout=120).err
    repo.write("lib/app.txt", "v2\n")
    repo.spawn("pass", "F01", "--observed", "v2", timeout=120)

    def look(number):
        code = Code(Repository(repo.path), Config())
        return code.fingerprint if number % 2 else code.uncommitted and code.fingerprint

    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(look, range(8), timeout=120))) == 1


def test_no_display_setting_matters(repo, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    tastes = {"gpg.format": "ssh", "user.signingkey": str(key), "commit.gpgsign": "true"}
    tastes |= {"log.showSignature": "true", "log.follow": "true", "color.ui": "always"}
    tastes |= {"i18n.logOutputEncoding": "UTF-16", "status.showUntrackedFiles": "no"}
    for name, value in tastes.items():
        repo.git("config", name, value)
    repo.session("F01", env={"GIT_LITERAL_PATHSPECS": "1"})
    assert repo.events("--type", "commit")[0]["data"]["subject"] == "F01: Make it work"
    repo.run("handoff", "export", "--next", "n", "--return-when", "r", "-o", tmp_path / "p.zip")
    assert repo.run("audit", "--json").json["findings"] == []


def test_from_a_hook_only_the_named_work_tree_changes(repo, tmp_path):
    repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    line = f"passdown -C '{repo.path}' pass F02 --manual --observed seen"
    repo.write(".git/hooks/post-commit", f"#!/bin/sh\n{line}\n").chmod(0o755)
    side.write("side.txt", "work\n")
    side.commit_all("Work")
    assert (repo.passing(), side.git("status", "--porcelain")) == (["F02"], "")
    assert "features.json" in repo.git("diff", "--cached", "--name-only")
    side.run("verify")


@pytest.mark.parametrize("command", [["audit"], ["verify"], ["start"], ["init"]])
def test_a_folder_that_git_refuses_is_never_taken_for_sound(repo, command):
    refused = repo.run(*command, code=3, env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    assert "safe.directory" in refused.err


@pytest.mark.parametrize("command", [["audit"], ["status"], ["note", "a"], ["verify"], END])
def test_a_git_that_is_too_old_is_named(repo, tmp_path, command):
    script = '#!/bin/sh\n[ "$1" = --version ] && echo git version 2.30.9 && exit\nexec {} "$@"\n'
    Repo(tmp_path).write("old/git", script.format(shutil.which("git"))).chmod(0o755)
    before = repo.events()
    said = repo.run(*command, code=3, env={"PATH": f"{tmp_path / 'old'}:{os.environ['PATH']}"}).err
    assert "2.30.9 is too old" in said and "2.31" in said
    assert repo.events() == before


def test_no_is_an_answer_and_a_failure_is_not(repo):
    git = Git(repo.path)
    assert git.commit_id("no-such-branch") is None
    with pytest.raises(GitFailed, match="`git ls-tree` failed"):
        git.ask("ls-tree", "no-such-branch")


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", ">&- 2>&-", ">&3", ">&3 2>&3"])
@pytest.mark.parametrize("command", ["note a", "pass F01 --manual --observed a", "check -- ls"])
def test_what_was_stored_exits_0_whatever_became_of_the_output(repo, command, redirection):
    repo.run("start")
    before = len(repo.events())
    reader, writer = os.pipe()
    os.close(reader)
    line = f"exec 3>&{writer}; {PASSDOWN} {command} {redirection}"
    done = subprocess.run(["bash", "-c", line], cwd=repo.path, pass_fds=[writer], stderr=-1)
    os.close(writer)
    assert (done.returncode, len(repo.events())) == (0, before + 1), done.stderr
    assert b"Traceback" not in done.stderr
