"""Looks for secrets in all that is about to leave the sender's machine."""

import re
from collections.abc import Callable, Iterable, Iterator
from shlex import quote
from typing import NamedTuple

from passdown.store.git.history import Commit
from passdown.store.git.transfer.workbench import SUBMODULE, Layers, Workbench
from passdown.store.model.errors import Refused
from passdown.store.model.event import Event
from passdown.store.model.facts import HandoffAdopted, ListAdopted, LogAdopted
from passdown.store.model.masking import find_secret
from passdown.store.model.text import one_line

_SECRET_NAME = re.compile(r"(^|/)(\.env(\.(local|prod\w*))?|\.netrc|\.pgpass|[^/]+\.(p12|pfx))$")
# In source code, `connect(password=password)` passes a variable on.
_VARIABLE = re.compile(r"= *[A-Za-z_][\w.]*(?=[,()\[])")
_LEGIBLE = re.compile(rb"[\t\n\r -~]{14,}")


class Suspect(NamedTuple):
    path: str
    what: str
    can_leave_out: bool = False


def in_work(bench: Workbench, work: Layers) -> Iterator[Suspect]:
    for path in work.unfinished:
        old, *versions = (layer.get(path) for layer in work)
        before = old.id if old and old.mode != SUBMODULE else None
        for new in filter(None, dict.fromkeys(versions)):
            if new != old and (what := _in_change(bench, path, before, new.id)):
                yield Suspect(path.removeprefix(bench.inner), what, can_leave_out=True)
                break


def in_commits(
    bench: Workbench, commits: Iterable[Commit], is_ours: Callable[[str], bool]
) -> Iterator[Suspect]:
    """A file that a later commit removed is still in the bundle."""
    for commit in commits:
        message = bench.blob(commit.id).partition(b"\n\n")[2].decode(errors="replace")
        if what := _in_text(message):
            yield Suspect(commit.id[:7], f"{what} of its commit message")
        for path, change in commit.changes.items():
            is_new = change.after and not is_ours(path)
            if is_new and (what := _in_change(bench, path, change.before, change.after or "")):
                yield Suspect(path.removeprefix(bench.inner), f"{what}, in commit {commit.id[:7]}")


def in_events(events: Iterable[Event]) -> Iterator[Suspect]:
    """Other text was masked on its way in. Adopted text stays whole."""
    for event in events:
        fact = event.data
        if isinstance(fact, ListAdopted | LogAdopted | HandoffAdopted) and (
            what := _in_text(fact.text)
        ):
            yield Suspect(fact.path, f"{what}, as event {event.id[:7]} adopted it")


def require_none(suspects: Iterable[Suspect], is_allowed: Callable[[str], bool]) -> None:
    if not (found := [suspect for suspect in suspects if not is_allowed(suspect.path)]):
        return
    named = "; ".join(f"{one_line(s.path)} seems to hold {s.what}" for s in found[:5])
    more = f"; and {len(found) - 5} more" if len(found) > 5 else ""
    path = quote(one_line(found[0].path))
    remedy = f"Leave it out with `--leave-out {path}`" if found[0].can_leave_out else "Remove it"
    raise Refused(
        f"Nothing was exported: {named}{more}.",
        f"{remedy}, or send it anyway with `--allow-secret {path}`.",
    )


def _in_change(bench: Workbench, path: str, before: str | None, after: str) -> str | None:
    """Only new lines count. The receiver has the others, or they are found where they came in."""
    known = set(_text(bench, before).splitlines()) if before else set()
    lines = ("" if line in known else line for line in _text(bench, after).splitlines())
    if what := _in_text("\n".join(lines)):
        return what
    return "secrets, by its name" if _SECRET_NAME.search(path) and not before else None


def _in_text(text: str) -> str | None:
    found = find_secret(text)
    if found and found[1] == "a secret setting":
        found = find_secret(_VARIABLE.sub("=$", text))
    return f"{found[1]} in line {found[0]}" if found else None


def _text(bench: Workbench, blob: str) -> str:
    """Of a binary or UTF-16 file, only what is legible."""
    content = bench.blob(blob)
    if b"\0" in content:
        content = b"\n".join(_LEGIBLE.findall(content.replace(b"\0", b"")))
    return content.decode(errors="replace")
