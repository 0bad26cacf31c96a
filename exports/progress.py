"""`progress.txt`: one entry for each ended or cut-off session, below any adopted text."""

from collections.abc import Iterable, Iterator

from passdown.model.event import Event
from passdown.model.files import LogAdopted
from passdown.model.sessions import SessionEnded
from passdown.model.state import session_number
from passdown.model.text import harmless, minute, one_line

ENTRY_FACTS = (LogAdopted, SessionEnded)


def write_progress(events: Iterable[Event]) -> str:
    """Adopted text stays byte for byte, and our entries take on its line ends."""
    parts: list[str] = []
    newline = "\n"
    for text, adopted in _blocks(events):
        if not parts and adopted and text.count("\r\n") * 2 > text.count("\n"):
            newline = "\r\n"
        if parts:
            ending = parts[-1][-4:].replace("\r", "")
            parts.append(newline * (2 - min(2, len(ending) - len(ending.rstrip("\n")))))
        parts.append(text if adopted else text.replace("\n", newline))
    return "".join(parts)


def extend_progress(log: bytes, ended: Iterable[Event]) -> bytes:
    """Adds entries to a log that ends in one of ours, and has none of their numbers."""
    newline = "\r\n" if log.endswith(b"\r\n") else "\n"
    return log + f"\n{write_progress(ended)}".replace("\n", newline).encode()


def write_entry(event: Event, name: str) -> str:
    """One session's entry, under the number or full id in `name`."""
    ended = event.data
    assert isinstance(ended, SessionEnded)
    fields = {
        "STATE": ended.state,
        "EVIDENCE": ended.evidence,
        "DECIDED": ended.decided,
        "COMMITS": [", ".join(commit[:7] for commit in ended.commits)],
        "BROKEN OR UNKNOWN": ended.broken,
        "NEXT": ended.next,
    }
    heading = one_line(f"SESSION: {name} | {minute(event.at)} UTC | {ended.subject}")
    return "\n".join([heading, *(f"{k}: {_indented(v)}" for k, v in fields.items()), ""])


def named_entries(events: Iterable[Event]) -> Iterator[tuple[Event, str | None]]:
    """Each event, with the name in its heading if it ends a session.

    Two branches can each have a session 4. The later one goes by its full id.
    """
    first_with = dict[int, str | None]()
    for event in events:
        if isinstance(event.data, SessionEnded):
            number = session_number(event.session or "")
            is_first = first_with.setdefault(number, event.session) == event.session
            yield event, str(number if is_first else event.session)
        else:
            yield event, None


def _blocks(events: Iterable[Event]) -> Iterator[tuple[str, bool]]:
    texts = {""}  # Two clones can adopt the same edit.
    for event, name in named_entries(events):
        if name:
            yield write_entry(event, name), False
        elif isinstance(event.data, LogAdopted) and event.data.text not in texts:
            texts.add(event.data.text)
            yield event.data.text, True


def _indented(items: list[str]) -> str:
    """Further lines are indented, and none is blank, so no text can pose as a field or entry."""
    text = "\n".join(items)
    if text.isprintable():  # Nearly always, and a log can have thousands of entries.
        return text.rstrip() or "none"
    lines = harmless(text).split("\n")
    return "\n  ".join(filter(None, map(str.rstrip, lines))) or "none"
