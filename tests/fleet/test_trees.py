"""The work trees of `run --workers`."""

import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from passdown.fleet.trees import Trees
from support import Repo

BRANCH = "passdown/F01-0"


def trees_of(repo):
    return Trees(repo.project()._workspace)


def on_branch(repo, name="1", branch=BRANCH):
    """A tree that a new run has put on a branch, and a handle on its folder."""
    tree = trees_of(repo).tree(name)
    tree.take(branch, repo.git("rev-parse", "main"))
    return tree, Repo(tree.root)


def test_a_tree_lies_outside_and_is_reused(repo):
    tree, work = on_branch(repo)
    assert not tree.root.is_relative_to(repo.path)
    assert work.git("branch", "--show-current") == BRANCH
    work.session("F01")
    tree.release()
    assert work.git("branch", "--show-current") == work.git("status", "--short") == ""
    assert repo.git("show", f"{BRANCH}:F01.txt") == "F01 works"
    assert repo.git("status", "--short") == ""
    assert trees_of(repo).tree("1").root == tree.root


def test_threads_get_trees_and_ports_of_their_own(repo):
    trees, trunk = trees_of(repo), repo.git("rev-parse", "HEAD")

    def work(name):
        tree = trees.tree(name)
        tree.take(f"passdown/{name}", trunk)
        Repo(tree.root).write("mine", name)
        tree.release()
        return tree.variables

    with ThreadPoolExecutor(6) as pool:
        variables = list(pool.map(work, "123456"))
    assert [each["PASSDOWN_WORKER"] for each in variables] == [*"123456"]
    assert len({each["PASSDOWN_PORT"] for each in variables}) == 6
    assert [repo.git("show", f"passdown/{name}:mine") for name in "123456"] == [*"123456"]


def test_a_port_stays_the_same_while_it_is_free(repo):
    def port():
        return int(trees_of(repo).tree("1").variables["PASSDOWN_PORT"])

    first = port()
    assert port() == first
    with socket.create_server(("127.0.0.1", first)):
        assert port() != first


@pytest.mark.parametrize("harm", ["none", "lock", "deleted", "switched"])
def test_any_tree_goes_on_with_what_a_kill_left(repo, harm):
    _, work = on_branch(repo, "2")
    work.run("start", "F01")
    work.run("note", "The model is written")
    work.write("half.txt", "half\n")
    if harm == "lock":
        lock = Repo(work.git("rev-parse", "--absolute-git-dir")).write("index.lock", "")
        os.utime(lock, (0, 0))
    elif harm == "deleted":
        work.git("add", "half.txt")
        shutil.rmtree(work.path)
    elif harm == "switched":
        work.git("switch", "-qc", "mine")
    _, work = on_branch(repo, "1")
    assert work.read("half.txt") == "half\n"
    assert "The model is written" in work.run("start", "F01").out
