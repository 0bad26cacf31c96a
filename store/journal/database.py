"""Opens the local SQLite database, and has it created or upgraded when it needs that."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from passdown.migrations import NEWEST
from passdown.store.model.errors import Damaged, EnvironmentFailed, PassdownError

T = TypeVar("T")

_ENVIRONMENT = ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "BUSY", "LOCKED", "NOMEM")


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """The caller holds the journal's lock. What it has not committed by the end is rolled back."""
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level="IMMEDIATE")) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version != NEWEST:
                _upgrade(connection, path, version)
            # The rollback journal, since WAL can lose commits before SQLite 3.51.3 and needs
            # shared memory that container mounts lack. Truncating it is a commit that FULL syncs.
            connection.execute("PRAGMA journal_mode = TRUNCATE")
            connection.execute("PRAGMA synchronous = FULL")
            yield connection
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


class Memory:
    """Small values that one command leaves for the next. Losing them costs only time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._values: dict[str, bytes] = dict(connection.execute("SELECT key, value FROM memory"))

    def get(self, key: str, kind: type[T], default: T) -> T:
        try:
            return msgspec.json.decode(self._values[key], type=kind)
        except (KeyError, ValueError, TypeError):
            return default

    def set(self, key: str, value: object) -> None:
        encoded = msgspec.json.encode(value)
        if self._values.get(key) != encoded:
            self._connection.execute("REPLACE INTO memory VALUES (?, ?)", (key, encoded))
            self._values[key] = encoded


def _upgrade(connection: sqlite3.Connection, path: Path, version: int) -> None:
    from sqlalchemy.exc import DBAPIError

    from passdown.store.migrate import upgrade_file

    if version > NEWEST:
        raise EnvironmentFailed(
            f"{path} was written by a newer passdown (schema {version}; this one knows {NEWEST}).",
            "Upgrade passdown. Nothing was changed.",
        )
    if version:
        with closing(sqlite3.connect(path.with_name(f"{path.name}.v{version}.backup"))) as backup:
            connection.backup(backup)
    elif connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise Damaged(f"{path} has lost its schema version.")
    try:
        upgrade_file(path)
    except DBAPIError as error:
        raise error.orig or error from None


def _explained(error: sqlite3.DatabaseError, path: Path) -> PassdownError:
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    if name.startswith(_ENVIRONMENT):
        remedy = "Free some space or mend the folder's permissions, then try again."
        return EnvironmentFailed(f"Cannot write {path}: {error}.", remedy)
    return Damaged(f"{path} is damaged: {error}.")
