"""Opens the local SQLite database, and has it created or upgraded when it needs that."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from passdown.migrations import NEWEST, OLDEST_READER
from passdown.model.errors import Damaged, EnvironmentFailed, PassdownError

T = TypeVar("T")

_ENVIRONMENT = ("FULL", "IOERR", "READONLY", "CANTOPEN", "PERM", "BUSY", "LOCKED", "NOMEM")


@contextmanager
def connect(path: Path, *, scratch: bool = False) -> Iterator[sqlite3.Connection]:
    """The caller holds the journal's lock. What it has not committed by the end is rolled back.

    With `scratch` it gets a copy, and the file stays as it is.
    """
    try:
        with closing(_scratch_copy(path) if scratch else _open(path)) as connection:
            version = _version(connection, path)
            if version < NEWEST:
                if version and not scratch:
                    _back_up(connection, path.with_name(f"{path.name}.v{version}.backup"))
                _upgrade(connection)
            # The rollback journal, since WAL can lose commits before SQLite 3.51.3 and needs
            # shared memory that container mounts lack. Truncating it is a commit that FULL syncs.
            connection.execute("PRAGMA journal_mode = TRUNCATE")
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # On macOS, a plain sync stops at a cache.
            connection.execute("PRAGMA cache_size = -16384")  # In KB, taken only as needed.
            yield connection
    except sqlite3.DatabaseError as error:
        raise _explained(error, path) from error


def open_as_it_is(path: Path) -> sqlite3.Connection:
    """For looking at a database that may be old or damaged."""
    connection = None
    try:
        connection = _open(path)
        _version(connection, path)
    except (sqlite3.DatabaseError, PassdownError) as error:
        if connection:
            connection.close()
        raise error if isinstance(error, PassdownError) else _explained(error, path) from None
    return connection


def rollback_file(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    rollback_file(path).unlink(missing_ok=True)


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

    def replace(self, changes: dict[bytes, bytes]) -> None:
        """Makes these changes in every value."""
        for key, value in list(self._values.items()):
            for old, new in changes.items():
                value = value.replace(old, new)
            self.set(key, msgspec.Raw(value))

    def take_over(self, values: dict[str, bytes], *prefixes: str) -> None:
        """Keeps some of what an earlier database remembered."""
        for key, value in values.items():
            if isinstance(key, str) and key.startswith(prefixes) and isinstance(value, bytes):
                self.set(key, msgspec.Raw(value))


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=60, isolation_level="IMMEDIATE")


def _scratch_copy(path: Path) -> sqlite3.Connection:
    """SQLite keeps a database with no name in memory, and only a large one in a temporary file."""
    try:
        return _copy(path, "")
    except sqlite3.OperationalError:  # There may be no room for that file.
        return _copy(path, ":memory:")


def _copy(path: Path, name: str) -> sqlite3.Connection:
    copy = sqlite3.connect(name, isolation_level="IMMEDIATE")
    try:
        if path.exists():
            with closing(_open(path)) as original:
                original.backup(copy)
    except sqlite3.Error:
        copy.close()
        raise
    return copy


def _version(connection: sqlite3.Connection, path: Path) -> int:
    """The number is stored twice, so that damage to it is never taken for another release."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version == NEWEST or not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        return version
    if (f"{version:04}",) not in connection.execute("SELECT version_num FROM alembic_version"):
        raise Damaged(f"{path} has lost its schema version.")
    if version > NEWEST and connection.execute(OLDEST_READER).fetchone()[0] > NEWEST:
        raise EnvironmentFailed(
            f"{path} was written by a newer passdown (schema {version}; this one knows {NEWEST}).",
            "Upgrade passdown. Nothing was changed.",
        )
    return version


def _back_up(connection: sqlite3.Connection, path: Path) -> None:
    remove(path)  # A kill may have left half of one.
    with closing(sqlite3.connect(path)) as backup:
        connection.backup(backup)


def _upgrade(connection: sqlite3.Connection) -> None:
    from passdown.store.migrate import upgrade_sqlite

    upgrade_sqlite(connection)


def _explained(error: sqlite3.DatabaseError, path: Path) -> PassdownError:
    name = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    if name.startswith(_ENVIRONMENT):
        remedy = "Free some space or mend the folder's permissions, then try again."
        return EnvironmentFailed(f"Cannot write {path}: {error}.", remedy)
    return Damaged(f"{path} is damaged: {error}.")
