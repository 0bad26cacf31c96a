"""Unpacks a packet's code beside the checkout, checks it, and compares the two."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from passdown.api.handoff import archive, handed_over
from passdown.api.handoff.lookup import Found, finding
from passdown.api.workspace import Workspace
from passdown.exports.packets.manifest import ASK_AGAIN, MANIFEST
from passdown.exports.packets.reports import Checkout, Contents, Packet
from passdown.store.git.code import Code, printable
from passdown.store.git.transfer import parcel
from passdown.store.git.transfer.workbench import Layers, Workbench, differing, workbench
from passdown.store.journal.journal import Journal
from passdown.store.model.config import Config
from passdown.store.model.custody import HANDED_OVER
from passdown.store.model.errors import BadInput
from passdown.store.model.event import Event
from passdown.store.model.facts import PacketAnswered, PacketOffered, SessionEnded
from passdown.store.model.text import one_line, some
from passdown.store.places import FOLDER


class Arrival(NamedTuple):
    """A packet, with as much of its code as this clone can make sense of."""

    found: Found
    bench: Workbench | None = None  # None without git.
    head: str | None = None  # None where neither the clone nor the packet holds that commit.
    work: Layers | None = None  # None without a portable form, or without its base commit.
    lacks_base: bool = False


def show(workspace: Workspace, name: str | Path) -> Packet:
    with arriving(workspace, name) as arrival, journal_if_any(workspace) as journal:
        checkout = compare(workspace, arrival, journal) if journal or arrival.bench else None
        packet = arrival.found.packet(journal)
        return structs.replace(packet, contents=_contents(arrival, str(name)), checkout=checkout)


@contextmanager
def arriving(workspace: Workspace, name: str | Path) -> Iterator[Arrival]:
    with finding(workspace, name) as found:
        if not workspace.git.usable:
            yield Arrival(found)
            return
        with workbench(workspace.git) as bench:
            yield _unpack(bench, found)


@contextmanager
def journal_if_any(workspace: Workspace) -> Iterator[Journal | None]:
    """A receiver's clone may be from before `passdown init`."""
    with (
        workspace.journal(thorough=True) if workspace.home.is_set_up() else nullcontext() as journal
    ):
        yield journal


def compare(workspace: Workspace, arrival: Arrival, journal: Journal | None) -> Checkout:
    found, bench, sent = arrival.found, arrival.bench, arrival.found.offer.code
    paths = (
        found.offer.brief.list_path or "features.json",
        found.offer.brief.log_path or "progress.txt",
    )
    code = Code(workspace.git, workspace.config if journal else Config(*paths))
    result = Checkout(
        lacks_base=arrival.lacks_base, events=_newer(found, journal) if journal else 0
    )
    if bench is None:
        result.changed = ["the code"] if code.fingerprint != sent.fingerprint else []
    else:
        known = arrival.head or (sent.base and bench.commit_id(sent.base))
        if known or sent.head is None:
            result.commits = _count(workspace, bench, code, bench.head, known)
        here = code.changes
        is_same = code.fingerprint == sent.fingerprint
        result.changed = [] if is_same else _own_changes(workspace, arrival, journal, here)
        lacks_commits = arrival.head is None or _count(
            workspace, bench, code, arrival.head, bench.head
        )
        lacks_files = not result.commits and sent.uncommitted.keys() - here.keys()
        result.lacks_work = bool((sent.head and lacks_commits) or (lacks_files and not is_same))
    result.moved_on = bool(result.commits or result.changed or result.events)
    return result


def _unpack(bench: Workbench, found: Found) -> Arrival:
    sent, portable = found.offer.code, found.archive
    if portable is None:
        return Arrival(found, bench, sent.head and bench.commit_id(sent.head))
    bundle = portable.code.get(parcel.BUNDLE)
    needed = parcel.prerequisites(bundle) if bundle else [sent.head] if sent.head else []
    if not all(map(bench.commit_id, needed)):
        return Arrival(found, bench, lacks_base=True)
    if sent.head and not sent.head.isalnum():
        raise BadInput("The packet names no commit as its last.", ASK_AGAIN)
    work = parcel.unpack(bench, sent.head, portable.code)
    base = bench.listing(sent.base and bench.commit_id(sent.base))
    paths = differing(base, *work)
    archive.require_small(parcel.size(bench, work.files, paths))
    local = f"{bench.inner}{FOLDER}/local/".casefold()
    escaping = {path for layer in work for path in parcel.escapes(bench, layer, paths)}
    if escaping:
        cause = f"The packet's {some(sorted(escaping))} is a path or link that leaves the folder."
        raise BadInput(cause, ASK_AGAIN)
    names = (f"{path.casefold()}/" for path in paths if any(path in layer for layer in work))
    if any(name.startswith(local) or name == local.removesuffix("local/") for name in names):
        raise BadInput(f"The packet would write into {FOLDER}/local, which is private.", ASK_AGAIN)
    return Arrival(found, bench, sent.head, work)


def _count(
    workspace: Workspace, bench: Workbench, code: Code, tip: str | None, known: str | None
) -> int:
    """The commits up to `tip` that are not behind `known`, less those of passdown's files alone."""
    if tip is None:
        return 0
    span = [tip, *([f"^{known}"] if known else [])]
    command = ("-C", str(workspace.home.root), "rev-list", "--count", *span, "--", *code.pathspec)
    return int(bench.ask(*command) or 0)


def _own_changes(
    workspace: Workspace, arrival: Arrival, journal: Journal | None, here: dict[str, str | None]
) -> list[str]:
    """Uncommitted changes that are neither the packet's nor what was handed over from here."""
    found, prefix = arrival.found, arrival.bench.inner if arrival.bench else ""
    sent = handed_over.recall(journal, found.archive.events) if journal and found.archive else {}

    def is_known(path: str, blob: str | None) -> bool:
        versions = [*sent.get(prefix + path, [])]
        versions += [arrival.work.files.get(prefix + path)] if arrival.work else []
        known = [found.offer.code.uncommitted.get(path, ""), *(v and v.id for v in versions)]
        return blob in known or archive.is_packet(workspace.home.root / path)

    return [path for path, blob in here.items() if not is_known(path, blob)]


def _newer(found: Found, journal: Journal) -> int:
    """Events that the packet's sender had not seen, apart from those of the handoff itself."""
    if found.archive is None:
        return sum(map(_is_work, journal.table.after(found.event.position)))
    seen = {event.id for event in found.archive.events}
    return sum(_is_work(event) for event in journal.table.after() if event.id not in seen)


def _is_work(event: Event) -> bool:
    if isinstance(event.data, SessionEnded):
        return not (event.data.cut or "").startswith(HANDED_OVER)
    return not isinstance(event.data, PacketOffered | PacketAnswered)


def _contents(arrival: Arrival, name: str) -> Contents | None:
    portable, bench, sent = arrival.found.archive, arrival.bench, arrival.found.offer.code
    if portable is None:
        return None
    contents = Contents(
        file=printable(name),
        bytes=portable.file.stat().st_size,
        parts=[*portable.manifest.files, MANIFEST],
        events=len({event.id for event in portable.events}),
        base=sent.base,
        uncommitted=list(sent.uncommitted),
    )
    if bench and arrival.work:
        contents.uncommitted = [
            printable(p.removeprefix(bench.inner)) for p in arrival.work.unfinished
        ]
    if bench and arrival.head and (bundle := portable.code.get(parcel.BUNDLE)):
        known = (f"^{commit}" for commit in parcel.prerequisites(bundle))
        commits = bench.commits(arrival.head, *known, first_parent=False)
        contents.commits = [f"{c.id[:7]} {one_line(c.subject, 100)}" for c in commits]
    return contents
