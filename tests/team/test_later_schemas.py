"""A later passdown migrates a database, local or hub. Only a breaking change shuts this one out."""

import shutil
from unittest import mock

import pytest
from durability_support import DATABASE
from sqlalchemy import create_engine
from team_support import workers

from passdown import migrations
from passdown.store.migrate import upgrade

LATER = migrations.NEWEST + 1
ADDITIVE = ["CREATE TABLE weather (day INTEGER)", "CREATE INDEX by_folder ON files (folder, name)"]
BREAKING = [
    "ALTER TABLE events RENAME COLUMN line TO bytes",
    "ALTER TABLE hub_events RENAME COLUMN line TO bytes",
    f"UPDATE compatibility SET oldest_reader = {LATER}",
]


@pytest.fixture
def migrate(tmp_path):
    """Runs the real history on a database, and then one more revision with these statements."""

    def migrate(url, statements):
        history = shutil.copytree(migrations.__path__[0], tmp_path / "migrations")
        (history / "versions/later.py").write_text(
            "from alembic import op\n"
            f"revision, down_revision = '{LATER:04}', '{migrations.NEWEST:04}'\n"
            f"def upgrade():\n    for statement in {statements!r}:\n        op.execute(statement)\n"
        )
        engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
        with mock.patch.object(migrations, "__path__", [str(history)]), engine.begin() as database:
            upgrade(database)
            version = database.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        engine.dispose()
        assert int(version) == LATER

    return migrate


def test_work_goes_on_in_a_database_with_a_later_addition(repo, migrate):
    repo.run("start")
    migrate(f"sqlite:///{repo.path / DATABASE}", ADDITIVE)
    repo.run("note", "a step")
    repo.run("verify")
    repo.run("rebuild")
    assert len(repo.events("--grep", "a step")) == 1


def test_a_database_with_a_later_breaking_change_is_left_alone(repo, migrate):
    repo.run("start")
    migrate(f"sqlite:///{repo.path / DATABASE}", BREAKING)
    before = (repo.path / DATABASE).read_bytes()
    for command in (["status"], ["note", "a step"], ["verify"], ["rebuild"]):
        assert "Upgrade passdown" in repo.run(*command, code=3).err
    assert (repo.path / DATABASE).read_bytes() == before


def test_work_goes_on_in_a_hub_with_a_later_addition(repo, named_hub, no_sender, migrate, tmp_path):
    far = repo.clone(tmp_path / "far")
    repo.run("start")
    migrate(named_hub, ADDITIVE)
    assert far.run("start", "--json").json["feature"] == "F02"
    assert workers(repo).keys() == {"F01", "F02"}


def test_a_hub_with_a_later_breaking_change_stops_no_work(repo, named_hub, no_sender, migrate):
    repo.run("start")
    migrate(named_hub, BREAKING)
    repo.run("note", "a step")
    assert "Upgrade passdown" in repo.run("sync", code=3).err
