"""The progress log as the Markdown that other harnesses read."""

from collections.abc import Iterable, Iterator

from passdown.model.event import Event
from passdown.model.files import LogAdopted
from passdown.model.sessions import SessionEnded
from passdown.model.state import session_number
from passdown.model.text import harmless, minute, one_line
from passdown.plans.logs.reader import read_log

_TITLE = "# Session Progress"


def write_claude_progress(events: Iterable[Event]) -> str:
    parts = [f"{_TITLE}\n"]
    for event in events:
        if isinstance(event.data, LogAdopted):
            parts += _adopted(event.data.text.lstrip("\ufeff"), minute(event.at))
        elif isinstance(event.data, SessionEnded):
            ended = event.data
            done = [*ended.state, *ended.evidence, *(f"Decided: {d}" for d in ended.decided)]
            number = session_number(event.session or "")
            parts.append(_entry(number, minute(event.at), done, ended.broken, ended.next))
    return "\n".join(parts)


def _adopted(text: str, adopted_at: str) -> Iterator[str]:
    """Text in this form stays as it is. Of any other, the fields that can be told are carried."""
    if text.startswith(_TITLE):
        yield harmless(text).removeprefix(_TITLE).strip("\n") + "\n"
        return
    for place, entry in enumerate(read_log(text).oldest_first, 1):
        when = f"{entry.day} {entry.time[:5] or '00:00'}" if entry.day else adopted_at
        done = [*entry.accomplishments, *entry.evidence, *(f"Decided: {d}" for d in entry.decided)]
        done = done or [line for line in entry.text.splitlines() if line.strip()]
        yield _entry(entry.number or place, when, done, entry.blockers, entry.next_steps)


def _entry(number: int, when: str, done: list[str], blockers: list[str], next: list[str]) -> str:
    sections = {"Accomplishments": done, "Blockers": blockers, "Next Steps": next}
    parts = [f"## Session {number} - {one_line(when)}\n"]
    for title, items in sections.items():
        parts.append(f"### {title}\n" + "".join(f"- {one_line(i)}\n" for i in items or ["None"]))
    return "\n".join(parts)
