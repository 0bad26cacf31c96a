"""How files that others wrote come on record."""

from passdown.store.model.decide import Context, Facts, Intent
from passdown.store.model.facts import (
    EditNoticed,
    HandoffAdopted,
    ListAdopted,
    LogAdopted,
    ProjectCreated,
)
from passdown.store.model.state import State


class CreateProject(Intent, frozen=True):
    name: str
    config: str

    def decide(self, state: State, context: Context) -> Facts:
        return [] if state.project else [ProjectCreated(self.name, self.config)]


class AdoptLayout(Intent, frozen=True):
    """Makes a plan file's text the layout of its view. `features` has a key for each entry."""

    path: str
    text: str
    features: list[str]

    def decide(self, state: State, context: Context) -> Facts:
        return [ListAdopted(self.path, self.text, self.features)]


class AdoptProse(Intent, frozen=True):
    """A progress log or a handoff note, as `exports.logs` has read it."""

    reading: LogAdopted | HandoffAdopted

    def decide(self, state: State, context: Context) -> Facts:
        return [self.reading] if self.reading.text else []


class NoticeEdit(Intent, frozen=True):
    path: str
    summary: str
    commit: str | None
    changes: dict[str, str]
    features: list[str] = []
    objection: str = ""  # Why the edit is not adopted.

    def decide(self, state: State, context: Context) -> Facts:
        summary = self.summary + (self.objection and f" (not adopted: {self.objection})")
        keys, adopted = list(dict.fromkeys(self.features)), not self.objection
        return [EditNoticed(self.path, summary, keys, self.commit, adopted, self.changes)]
