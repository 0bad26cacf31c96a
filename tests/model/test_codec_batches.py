"""Reading many lines at once gives what reading each gives."""

import pytest

from passdown.model.codec import NotAnEvent, decode, decode_all, seal
from passdown.model.event import Actor, Custom
from passdown.model.notes import DecisionMade, NoteAdded


def line(fact):
    rest = {"at": "2026-01-01T00:00:00.000Z", "session": "1-a", "branch": None, "parents": ["p"]}
    return seal(fact, clock=7, actor=Actor("tester"), **rest).line


NOTE, DECISION = line(NoteAdded("a step")), line(DecisionMade("This", "So"))


@pytest.mark.parametrize(
    "other",
    [
        DECISION,
        line(Custom("x.a", {"n": 1})),
        NOTE.replace(b'"v":1', b'"v":2'),
        NOTE.replace(b"note.added", b"note.taken"),
        NOTE.replace(b'"v":1', b'"v": 1'),
        NOTE[:-1] + b',"was":["old"],"id":"mine","cursor":"9"}',
        NOTE[:-1] + b',"type":"blocker.raised"}',
    ],
)
def test_a_batch_reads_as_its_lines_do(other):
    assert decode_all([NOTE, other]) == [decode(NOTE), decode(other)]


@pytest.mark.parametrize(
    "bad", [b"", NOTE[:-1], NOTE.replace(b":7", b":-7"), NOTE.replace(b"step", b"\xff")]
)
def test_a_batch_refuses_what_its_lines_would(bad):
    with pytest.raises(NotAnEvent):
        decode_all([NOTE, bad])
