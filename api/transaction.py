"""One command's events: decided by the model, stored together, then shown in the views."""

from collections.abc import Callable

from msgspec import structs

from passdown.api import views
from passdown.api.hub import coordination
from passdown.api.workspace import Workspace
from passdown.store.journal.journal import Journal
from passdown.store.model.decide import Context, Intent, decide
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.event import Data, Event
from passdown.store.model.facts import FeaturePassed
from passdown.store.model.rules.signatures import is_personal
from passdown.store.model.state import State
from passdown.store.places import SIGNERS


class Transaction:
    def __init__(self, workspace: Workspace, journal: Journal) -> None:
        self.workspace = workspace
        self.journal = journal
        self.actor = workspace.caller.actor
        self.session: str | None = None  # Set by `api.sessions`; new events belong to it.
        self.once_stored: list[Callable[[], None]] = []
        self.staged = False  # After a publish: whether git took it.
        self._publishes = False
        self._acts: list[Event] = []  # What only a person may do.
        self._has_signers = (workspace.home.root / SIGNERS).exists()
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
        return [self._append(fact, session, whole, whole or by_hand) for fact in facts]

    def _append(self, fact: Data, session: str | None, whole: bool, from_file: bool) -> Event:
        is_act = is_personal(self.state, fact, by_agent=self.actor.agent, from_file=from_file)
        is_noted = from_file and self._has_signers and fact.TYPE.startswith("feature.")
        actor = structs.replace(self.actor, from_file=is_noted)
        event = self.journal.append(fact, session, actor, whole, self._mask)
        self._acts += [event] * is_act
        return event

    def _sign(self) -> None:
        """Where signing is on, signs what only a person may do, or refuses it."""
        if acts := self._acts:
            from passdown.api.signatures.keys import sign_acts

            self._acts, git, tool = [], self.workspace.git, self.workspace.caller.tool
            if signature := sign_acts(git, tool, self.state.project or "", acts):
                self.execute(signature, whole=True)

    def objection(self, command: Intent, *, by_hand: bool = False) -> str:
        """Why the model would refuse a command, if it would. Nothing is recorded."""
        try:
            decide(self.state, command, self._context(self.session, by_hand))
        except (Refused, BadInput) as refusal:
            return refusal.cause
        return ""

    def _context(self, session: str | None, by_hand: bool) -> Context:
        config, worktree = self.workspace.config, self.workspace.home.worktree
        if self._has_signers and config.plan_changes == "anyone":  # An agent can edit the config.
            config = structs.replace(config, plan_changes="human")
        return Context(self.actor, config, session, worktree, by_hand, mask=self._mask)

    def name_model(self, model: str | None) -> None:
        self.actor = structs.replace(self.actor, model=self.actor.model or model)

    def publish(self) -> None:
        """Asks for a publish when the block ends."""
        self._publishes = True

    def store(self) -> list[Event]:
        self._sign()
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
