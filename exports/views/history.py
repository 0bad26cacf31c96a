"""Events as `passdown log` shows them."""

from typing import Any

import msgspec
from msgspec import Struct

from passdown.store.model import custody, facts
from passdown.store.model.event import Actor, Event
from passdown.store.model.state import State
from passdown.store.model.text import counted, how_it_ended, minute, one_line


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
            summarize(event.data),
            in_view,
            msgspec.json.decode(event.line)["data"],
        )

    def line(self) -> str:
        where = f"{self.id[:7]} {minute(self.at)} {self.session or '-'}"
        gone = "" if self.in_view else "(out of view) "
        what = " ".join(filter(None, [self.type, self.feature]))
        return one_line(f"{where} {gone}{what}: {self.summary}", 300)


def feature_key(event: Event) -> str | None:
    """The feature that an event is about."""
    if isinstance(event.data, facts.FeatureAdded):
        return event.id
    if isinstance(event.data, facts.Reviewed):
        return event.data.subject
    return getattr(event.data, "feature", None)


def summarize(fact: facts.Fact) -> str:
    match fact:
        case facts.ProjectCreated():
            return fact.name
        case facts.ListAdopted():
            return f"{fact.path}, {counted(len(fact.features), 'feature')}"
        case facts.LogAdopted() | facts.HandoffAdopted():
            return f"{fact.path}: {one_line(fact.text[:400], 120)}"
        case facts.EditNoticed():
            return f"{fact.path}: {fact.summary}"
        case facts.SessionStarted():
            return fact.agent + (f", taking over {fact.takes_over}" if fact.takes_over else "")
        case facts.SessionEnded():
            return f"{' '.join(fact.state)} Next: {'; '.join(fact.next) or 'none'}"
        case facts.NoteAdded():
            return fact.text + (f" Next: {fact.next}" if fact.next else "")
        case facts.DecisionMade():
            return f"{fact.choice} - {fact.why}"
        case facts.BlockerRaised():
            return fact.text
        case facts.Resolved():
            return fact.subject[:7]
        case facts.CheckRan():
            return f"{'base check ' if fact.base else ''}`{fact.command}` {how_it_ended(fact.exit)}"
        case facts.CommitRecorded():
            return f"{fact.commit[:7]} {fact.subject}"
        case facts.FeatureAdded():
            return fact.description + (f" (asked by {fact.asked_by})" if fact.asked_by else "")
        case facts.FeatureEdited():
            return describe_edit(fact)
        case facts.FeatureMoved():
            return "moved" if fact.after else "to the top"
        case facts.FeatureRetired() | facts.FeatureFailed():
            return fact.why
        case facts.FeaturePassed():
            return f"{fact.grade}: {fact.observed}"
        case facts.PlanProposed():
            return fact.summary
        case facts.Reviewed():
            verdict = f"{fact.of} {fact.subject[:7]} {'approved' if fact.approved else 'rejected'}"
            return verdict + (f": {fact.why}" if fact.why else "")
        case facts.ResultStored():
            return f"{fact.batch} {fact.key}"
        case custody.PacketOffered():
            return f"from {fact.sender} to {fact.receiver or 'anyone'}: {fact.next}"
        case custody.PacketAnswered():
            return f"{fact.packet[:7]} {fact.answer} by {fact.by}"
    return "written by a newer passdown, and skipped"


def describe_edit(edit: facts.FeatureEdited) -> str:
    changes = {key: value for key, value in msgspec.to_builtins(edit).items() if key != "feature"}
    return "; ".join(f"{key}: {msgspec.json.encode(new).decode()}" for key, new in changes.items())
