"""What the handoff commands return and print, and the text of `PACKET.md`."""

import re
from collections.abc import Iterator

from msgspec import Struct

from passdown.model.notes import DecisionMade
from passdown.model.packets import Brief, PacketOffered, PacketStatus
from passdown.model.text import counted, minute, one_line, some

BUDGET = 3500

_WITH_GIT_ALONE = {
    "commits.bundle": "git pull commits.bundle",
    "uncommitted.patch": "git apply uncommitted.patch",
}
# A code span, which stays as it is, or a character that would begin markup.
_MARKUP = re.compile(r"(`[^`]+`(?!`))|`|\\(?=[`<\]\\])|<(?=\S)|\](?=[(:])|^[#>~=+*_-]")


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

    def render(self) -> str:
        return self.text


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
    could_not_run: list[str] = []
    red_suites: list[str] = []
    trusted: list[str] = []
    signed_by: str | None = None

    def render(self, *, is_portable: bool = False) -> str:
        already = "" if self.changed else "was already "
        owner = f" Owner: {_name(self.owner)}." if self.owner else ""
        lines = [f"Packet {self.id[:7]} {already}{self.status}.{owner}"]
        lines += [f"Signed by {_name(self.signed_by)}."] if self.signed_by else []
        if self.changed and self.checkout:
            lines.append(_moved_on(self.checkout))
            lines += [] if self.applied else _lacks(self.checkout, is_portable)
            lines += _acceptance(self)
        return "\n".join(lines)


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
    yield from answer.red_suites
    if answer.trusted:
        yield f"Taken on trust, as the sender graded them: {some(answer.trusted, 10)}."
    if answer.next:
        yield f"Next: {one_line(answer.next)}\nBegin with `passdown start`."


def _name(name: str) -> str:
    return one_line(name, 60)


def write_packet(offer: PacketOffered) -> str:
    """`PACKET.md`: about a page, for a reader who is new to the work and may not have passdown.

    What passdown gathered shrinks until the page fits. What the sender typed is never cut.
    """
    for width, items in ((300, 8), (200, 6), (160, 4), (120, 3), (90, 2)):
        text = "\n".join(_Page(offer.brief, width, items).lines(offer)) + "\n"
        if len(text) <= BUDGET:
            break
    return text


class _Page:
    def __init__(self, brief: Brief, width: int, most_items: int) -> None:
        self._brief = brief
        self._width = width
        self._most = most_items

    def lines(self, offer: PacketOffered) -> Iterator[str]:
        brief = self._brief
        back = f", returning the work of packet {offer.returns[:7]}" if offer.returns else ""
        yield f"# Handoff packet: {_inert(brief.project, 60)}\n"
        yield f"- **From:** {_inert(offer.sender)}{back}"
        yield f"- **To:** {_inert(offer.receiver) or 'anyone'}"
        yield f"- **When:** {minute(brief.at)} UTC"
        yield f"- **To take it up:** {_how_to_accept(offer)}"
        yield from _section("Goal", [_inert(brief.goal)])
        yield from _section("Where the work stands", self._standing())
        if offer.returns:
            yield from _section("What changed since", self._gathered(brief.changed_since))
        yield from _section("Decisions that stand", self._decisions())
        yield from _section("Broken or unknown", self._broken())
        yield from _section("Open questions", _bullets(brief.questions))
        yield from _section("You may", _bullets(brief.may))
        yield from _section("Stop and ask", _bullets(brief.stop_and_ask))
        yield from _section("Check the state", self._probes())
        yield from _section("Next action", [_inert(offer.next)])
        yield from _section("Return point", [_inert(brief.return_when)])

    def _standing(self) -> list[str]:
        brief = self._brief
        grades = ", ".join(f"{count} {grade}" for grade, count in brief.grades.items() if count)
        tally = f"{brief.passing} of {brief.total} features pass"
        tally += f": {grades}. The grades are the sender's." if grades else "."
        pointers = (
            f"The plan is in `{brief.list_path}`; the history, in `{brief.log_path}` and git."
        )
        return [*_bullets([tally]), *self._gathered(brief.standing), *_bullets([pointers])]

    def _decisions(self) -> list[str]:
        brief, shown = self._brief, self._brief.decisions[-self._most :]
        lines = [self._decision(decision) for decision in shown]
        if earlier := brief.decision_count - len(shown):
            lines.append(f"{earlier} earlier: see `DECIDED` in `{brief.log_path}`.")
        return _bullets(lines)

    def _decision(self, decision: DecisionMade) -> str:
        parts = {"": decision.choice, "Why: ": decision.why, "Revisit if: ": decision.revisit_if}
        width = self._width * 2 // 3
        return " ".join(_sentence(f"{k}{one_line(v, width)}") for k, v in parts.items() if v)

    def _broken(self) -> list[str]:
        shown = self._brief.broken[: self._most + 1]
        more = self._brief.broken_count - len(shown)
        rest = [f"{more} more: see `passdown status` and `passdown feature list`."] if more else []
        return self._gathered(shown + rest)

    def _probes(self) -> list[str]:
        """An indented block, which no text inside can close."""
        probes = self._brief.probes[: self._most + 4]
        return [f"    {one_line(p.command)}  # {one_line(p.expect, 100)}" for p in probes]

    def _gathered(self, items: list[str]) -> list[str]:
        return _bullets([one_line(item, self._width) for item in items])


def _how_to_accept(offer: PacketOffered) -> str:
    if not offer.seals:
        return "`passdown handoff accept ID`, with the id that `passdown status` shows"
    by_hand = [command for part, command in _WITH_GIT_ALONE.items() if part in offer.seals]
    otherwise = f"; or unzip it, and run `{' && '.join(by_hand)}`" if by_hand else ""
    return f"`passdown handoff accept FILE.zip --apply`{otherwise}"


def _section(title: str, lines: list[str]) -> Iterator[str]:
    yield f"\n## {title}\n"
    yield from lines or ["None recorded."]


def _bullets(items: list[str]) -> list[str]:
    return [f"- {_inert(item)}" for item in items]


def _sentence(text: str) -> str:
    return text if text.endswith((".", "…", "?", "!")) else f"{text}."


def _inert(text: str, width: int | None = None) -> str:
    """On one line, so that it cannot pose as a section, and with no link, image or HTML."""
    return _MARKUP.sub(lambda found: found[1] or f"\\{found[0]}", one_line(text, width))
