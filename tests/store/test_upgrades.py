"""Every later version opens the golden project, and no version harms a later one's data.

`golden/` holds a project as the first release wrote it. Never write its journal, dump or config
again; when a view's format changes on purpose, change the file in `golden/views/`.
"""

import json
import shutil
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from durability_support import (
    CONFIG,
    DATABASE,
    EFFECTS,
    PENDING,
    die,
    each_step,
    fork,
    ids,
    sql,
    strides,
    views,
    wait,
)
from sqlalchemy import create_engine

from passdown.migrations import NEWEST
from passdown.model.catalog import TYPES
from passdown.store import files
from passdown.team.hub.schema import metadata  # With the tables of the local log.
from support import Repo

GOLDEN = Path(__file__).with_name("golden")
IDS = [line.split()[0] for line in (GOLDEN / "events.txt").read_text().splitlines()]
TRIGGERS = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'events'"
RELEASED_TYPES = 24  # The golden project was written by that release, and never changes.


@pytest.fixture
def golden(tmp_path):
    repo = Repo(tmp_path / "golden")
    shutil.copytree(GOLDEN / "journal", repo.path / ".passdown/journal")
    shutil.copytree(GOLDEN / "views", repo.path, dirs_exist_ok=True)
    repo.write(CONFIG, (GOLDEN / "config.toml").read_bytes())
    repo.write(PENDING, (GOLDEN / "pending.jsonl").read_bytes())
    with closing(sqlite3.connect(repo.path / DATABASE)) as database:
        database.executescript((GOLDEN / "database-1.sql").read_text("utf-8"))
    return repo


@pytest.mark.parametrize("lost", [None, DATABASE, ".passdown/journal"])
def test_the_golden_project_gives_the_same_events_and_views(golden, lost):
    expected = views(golden)
    for name in expected:
        (golden.path / name).unlink()
    if lost:
        (golden.path / lost).rename(golden.path.parent / "lost")
    golden.run("rebuild")
    assert (ids(golden), views(golden)) == (IDS, expected)
    assert golden.run("verify", "--json").json["notices"] == []


def test_the_golden_project_holds_every_released_type_of_event(golden):
    held = {event["type"] for event in golden.events()}
    assert len(held) == RELEASED_TYPES and held <= set(TYPES)


def test_verify_reads_an_old_database_and_leaves_it_old(golden):
    golden.run("verify")
    assert sql(golden, "PRAGMA user_version") == [(1,)]


def test_a_migration_takes_a_backup_and_keeps_events_and_triggers(golden):
    rows, triggers = sql(golden, "SELECT * FROM events"), sql(golden, TRIGGERS)
    assert ids(golden) == IDS
    assert sql(golden, "PRAGMA user_version") == [(NEWEST,)]
    assert (sql(golden, "SELECT * FROM events"), sql(golden, TRIGGERS)) == (rows, triggers)
    assert len(triggers) == 3
    with closing(sqlite3.connect(golden.path / f"{DATABASE}.v1.backup")) as backup:
        assert backup.execute("PRAGMA user_version").fetchone() == (1,)
        assert backup.execute("SELECT * FROM events").fetchall() == rows


def test_a_migration_forgets_how_followed_plans_were_read(golden):
    with closing(sqlite3.connect(golden.path / DATABASE)) as database, database:
        seen = b'{"TODO.md": ["stamp", "digest"]}'
        database.execute("REPLACE INTO memory VALUES ('plans', ?)", [seen])
    golden.run("status")
    assert "TODO.md" not in str(sql(golden, "SELECT value FROM memory WHERE key = 'plans'"))


@pytest.mark.parametrize("project", ["golden", "repo"])
def test_the_migrations_lead_to_the_schema(project, request):
    repo = request.getfixturevalue(project)
    repo.run("status")
    engine = create_engine(f"sqlite:///{repo.path / DATABASE}")
    with engine.connect() as connection, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*expression-based index")
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


def test_several_commands_that_meet_an_old_database_migrate_it_once(golden):
    pids = [fork(golden, ["note", f"racer {number}"]) for number in range(6)]
    assert [wait(pid) for pid in pids] == [0] * 6
    assert len(golden.events("--grep", "racer")) == 6


@strides(7)
def test_a_kill_at_each_statement_of_a_migration(golden, tmp_path, stride):
    versions = set()
    for repo, _ in each_step(golden, tmp_path, ["log"], die, stride, EFFECTS | {"execute"}):
        version = sql(repo, "PRAGMA user_version")[0][0]
        assert sql(repo, "SELECT version_num FROM alembic_version") == [(f"{version:04}",)]
        versions.add(version)
        assert ids(repo) == IDS
        repo.run("verify")
    assert versions == {1, NEWEST}


@pytest.mark.parametrize("command", [["status"], ["note", "a step"], ["verify"], ["rebuild"]])
def test_a_newer_database_is_left_alone(worked, command):
    sql(worked, "UPDATE alembic_version SET version_num = '0099'", "PRAGMA user_version = 99")
    sql(worked, "UPDATE compatibility SET oldest_reader = 99")
    before = (worked.path / DATABASE).read_bytes()
    assert "Upgrade passdown" in worked.run(*command, code=3).err
    assert (worked.path / DATABASE).read_bytes() == before


@pytest.mark.parametrize(
    "change", [{"type": "weather.changed"}, {"v": 2}, {"mood": "new", "data": {"text": "", "x": 1}}]
)
def test_a_newer_event_is_kept_byte_for_byte(worked, change):
    last = json.loads(worked.run("export", "events").out.splitlines()[-1])
    newer = last | {"clock": 500, "parents": [], "data": {"text": ["of another shape"]}} | change
    content = json.dumps(newer).encode() + b"\n"
    file = worked.write(files.path_of(files.name_of(content)), content)
    worked.commit_all("From a newer passdown")
    is_skipped = "mood" not in change
    assert ("newer passdown" in worked.run("status").out) == is_skipped
    assert ("newer passdown" in worked.run("verify").out) == is_skipped
    worked.run("end", "--state", "done", "--next", "more")
    file.write_bytes(b"")
    worked.run("rebuild")
    assert file.read_bytes() == content
