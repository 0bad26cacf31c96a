"""Says which lines of a damaged journal file are wrong, and how."""

from collections.abc import Container, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import zip_longest

from passdown.model.codec import NotAnEvent, decode
from passdown.model.event import Event
from passdown.store.recovery.problem import Problem


def split(content: bytes) -> list[bytes]:
    return content.replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n") if content else []


def event_in(line: bytes) -> Event | None:
    try:
        event = decode(line)
    except NotAnEvent:
        return None
    return event if all(len(parent) == len(event.id) for parent in event.parents) else None


def compare(path: str, content: bytes, original: list[Event]) -> list[Problem]:
    """How a file differs from a sound copy of it."""
    ending = Problem.about(original[-1], "altered", path, len(original), "has lost its line end")
    return list(_differences(path, split(content), original)) or [ending]


def _differences(path: str, found: list[bytes], original: list[Event]) -> Iterator[Problem]:
    written, present = {event.line: event for event in original}, set(found)
    matcher = SequenceMatcher(None, [event.line for event in original], found, autojunk=False)
    for change, start, end, found_start, found_end in matcher.get_opcodes():
        if change == "equal":
            continue
        strange = []
        for number, line in enumerate(found[found_start:found_end], found_start + 1):
            if line in written:
                yield Problem.about(written[line], "reordered", path, number, "is out of place")
            else:
                strange.append(number)
        gone = [index for index in range(start, end) if original[index].line not in present]
        for index, number in zip_longest(gone, strange):
            if index is None:
                yield _inserted(path, number, found[number - 1])
            elif number is None:
                yield Problem.about(original[index], "dropped", path, index + 1, "was dropped")
            else:
                yield Problem.about(original[index], "altered", path, number, "was altered")


def _inserted(path: str, number: int, line: bytes) -> Problem:
    if event := event_in(line):
        return Problem.about(event, "inserted", path, number, "was inserted")
    return Problem("inserted", path, "a line that is no event was inserted", number)


def judge_by_links(
    path: str, content: bytes, known: Mapping[str, Event], named: Container[str]
) -> tuple[list[Event], list[Problem]]:
    """The lines to keep and the faults, where no sound copy is left to compare with.

    An event names those that it follows, so each line vouches for the one before it.
    """
    events = [event_in(line) for line in split(content)]
    here = {event.id for event in events if event}
    last = events[-1] if events else None
    sequels = (e for e in known.values() if last and _comes_right_after(e, last))

    def is_vouched_for(event: Event) -> bool:
        # Either end of the id will do, since the damage may be in the very line that names it.
        ends = (event.id[:16].encode(), event.id[-16:].encode())
        return event.id in known or event.id in named or any(end in content for end in ends)

    kept: list[Event] = []
    faults: list[Problem] = []
    for number, (event, after) in enumerate(
        zip(events, [*events[1:], next(sequels, None)], strict=False), 1
    ):
        absent = [p for p in after.parents if p not in here and p not in known] if after else []
        lost = absent[0] if absent else None
        if event is None:
            what = f"event {lost[:12]} cannot be read" if lost else "this line is no event"
            faults.append(Problem("altered", path, what, number, lost))
        elif after is None or is_vouched_for(event):
            kept.append(event)
            # An altered line may only seem to belong earlier.
            if after and after.position <= event.position and is_vouched_for(after):
                faults.append(Problem.about(event, "reordered", path, number, "is out of place"))
        elif lost is None and after is last and after.clock == event.clock:
            kept.append(event)  # A file can end in two siblings, and neither names the other.
        elif lost is None:
            faults.append(Problem.about(event, "inserted", path, number, "was inserted"))
        elif after.clock > event.clock + 1:
            what = f"event {lost[:12]} is gone, and nothing else vouches for the line before it"
            faults.append(Problem("dropped", path, what, number + 1, lost))
        else:
            what = f"event {lost[:12]} ({event.type}) was altered"
            faults.append(Problem("altered", path, what, number, lost, event.session))
    if faults:
        return kept, faults
    what = "was altered, or lines were cut off; no later event vouches for it"
    faults = [
        Problem.about(event, "altered", path, number, what)
        for number, event in enumerate(kept, 1)
        if not is_vouched_for(event)
    ]
    shorter = Problem("dropped", path, "lines are missing from the start or the end", len(kept) + 1)
    return list(filter(is_vouched_for, kept)), faults or [shorter]


def _comes_right_after(later: Event, event: Event) -> bool:
    return (later.clock - 1, later.session) == (event.clock, event.session)
