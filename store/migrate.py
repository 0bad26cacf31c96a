"""Brings a database to the newest schema. Heavy: import it only when that is needed."""

import sqlite3
from threading import Lock

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection, StaticPool, create_engine
from sqlalchemy.exc import DBAPIError

from passdown import migrations

_ONE_AT_A_TIME = Lock()  # Alembic keeps the connection in globals, which threads would share.


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Migrates inside the caller's transaction, which must hold the database's write lock."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", migrations.__path__[0].replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(config, revision)
    if connection.dialect.name == "sqlite":
        # Everyday commands read this number, to learn without Alembic that they need none.
        reached = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        connection.exec_driver_sql(f"PRAGMA user_version = {int(reached)}")


def upgrade_sqlite(database: sqlite3.Connection, revision: str = "head") -> None:
    """Migrates an open SQLite database, wholly or not at all, and leaves it open."""
    engine = create_engine("sqlite://", creator=lambda: database, poolclass=StaticPool)
    try:
        with engine.begin() as connection:
            # The driver would not begin a transaction for DDL, so we begin it ourselves.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            upgrade(connection, revision)
    except DBAPIError as error:
        raise error.orig or error from None
