"""What the durability tests share: ways to break things, and the checks that follow."""

import errno
import io
import json
import os
import shutil
import signal
import sqlite3
import sys
import time
import traceback
from contextlib import closing, suppress
from itertools import count

import pytest

from support import Repo

DATABASE = ".passdown/local/journal.db"
PENDING = ".passdown/local/pending.jsonl"
CONFIG = ".passdown/config.toml"
VIEWS = ("features.json", "progress.txt", "HANDOFF.md")

# The calls by which a process changes what outlives it. Between two of them lies one step.
EFFECTS = {"write", "flush", "fsync", "replace", "unlink", "mkdir", "commit", "backup", "fork_exec"}


def ids(repo, *options):
    return [event["id"] for event in repo.events(*options)]


def views(repo, names=VIEWS):
    return {name: (repo.path / name).read_bytes() for name in names}


def sql(repo, *statements):
    with closing(sqlite3.connect(repo.path / DATABASE)) as connection, connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


def saved(repo):
    return [file.read_bytes() for file in (repo.path / ".passdown/local/saved").glob("*")]


def file_with(repo, text):
    (file,) = [file for file in repo.journal_files() if text.encode() in file.read_bytes()]
    return file


def list_says(repo):
    return [entry["id"] for entry in json.loads(repo.read("features.json")) if entry["passes"]]


def assert_settles(repo, scratch):
    """No alarm, nothing doubled, and after `rebuild` the views of a fresh clone."""
    assert repo.run("verify", "--json").json["problems"] == []
    before = ids(repo, "--all")
    assert len(before) == len(set(before))
    repo.run("rebuild")
    assert ids(repo, "--all") == before, "a stale view was taken for a hand edit"
    assert not repo.events("--all", "--type", "edit.noticed")
    fresh = Repo(scratch)
    repo.git("checkout-index", "--all", f"--prefix={scratch}/")
    for name in VIEWS[:2]:
        (scratch / name).unlink()
    fresh.run("rebuild")
    assert views(fresh, VIEWS[:2]) == views(repo, VIEWS[:2])
    assert list_says(repo) == repo.passing()


def fork(repo, arguments, prepare=lambda: None):
    """Runs a command in a copy of this process, whose imports are warm. Returns its pid."""
    if pid := os.fork():
        return pid
    code = 99
    try:
        os.setpgid(0, 0)
        prepare()
        result = repo.run(*arguments, code=None)
        sys.setprofile(None)
        code = result.code
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def at_step(step, action, effects=EFFECTS):
    """Calls `action` just before this process's effect number `step`."""
    steps = count()

    def watch(frame, event, function):
        is_effect = event == "c_call" and function.__name__ in effects
        if is_effect and not _is_in_memory(function.__self__) and next(steps) == step:
            action(function)

    return lambda: sys.setprofile(watch)


def _is_in_memory(receiver):
    """Text has a `replace` too, and the command's own output goes to a buffer."""
    return isinstance(getattr(receiver, "buffer", receiver), str | bytes | io.BytesIO)


def die(_):
    os.kill(os.getpid(), signal.SIGKILL)


def run_out_of_space(function):
    if isinstance(function.__self__, sqlite3.Connection):
        if not function.__self__.in_transaction:
            return  # Such a commit writes nothing.
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorname = "SQLITE_FULL"
        raise error
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def kill_after(pid, seconds):
    """Kills the whole process group, as a terminal or an agent's tool does."""
    time.sleep(seconds)
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    return wait(pid)


def strides(quick):
    """The quick suite tries every so many steps, and the stress run tries them all."""
    return pytest.mark.parametrize("stride", [quick, pytest.param(1, marks=pytest.mark.stress)])


def each_step(original, tmp_path, arguments, action, stride, effects=EFFECTS):
    """Runs a command on a new copy for each of its steps. Yields the copy and the exit code."""
    reached = tmp_path / "reached"

    def act(function):
        reached.touch()
        action(function)

    for step in count(0, stride):
        repo = original.copy(tmp_path / f"step-{step}")
        code = wait(fork(repo, arguments, at_step(step, act, effects)))
        if not reached.exists():
            assert (code, step > 5) == (0, True)
            print(f"{step} steps")
            return
        reached.unlink()
        yield repo, code
        shutil.rmtree(repo.path, ignore_errors=True)
