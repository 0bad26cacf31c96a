"""One command's events: decided by the model, stored together, then shown in the views."""

from collections.abc import Callable

from msgspec import structs

from passdown.api import views
from passdown.api.hub import coordination
from passdown.api.workspace import Workspace
from passdown.store.journal.journal import Journal
from passdown.store.model.decide import Context, Intent, decide
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Event
from passdown.store.model.facts import FeaturePassed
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
        self._mask = workspace.secrets().mask

    @property
    def state(self) -> State:
        return self.journal.state

    def execute(
        self,
        command: Intent,
        *,
        session: str | None = None,
        whole: bool = False,
        by_hand: bool = False,
    ) -> list[Event]:
        """Has the model decide, and adds the facts to the journal. Nothing else makes an event.

        `session` is for a command on behalf of another than the caller's. `whole` and `by_hand`
        say that the command's words come from an adopted file, or from an edit of a view.
        """
        facts = decide(self.state, command, self._context(session or self.session, by_hand))
        for fact in facts:
            if isinstance(fact, FeaturePassed) and not whole:
                # The hub decides this under its own lock, on the board of that moment.
                coordination.require_lease(self.workspace, self.journal, self.session, fact.feature)
        session = session or self.session
        return [self.journal.append(f, session, self.actor, whole, self._mask) for f in facts]

    def objection(self, command: Intent, *, by_hand: bool = False) -> str:
        """Why the model would refuse a command, if it would. Nothing is recorded."""
        try:
            decide(self.state, command, self._context(self.session, by_hand))
        except (Refused, BadInput) as refusal:
            return refusal.cause
        return ""

    def _context(self, session: str | None, by_hand: bool) -> Context:
        config, worktree = self.workspace.config, self.workspace.home.worktree
        return Context(self.actor, config, session, worktree, by_hand, mask=self._mask)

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
