"""Reads a handoff note: passdown's seven fields, or whatever another note labels."""

from passdown.exports.logs.fields import labels, read_fields
from passdown.exports.logs.lines import read_lines
from passdown.exports.logs.reader import BLOCKERS, DONE, NEXT, brief
from passdown.store.model.facts import HandoffAdopted
from passdown.store.model.state import State

_SEVEN = labels(
    phase=r"(current )?phase$",
    card=r"current (card|feature|task)$",
    role=r"status$",
    last_step=r"last step$",
    next_step=r"next step$",
    failing=r"failing( checks| tests)?$",
    notes=r"notes$",
)
_OTHERS = labels(
    next_step=rf"{NEXT}|how the next", failing=BLOCKERS, last_step=rf"{DONE}|changed\b"
)


def is_handoff(text: str) -> bool:
    """Whether the text is a note with most of the seven fields."""
    return len(read_fields(read_lines(text), _SEVEN)) >= 5


def adopted_handoff(path: str, text: str, state: State) -> HandoffAdopted:
    lines = read_lines(text)
    found = read_fields(lines, _SEVEN)
    if len(found) < 5:
        found |= read_fields(lines, _OTHERS)
    fields = {name: "; ".join(brief(items)[:5]) for name, items in found.items()}
    card = fields.pop("card", "").split()
    feature = state.keys.get(card[0].strip("`*:,.[]")) if card else None
    return HandoffAdopted(path, text, feature=feature, **fields)
