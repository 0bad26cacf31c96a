import os

import pytest

from passdown.model.config import Config
from passdown.system.git import hashes
from passdown.system.git.code import Code
from passdown.system.git.repository import Repository


def fingerprint(repo):
    return Code(Repository(repo.path), Config()).fingerprint


@pytest.mark.parametrize("is_settled", [True, False])
def test_a_file_is_hashed_again_only_if_it_may_have_changed(repo, monkeypatch, is_settled):
    file, hashed, real = repo.write("big.bin", b"a" * 2**20), [], hashes._hashed
    changed_at = file.stat().st_ctime_ns
    monkeypatch.setattr("time.time_ns", lambda: changed_at + 10**10 * is_settled)
    monkeypatch.setattr(
        hashes, "_hashed", lambda git, paths: hashed.extend(paths) or real(git, paths)
    )
    first = fingerprint(repo)
    assert (fingerprint(repo), len(hashed)) == (first, 1 if is_settled else 2)
    times = file.stat().st_atime_ns, file.stat().st_mtime_ns
    while file.stat().st_ctime_ns == changed_at:
        file.write_bytes(b"b" * 2**20)
        os.utime(file, ns=times)
    assert fingerprint(repo) != first


def test_many_changes_give_the_fingerprint_of_their_commit(repo, monkeypatch):
    for name in ("a b", "a/b", "a.b", "z", "é"):
        repo.write(name, name)
    (repo.path / "app.txt").unlink()
    few = fingerprint(repo)
    monkeypatch.setattr("passdown.system.git.code._FEW", 1)
    assert fingerprint(repo) == few
    repo.commit_all("Change")
    assert fingerprint(repo) == few


@pytest.mark.parametrize(
    "place", [".gitattributes", "a/.gitattributes", ".git/info/attributes", ""]
)
def test_a_file_is_hashed_again_when_git_would_convert_it_otherwise(repo, monkeypatch, place):
    file = repo.write("a/b/big.txt", b"line\r\n" * 2**18)
    monkeypatch.setattr("time.time_ns", lambda: file.stat().st_ctime_ns + 10**10)
    fingerprint(repo)
    if place:
        repo.write(place, "big.txt text\n")
    else:
        repo.git("config", "core.autocrlf", "input")
    uncommitted = fingerprint(repo)
    repo.commit_all("Add")
    assert fingerprint(repo) == uncommitted
