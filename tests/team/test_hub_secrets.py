"""A text that is masked after it was sent leaves the hub too."""

from pathlib import Path

import pytest
from sqlalchemy import select

from passdown.store.schema import metadata
from passdown.team.hub.database import Database
from passdown.team.hub.ledger import Ledger

pytestmark = pytest.mark.usefixtures("no_sender")

SECRET = "quincejam4471x"
KNOWN = {"SHOP_API_TOKEN": SECRET}


def held(url):
    """Every row of every table, and for SQLite the free pages too."""
    database = Database(url, ".")
    with database.reading() as connection:
        tables = [table for name, table in metadata.tables.items() if name.startswith("hub_")]
        rows = [tuple(row) for table in tables for row in connection.execute(select(table))]
    database.close()
    file = Path(url.removeprefix("sqlite:///"))
    return repr([rows, file.read_bytes() if url.startswith("sqlite") else b""])


@pytest.fixture
def sent(repo, named_hub):
    repo.run("start", "F01")
    repo.run("note", f"it is {SECRET}")
    repo.run("result", "put", "pages", f"/{SECRET}", "fine")
    repo.run("sync")
    assert SECRET in held(named_hub)
    return repo


@pytest.mark.parametrize("command", [("sync",), ("end", "--state", "s", "--next", "n")])
def test_a_secret_that_becomes_known_leaves_the_hub(sent, named_hub, command):
    sent.run(*command, env=KNOWN)
    assert SECRET not in held(named_hub)
    assert "it is [masked]" in held(named_hub)


def test_any_write_tells_the_hub_of_a_new_secret(sent, named_hub):
    sent.run("note", "more", env=KNOWN)
    sent.run("status", "--all")
    assert SECRET not in held(named_hub)


def test_a_redaction_reaches_a_hub_that_was_down(sent, named_hub, dead_hub):
    sent.run("redact", SECRET, "--why", "a login", env={"PASSDOWN_HUB": dead_hub})
    sent.run("status", "--all")
    assert SECRET not in held(named_hub)


def test_sync_purges_a_hub_that_holds_an_event_beside_its_replacement(sent, named_hub, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Ledger, "erase", lambda *_: False)
        sent.run("sync", env=KNOWN)
    assert SECRET in held(named_hub)
    sent.run("sync")
    assert SECRET not in held(named_hub)


def test_a_replaced_event_that_waits_in_the_spool_is_never_sent(one, named_hub, monkeypatch):
    one.run("note", f"it is {SECRET}")
    one.run("redact", SECRET, "--why", "a login", env={"PASSDOWN_HUB": "sqlite:////dev/null/hub"})
    monkeypatch.setattr(Ledger, "erase", lambda *_: False)
    one.run("status", "--all")
    assert SECRET not in held(named_hub)
