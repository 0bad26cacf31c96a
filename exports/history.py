"""Events as `passdown log` shows them."""

from typing import Any

import msgspec
from msgspec import Struct

from passdown.model.codec import stored_data
from passdown.model.event import Actor, Event
from passdown.model.features import FeatureAdded
from passdown.model.proposals import Reviewed
from passdown.model.state import State
from passdown.model.text import minute, one_line


class LogEntry(Struct):
    id: str
    type: str
    session: str | None
    at: str
    actor: Actor
    branch: str | None
    feature: str | None  # Its id as people see it; `data` refers to it by event.
    summary: str
    in_view: bool
    data: dict[str, Any]
    cursor: str = ""

    @classmethod
    def of(cls, state: State, event: Event, in_view: bool = True) -> "LogEntry":
        feature = state.feature(feature_key(event))
        return cls(
            event.id,
            event.type,
            event.session,
            event.at,
            event.actor,
            event.branch,
            feature.id if feature else None,
            event.data.describe(),
            in_view,
            msgspec.json.decode(stored_data(event.line)),
            event.cursor,
        )

    def line(self) -> str:
        where = f"{self.id[:7]} {minute(self.at)} {self.session or '-'}"
        gone = "" if self.in_view else "(not visible) "
        what = " ".join(filter(None, [self.type, self.feature]))
        return one_line(f"{where} {gone}{what}: {self.summary}", 300)

    def render(self) -> str:
        """Every field on a line of its own, with long texts and lists set in below their name."""
        who = self.actor.name + (f" ({self.actor.model})" if self.actor.model else "")
        fields = {"at": self.at, "by": who, "session": self.session, "branch": self.branch}
        lines = [f"{self.type} {self.id}" + ("" if self.in_view else " (not visible here)")]
        data = self.data | ({"feature": self.feature} if self.feature else {})
        for name, value in [*fields.items(), *data.items()]:
            items = value if isinstance(value, list) else [value]
            text = "\n".join(
                i if isinstance(i, str) else msgspec.json.encode(i).decode() for i in items
            )
            gap = "\n  " if "\n" in text.rstrip("\n") else " "
            lines.append(f"{one_line(name)}:{gap}" + text.rstrip("\n").replace("\n", "\n  "))
        return "\n".join(lines)


def feature_key(event: Event) -> str | None:
    """The feature that an event is about."""
    if isinstance(event.data, FeatureAdded):
        return event.id
    if isinstance(event.data, Reviewed):
        return event.data.subject
    return getattr(event.data, "feature", None)
