"""One command's events: decided by the model, stored together, then shown in the views."""

from collections.abc import Callable

from msgspec import structs

from passdown.api import views
from passdown.api.workspace import Workspace
from passdown.store.journal.journal import Journal
from passdown.store.model.event import Event
from passdown.store.model.facts import Fact
from passdown.store.model.state import State


class Transaction:
    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self.workspace = workspace
        self.journal = journal
        self.actor = workspace.caller.actor
        self.session: str | None = None  # Set by `api.sessions`; new events belong to it.
        self.once_stored: list[Callable[[], None]] = []
        self.staged = False  # After a publish: whether git took it.
        self._publishes = False

    @property
    def state(self) -> State:
        return self.journal.state

    def record(self, fact: Fact) -> Event:
        return self.record_in(self.session, fact)

    def record_in(self, session: str | None, fact: Fact) -> Event:
        return self.journal.append(fact, session, self.actor)

    def name_model(self, model: str | None) -> None:
        self.actor = structs.replace(self.actor, model=self.actor.model or model)

    def publish(self) -> None:
        """Asks for a publish when the block ends."""
        self._publishes = True

    def store(self) -> list[Event]:
        # The wish to publish is stored with the events, so the next command can finish the job.
        if self._publishes:
            self.journal.memory.set("publish_due", True)
        handoff = views.announce_handoff(self.workspace, self.journal)
        stored = self.journal.commit()
        with self.journal.after_storing():
            for action in self.once_stored:
                action()
            if self.journal.memory.get("publish_due", bool, False):
                self.staged = views.publish(self.workspace, self.journal)
                self.journal.memory.set("publish_due", False)
            if handoff is not None:
                self.workspace.home.write(self.workspace.config.handoff, handoff, sync=False)
        return stored
