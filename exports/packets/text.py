"""`PACKET.md`: about a page, for a reader who is new to the work and may not have passdown."""

import re
from collections.abc import Iterator

from passdown.store.model.facts import Brief, DecisionMade, PacketOffered
from passdown.store.model.text import minute, one_line

BUDGET = 3500

_WITH_GIT_ALONE = {
    "commits.bundle": "git pull commits.bundle",
    "uncommitted.patch": "git apply uncommitted.patch",
}
# A code span, which stays as it is, or a character that would begin markup.
_MARKUP = re.compile(r"(`[^`]+`(?!`))|`|\\(?=[`<\]\\])|<(?=\S)|\](?=[(:])|^[#>~=+*_-]")


def write_packet(offer: PacketOffered) -> str:
    """What passdown gathered shrinks until the page fits. What the sender typed is never cut."""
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
