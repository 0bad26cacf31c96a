"""Partial results."""

import pytest

from passdown.api import BadInput
from passdown.model.masking import MASK


def pending(tree, *keys):
    return tree.run("result", "pending", "pages", stdin="\n".join(keys).encode()).out.splitlines()


def test_pending_leaves_the_keys_that_are_not_done(repo):
    repo.run("result", "put", "pages", "b", "fine")
    repo.run("result", "put", "other", "c")
    assert pending(repo, "c", "b\r", "", "a ü", "c") == ["c", "a ü"]
    assert repo.git("status", "--porcelain") == ""


def test_a_repeat_adds_nothing_and_a_new_value_replaces(repo):
    for value in ("first", "first", "second"):
        repo.run("result", "put", "pages", "a", value)
    assert len(repo.events("--type", "result.stored")) == 2
    assert repo.run("result", "list", "pages").out == "a\tsecond\n"
    assert repo.status()["batches"] == ["pages: 1 done, last a"]


def test_a_batch_closes_at_its_total(repo):
    repo.run("result", "put", "pages", "a", "--total", "2")
    assert "Batch pages: 1 of 2 done, last a" in repo.status()["briefing"]
    repo.run("result", "put", "pages", "b")
    assert repo.status()["batches"] == []


def test_results_survive_a_fresh_clone(repo, tmp_path):
    repo.run("result", "put", "pages", "a")
    repo.run("end", "--state", "half done", "--next", "the rest")
    assert pending(repo.clone(tmp_path / "clone"), "a", "b") == ["b"]


def test_a_batch_resumes_in_another_work_tree(hub, one, two):
    for key in "ab":
        one.run("result", "put", "pages", key)
    assert "Batch pages: 2 done, last b" in two.run("start").out
    assert pending(two, *"abcd") == ["c", "d"]
    two.run("result", "put", "pages", "c")
    assert two.status()["batches"] == ["pages: 3 done, last c"]


def test_removing_a_work_tree_loses_no_result(hub, repo, one, two):
    one.run("start")
    one.run("result", "put", "pages", "a", "fine")
    repo.git("worktree", "remove", "--force", str(one.path))
    assert pending(two, *"ab") == ["b"]
    two.run("sync")
    assert not list(repo.path.glob(".passdown/local/hub/*.spool"))
    assert two.run("result", "list", "pages").out == "a\tfine\n"


def test_a_torn_line_in_the_spool_spoils_no_other(repo, one):
    one.run("result", "put", "pages", "a")
    [spool] = repo.path.glob(".passdown/local/hub/*.spool")
    spool.write_bytes(spool.read_bytes() + b'0123 {"v":1,"ty')
    one.run("result", "put", "pages", "b")
    repo.git("worktree", "remove", "--force", str(one.path))
    assert pending(repo, *"abc") == ["c"]


def test_keys_that_differ_only_in_a_secret_stay_apart(repo):
    first, second = (f"/feed?token=abc{number}xyz" for number in (1, 2))
    repo.run("result", "put", "pages", first)
    assert pending(repo, first, second) == [second]
    assert "abc1xyz" not in repo.run("log", "--json").out


@pytest.mark.parametrize("key", ["", "two\nlines", "x" * 901, "bell\a"])
def test_a_bad_key_is_refused(repo, key):
    assert "key" in repo.run("result", "put", "pages", key, code=2).err
    assert repo.events("--type", "result.stored") == []


def test_the_loop_helper_resumes_after_a_crash(repo):
    project, calls = repo.project(), []

    def work(key):
        calls.append(key)
        if calls == ["a", "b"]:
            raise RuntimeError
        return key.upper()

    with pytest.raises(RuntimeError):
        project.run_batch("pages", iter("abc"), work)
    assert repo.status()["batches"] == ["pages: 1 of 3 done, last a"]
    assert project.run_batch("pages", list("abc"), work) == {"a": "A", "b": "B", "c": "C"}
    assert calls == ["a", "b", "b", "c"]
    with pytest.raises(BadInput):
        project.run_batch("pages", "abc", work)


def test_a_value_keeps_its_indentation(repo):
    repo.run("result", "put", "pages", "/loans", "-", stdin=b"  a:\n    b \n")
    assert repo.run("result", "list", "pages", "--json").json[0]["value"] == "  a:\n    b "


@pytest.mark.parametrize("secret_in", ["batch", "key", "value"])
@pytest.mark.parametrize("redactor", ["writer", "other"])
def test_a_redacted_result_counts_once(hub, repo, one, secret_in, redactor):
    words = {"batch": "pages", "key": "a", "value": "fine"}
    words[secret_in] += " quincejam4471x"
    one.run("result", "put", *words.values(), "--total", "3")
    repo.run("status", "--all")
    (one if redactor == "writer" else repo).run("redact", "quincejam4471x", "--why", "a secret")
    batch, key, value = (word.replace("quincejam4471x", MASK) for word in words.values())
    said = repo.run("status", "--all").out
    assert (said.count("Batch"), f"Batch {batch}: 1 of 3 done, last {key}" in said) == (1, True)
    assert repo.status()["batches"] == [f"{batch}: 1 of 3 done, last {key}"]
    assert repo.run("result", "list", batch).out == f"{key}\t{value}\n"
