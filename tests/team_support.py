"""Hubs, and work trees that share one."""

import json
import os
import time
import uuid
from contextlib import contextmanager

import pytest
from sqlalchemy import make_url

from passdown.store.clone import Clone
from support import Repo


def server_url():
    if url := os.environ.get("TEST_POSTGRES_URL"):
        return url
    reason = "TEST_POSTGRES_URL names no server; try `.ci/postgres make test`"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def sql(url, *statements):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def changed(url, **parts):
    return make_url(url).set(**parts).render_as_string(hide_password=False)


@contextmanager
def new_database():
    server, name = server_url(), f"passdown_{uuid.uuid4().hex}"
    sql(server, f"CREATE DATABASE {name}")
    try:
        yield changed(server, database=name)
    finally:
        sql(server, f"DROP DATABASE {name} WITH (FORCE)")


def add_tree(repo, name):
    path = repo.path.parent / name
    repo.git("worktree", "add", "-q", "-b", name, str(path))
    return Repo(path)


def fall_silent(tree, seconds=3600):
    """Makes the work tree's last heartbeats that much older."""
    for file in (tree.path / ".passdown/local/sessions").glob("*.json"):
        then = file.stat().st_mtime - seconds
        os.utime(file, (then, then))


def workers(repo, **options):
    return {
        w["feature"]: w for w in repo.run("status", "--all", "--json", **options).json["workers"]
    }


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def sender_is_alive(repo):
    import fcntl

    for name in os.listdir(shared := Clone.around(str(repo.path)).shared):
        if name.endswith(".lock") and name != "spool.lock":
            with open(os.path.join(shared, name)) as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
    return False


class Inbox:
    """An `--exec` command that keeps what it gets, and fails while `broken`."""

    def __init__(self, folder):
        self._file, self.broken = folder / "alerts", folder / "broken"
        self.command = f"test ! -e '{self.broken}' && cat >> '{self._file}'"

    @property
    def alerts(self):
        lines = self._file.read_text().splitlines() if self._file.exists() else []
        return [json.loads(line) for line in lines]

    @property
    def statuses(self):
        return [alert["status"] for alert in self.alerts]
