"""`export sqlite`."""

import sqlite3
from contextlib import closing

import pytest

from support import CODEX


def query(file, sql):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(sql).fetchall()


def test_the_tables_join_and_are_masked(repo, tmp_path):
    file = tmp_path / "out.db"
    repo.run("export", "sqlite", "-o", file)
    repo.run("start", "F01", env=CODEX)
    repo.run("decide", "Card LIB-123456", "--why", "policy", env=CODEX)
    repo.session("F01", env=CODEX)
    repo.configure(mask=["LIB-[0-9]{6}"])

    repo.run("export", "sqlite", "-o", file)

    joined = """
        SELECT f.id, f.condition, s.agent, s.status, c.exit, d.why, d.stands, commits.subject
        FROM features f JOIN sessions s ON s.feature = f.id JOIN checks c ON c.session = s.id
        JOIN decisions d ON d.feature = f.id JOIN commits ON commits.session = s.id"""
    [(*row, subject)] = query(file, joined)
    assert row == ["F01", "works", "codex", "ended", 0, "policy", 1]
    assert "Make it work" in subject
    ids = [(event["id"],) for event in repo.events()]
    assert query(file, "SELECT id FROM events ORDER BY rowid") == ids
    assert query(file, "PRAGMA foreign_key_check") == []
    assert b"123456" not in file.read_bytes()

    repo.run("export", "sqlite", "--at", repo.events()[4]["id"], "-o", file)
    assert query(file, "SELECT count(*), sum(passes) FROM features") == [(4, 0)]


@pytest.mark.parametrize("name", ["app.txt", "shop.db", ".passdown/local/journal.db", "link"])
def test_no_other_file_is_replaced(repo, name):
    query(repo.path / "shop.db", "CREATE TABLE orders (id)")
    (repo.path / "link").symlink_to(".passdown/local/journal.db")
    before = (repo.path / name).read_bytes()

    repo.run("export", "sqlite", "-o", name, code=2)

    assert (repo.path / name).read_bytes() == before


def test_it_needs_a_file_in_a_folder_that_exists(repo):
    assert repo.refusal("export", "sqlite", code=2) == "usage"
    assert repo.refusal("export", "sqlite", "-o", "no/out.db", code=2) == "no-such-path"
