"""Connects to a hub. All that differs between SQLite and PostgreSQL is in this module."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socket import SHUT_RDWR, socket
from threading import Thread
from typing import Any
from zlib import crc32

from sqlalchemy import URL, Connection, Dialect, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from passdown.migrations import NEWEST, OLDEST_READER
from passdown.model.errors import HubFailed, HubReadOnly
from passdown.model.masking import MASK, Masker
from passdown.model.text import one_line

CONNECT_SECONDS = 3
LOCK_SECONDS = 30
ANSWER_SECONDS = 10  # For one transaction, besides its wait for the lock.

_FIRST_HUB = 2  # The revision that makes the hub's tables.
_FORMS = "Write it as postgresql://USER@HOST/DATABASE or sqlite:///PATH."
# These find a dead network. A server that is alive and silent is left to `_hang_up_when_late`.
_POSTGRESQL = {
    "connect_timeout": CONNECT_SECONDS,
    "tcp_user_timeout": 5000,
    "keepalives_idle": 5,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "application_name": "passdown",
}
_READ_ONLY = ("25006", "42501", "SQLITE_READONLY")  # SQLSTATE codes, and SQLite's own name.
_NOW = "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"
# A holder that freezes is cut off by the server, and so cannot stop the whole team.
_LIMITS = (
    f"set_config('lock_timeout', '{LOCK_SECONDS}s', true),"
    f" set_config('idle_in_transaction_session_timeout', '{LOCK_SECONDS // 2}s', true)"
)
_PREPARE_AFTER = 2  # Uses of a statement. Most commands hang up before preparing would pay.


class Database:
    def __init__(self, address: str, base: str) -> None:
        """`address` is a URL or an absolute path. A relative path in a URL starts at `base`."""
        self._url = url = _parse(address, base)
        self._is_file = url.drivername == "sqlite"
        port = f":{url.port}" if url.port else ""
        host = url.host or ",".join(url.normalized_query.get("host", ()))
        server = f"postgresql://{host}{port}/{url.database or ''}"
        self.name = self._scrubbed(str(url.database) if self._is_file else server)
        self._is_ready = False
        self._deadline = math.inf  # Of the transaction that is open.
        # We begin SQLite's transactions ourselves: the driver would not take the lock in time.
        settings: dict[str, object] = {"isolation_level": None, "timeout": LOCK_SECONDS}
        if not self._is_file:
            settings = {key: value for key, value in _POSTGRESQL.items() if key not in url.query}
            settings["prepare_threshold"] = None  # Until `lock` has seen that there is no pooler.
        try:
            self._engine = create_engine(url, connect_args=settings)
        except ImportError:
            remedy = "Install passdown with its `postgres` extra, or add `psycopg[binary]`."
            raise HubFailed("A hub on PostgreSQL needs psycopg.", remedy) from None
        self._driver: Any = None  # PostgreSQL's connection, from before its first query.
        if not self._is_file:
            event.listen(self._engine, "do_connect", self._connect)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self, *, may_create: bool = False) -> Iterator[Connection | None]:
        """None for a database that has no hub in it yet. Nothing is written."""
        if self._is_file and not may_create and not os.path.exists(self._url.database or ""):
            raise HubFailed(f"There is no hub at {self.name}.", "Check the path.")
        with self._transaction("BEGIN") as connection:
            yield connection if self._is_ready or self._version(connection) >= _FIRST_HUB else None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """On PostgreSQL it keeps no other writer out until `lock` is called."""
        if not self._is_ready:
            self._prepare()
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def lock(self, connection: Connection, name: str, *, sharing: str = "") -> float:
        """Holds `name` alone, and `sharing` with others, until the transaction ends.

        Returns the time at which it got them. SQLite has one writer at a time anyway.
        """
        if self._is_file:
            return time.time()
        locks, names = "pg_advisory_xact_lock(%s::bigint)", [name]
        if sharing:
            locks, names = f"pg_advisory_xact_lock_shared(%s::bigint), {locks}", [sharing, name]
        query = f"SELECT {_LIMITS}, {locks}, pg_backend_pid(), {_NOW}"
        keys = tuple(crc32(name.encode()) for name in names)
        *_, process, now = connection.exec_driver_sql(query, keys).one()
        # A pooler may lose prepared statements. It greets us with a process id that it made up.
        if process == self._driver.info.backend_pid:
            self._driver.prepare_threshold = _PREPARE_AFTER
        return float(now)

    def now(self, connection: Connection) -> float:
        """The hub's clock, which times every lease."""
        return time.time() if self._is_file else float(connection.scalar(text(f"SELECT {_NOW}")))

    def vacuum(self) -> None:
        """Writes the tables anew, without what was deleted from them."""
        command = "VACUUM" if self._is_file else "VACUUM FULL hub_events, hub_workers, hub_loops"
        try:
            with self._engine.connect() as connection:
                if not self._is_file:
                    connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql(command)
        except SQLAlchemyError as error:
            raise self._explained(error) from None

    def _prepare(self) -> None:
        with self._transaction("BEGIN") as connection:
            if self._version(connection) >= NEWEST:
                return
        from passdown.store.migrate import upgrade

        with self._transaction("BEGIN IMMEDIATE") as connection:
            self.lock(connection, "schema")
            if self._version(connection) < NEWEST:
                upgrade(connection)
        self._is_ready = True

    def _version(self, connection: Connection) -> int:
        tables = set(inspect(connection).get_table_names())
        if not tables & {"alembic_version", "events"}:
            return 0
        if not tables >= {"alembic_version", "file_events"}:
            cause = f"The database at {self.name} belongs to something else."
            raise HubFailed(cause, "Give the hub a database of its own.")
        version = int(connection.scalar(text("SELECT version_num FROM alembic_version")))
        if version > NEWEST and connection.scalar(text(OLDEST_READER)) > NEWEST:
            cause = f"The hub at {self.name} was written by a newer passdown."
            raise HubFailed(cause, "Upgrade passdown.")
        self._is_ready = version >= NEWEST
        return version

    @contextmanager
    def _transaction(self, sqlite_begin: str) -> Iterator[Connection]:
        seconds = ANSWER_SECONDS + (LOCK_SECONDS if sqlite_begin == "BEGIN IMMEDIATE" else 0)
        self._deadline = time.monotonic() + seconds
        try:
            with self._engine.begin() as connection:
                if self._is_file:
                    connection.exec_driver_sql(sqlite_begin)
                yield connection
        except SQLAlchemyError as error:
            if not self._is_file and time.monotonic() >= self._deadline:
                raise HubFailed(f"The hub at {self.name} gave no answer in {seconds} s.") from None
            raise self._explained(error) from None  # A chained error could show the password.
        finally:
            self._deadline = math.inf

    def _connect(self, dialect: Dialect, _: object, words: Any, settings: Any) -> Any:
        self._driver = dialect.connect(*words, **settings)
        Thread(target=self._hang_up_when_late, args=[self._driver], daemon=True).start()
        return self._driver

    def _hang_up_when_late(self, driver: Any) -> None:
        """psycopg waits for an answer without limit, but it notices a closed socket."""
        while not driver.closed:
            if time.monotonic() >= self._deadline:
                with suppress(OSError), socket(fileno=os.dup(driver.fileno())) as line:
                    line.shutdown(SHUT_RDWR)
                return
            time.sleep(1)

    def _explained(self, error: SQLAlchemyError) -> HubFailed:
        cause = error.orig if isinstance(error, DBAPIError) else error
        code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", "")
        said = one_line(
            self._scrubbed(str(cause).partition("\n")[0].rpartition("failed: ")[2]), 160
        )
        message = f"The hub at {self.name} cannot be used: {said.rstrip('.')}."
        if code in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            return HubFailed(message, "Move the file away; the work trees will fill a new one.")
        return (HubReadOnly if code.startswith(_READ_ONLY) else HubFailed)(message)

    def _scrubbed(self, message: str) -> str:
        for secret in (self._url.password, *self._url.normalized_query.get("password", ())):
            message = message.replace(secret, MASK) if secret and len(secret) > 3 else message
        return Masker().mask(message)  # A hub serves many projects, and is opened outside any.


def _parse(address: str, base: str) -> URL:
    """No error repeats the address: in one that is malformed, the password could be anywhere."""
    if os.path.isabs(address):
        return URL.create("sqlite", database=address)
    try:
        url = _with_hosts(address)
    except (ArgumentError, ValueError):
        raise HubFailed("The hub's URL cannot be read.", _FORMS) from None
    kind = url.get_backend_name()
    if kind == "sqlite" and url.database and not url.host:
        return URL.create("sqlite", database=os.path.join(base, url.database))
    if kind not in ("postgresql", "postgres"):
        raise HubFailed("The hub's URL names no database that passdown knows.", _FORMS)
    if "@" in f"{url.host}{url.query.get('host')}{url.database}{''.join(url.query)}":
        raise HubFailed("The hub's URL has a second @.", "In a password, write it as %40.")
    return url.set(drivername="postgresql+psycopg")


def _with_hosts(address: str) -> URL:
    """libpq takes `h1:5432,h2:5433` in place of one host. SQLAlchemy wants those as a query."""
    found = re.fullmatch(r"(postgres[\w+]*://(?:[^@]*@)?)([^/?@]*,[^/?@]*)([/?][^@]*)?", address)
    if found is None:
        return make_url(address)
    servers = [make_url(f"postgresql://{server}") for server in found[2].split(",")]
    hosts, ports = (
        ",".join(str(getattr(s, part) or "") for s in servers) for part in ("host", "port")
    )
    return make_url(found[1] + (found[3] or "")).update_query_dict({"host": hosts, "port": ports})
