"""The write path of every event: adopt hand edits, decide, store, then write the files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import structs

from passdown.api import views
from passdown.api.team import coordination
from passdown.api.workspace import Workspace
from passdown.store.journal.journal import Journal
from passdown.store.model.event import Event
from passdown.store.model.facts import Fact
from passdown.store.model.state import State
from passdown.store.model.text import counted


class Recorder:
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

    def _store(self) -> list[Event]:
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


@contextmanager
def recording(
    workspace: Workspace, *, publish: bool = False, thorough: bool = False, adopt: bool = True
) -> Iterator[Recorder]:
    """What the block records is stored when it ends, or not at all if it raises."""
    with workspace.journal(thorough=thorough or publish) as journal:
        workspace.require_writable()
        recorder = Recorder(workspace, journal)
        _write_back_missing_files(workspace, journal)
        adopted = _adopt_hand_edits(recorder) if adopt else []
        if publish:
            recorder.publish()
        yield recorder
        stored = recorder._store()
    coordination.after_write(workspace, adopted + stored)


def _write_back_missing_files(workspace: Workspace, journal: Journal) -> None:
    if missing := journal.checkout.missing:
        for name in missing:
            journal.checkout.write_back(name)
        workspace.tell(f"Restored {counted(len(missing), 'deleted journal file')}.")


def _adopt_hand_edits(recorder: Recorder) -> list[Event]:
    """Stored on their own, so that they stand even if the command is then refused."""
    strange = views.unfamiliar(recorder.workspace, recorder.journal)
    if not strange:
        return []
    from passdown.api.adoption import edits

    for path in views.committed(recorder.workspace.config, recorder.journal):
        if strange.get(path, b"") is None and recorder.state.project:
            recorder.workspace.tell(f"{path} is missing; the next publish writes it again.")
    edits.adopt(recorder, strange)
    views.remember(recorder.journal, strange)
    return recorder.journal.commit()
