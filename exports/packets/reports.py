"""What the handoff commands return, and how each reads as text."""

from collections.abc import Iterator

from msgspec import Struct

from passdown.store.model.facts import Brief
from passdown.store.model.rules.packets import PacketStatus
from passdown.store.model.text import counted, minute, one_line, some


class Contents(Struct, kw_only=True):
    """What a portable form holds."""

    file: str
    bytes: int
    parts: list[str]
    events: int
    base: str | None
    commits: list[str] = []  # Each with its subject, oldest first.
    uncommitted: list[str] = []
    left_out: list[str] = []


class Checkout(Struct, kw_only=True):
    """How this checkout differs from the one that the packet describes."""

    moved_on: bool = False  # Any of the next three.
    commits: int = 0
    changed: list[str] = []
    events: int = 0
    lacks_work: bool = False  # The packet's commits or uncommitted changes are not all here.
    lacks_base: bool = False


class Packet(Brief, frozen=True, kw_only=True):
    """A packet's facts, its text, and what has become of it."""

    id: str
    status: PacketStatus
    owner: str
    sender: str
    receiver: str
    next: str
    returns: str | None
    branch: str | None
    head: str | None
    text: str
    contents: Contents | None = None
    checkout: Checkout | None = None
    signed_by: str | None = None  # As this checkout's signers file calls them.


class PacketRow(Struct):
    id: str
    status: PacketStatus
    sender: str
    receiver: str  # Empty for anyone.
    next: str
    returns: str | None
    at: str


class Applied(Struct):
    head: str | None
    commits: int
    merged: bool
    files: list[str]  # Uncommitted ones.


class Answered(Struct, kw_only=True):
    id: str  # The packet's.
    status: PacketStatus
    owner: str
    changed: bool = False  # It stays so when all this had been done before.
    next: str = ""
    checkout: Checkout | None = None  # Before anything was applied.
    events: int = 0
    closed: list[str] = []  # The sender's sessions.
    applied: Applied | None = None
    rerun: list[str] = []
    failed: list[str] = []
    trusted: list[str] = []
    signed_by: str | None = None


def write_packets(rows: list[PacketRow]) -> str:
    lines = (
        f"{row.id[:7]}  {minute(row.at)}  {row.status:<9}  {_name(row.sender)}"
        f" {'back to' if row.returns else 'to'} {_name(row.receiver) or 'anyone'}:"
        f" {one_line(row.next, 80)}"
        for row in rows
    )
    return "\n".join(lines) or "There are no packets."


def describe_packet(packet: Packet) -> list[str]:
    """All that is not in the packet's own text."""
    to = f" to {_name(packet.receiver) or 'anyone'}" if packet.status == "offered" else ""
    lines = [f"Packet {packet.id[:7]}: {packet.status}{to}. Owner: {_name(packet.owner)}."]
    lines += [f"Signed by {_name(packet.signed_by)}."] if packet.signed_by else []
    if packet.contents:
        lines.append("\n  ".join(_contents(packet.contents)))
    if packet.checkout:
        lines.append(_moved_on(packet.checkout))
        lines += _lacks(packet.checkout, is_portable=packet.contents is not None)
    return lines


def describe_answer(answer: Answered, *, is_portable: bool = False) -> str:
    already = "" if answer.changed else "was already "
    owner = f" Owner: {_name(answer.owner)}." if answer.owner else ""
    lines = [f"Packet {answer.id[:7]} {already}{answer.status}.{owner}"]
    lines += [f"Signed by {_name(answer.signed_by)}."] if answer.signed_by else []
    if answer.changed and answer.checkout:
        lines.append(_moved_on(answer.checkout))
        lines += [] if answer.applied else _lacks(answer.checkout, is_portable)
        lines += _acceptance(answer)
    return "\n".join(lines)


def _contents(contents: Contents) -> Iterator[str]:
    yield f"{contents.file} ({contents.bytes:,} bytes) holds {some(contents.parts, 10)}"
    yield f"events: {contents.events:,}"
    yield f"base commit, which the receiver needs: {contents.base or 'none'}"
    latest = [one_line(commit, 60) for commit in reversed(contents.commits)]
    lists = {"commits": latest, "uncommitted": contents.uncommitted, "left out": contents.left_out}
    yield from (f"{label}: {one_line(some(items, 20))}" for label, items in lists.items() if items)


def _moved_on(checkout: Checkout) -> str:
    ways = {
        counted(checkout.commits, "commit"): checkout.commits,
        counted(checkout.events, "event"): checkout.events,
        f"changes in {one_line(some(checkout.changed))}": checkout.changed,
    }
    if not checkout.moved_on:
        return "This checkout has not moved on since the packet was made."
    since = ", ".join(way for way, applies in ways.items() if applies)
    return f"This checkout has moved on since the packet was made: {since}."


def _lacks(checkout: Checkout, is_portable: bool) -> Iterator[str]:
    if checkout.lacks_base:
        yield "It lacks the commit that the packet builds on: run `git fetch`."
    elif checkout.lacks_work and is_portable:
        yield "It lacks the packet's work, which `passdown handoff accept FILE --apply` restores."
    elif checkout.lacks_work:
        yield "It lacks some of the packet's work: pull it, or ask for the portable form."


def _acceptance(answer: Answered) -> Iterator[str]:
    if answer.events:
        yield f"Brought in {counted(answer.events, 'event')}."
    if applied := answer.applied:
        merged = f", merged as {(applied.head or '')[:7]}," if applied.merged else ""
        files = counted(len(applied.files), "uncommitted file")
        yield f"Restored {counted(applied.commits, 'commit')}{merged} and {files}."
    if answer.closed:
        yield f"Closed the sender's session {some(answer.closed)}."
    if held := [name for name in answer.rerun if name not in answer.failed]:
        yield f"Rerun, and held: {some(held, 10)}."
    if answer.failed:
        yield f"Rerun, and failed: {some(answer.failed, 10)}."
    if answer.trusted:
        yield f"Taken on trust, as the sender graded them: {some(answer.trusted, 10)}."
    if answer.next:
        yield f"Next: {one_line(answer.next)}\nBegin with `passdown start`."


def _name(name: str) -> str:
    return one_line(name, 60)
