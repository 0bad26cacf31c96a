"""Brings a database to the newest schema. Heavy: import it only when that is needed."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, NullPool, create_engine

from passdown import migrations


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Migrates inside the caller's transaction, which must hold the database's write lock."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", migrations.__path__[0].replace("%", "%%"))
    command.upgrade(config, revision)
    if connection.dialect.name == "sqlite":
        # Everyday commands read this number, to learn without Alembic that they need none.
        reached = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        connection.exec_driver_sql(f"PRAGMA user_version = {int(reached)}")


def upgrade_file(path: Path, revision: str = "head") -> None:
    """Migrates a SQLite file, wholly or not at all."""
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,
        # The driver would not begin a transaction for DDL, so we begin it ourselves.
        connect_args={"isolation_level": None, "timeout": 60},
    )
    with engine.begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        upgrade(connection, revision)
