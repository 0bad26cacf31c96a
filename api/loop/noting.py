"""Notes, blockers and decisions. These change no tracked file."""

from msgspec import Struct

from passdown.api.loop import opening
from passdown.api.recorder import Recorder, recording
from passdown.api.workspace import Workspace
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import BlockerRaised, DecisionMade, NoteAdded, Resolved
from passdown.store.model.text import accept


class Recorded(Struct):
    id: str
    type: str
    session: str | None

    def receipt(self) -> str:
        return f"{self.type.partition('.')[0].capitalize()} {self.id[:7]} recorded."


def note(
    workspace: Workspace,
    text: str,
    next: str,
    role: str,
    phase: str,
    blocker: bool,
    resolves: str | None,
) -> Recorded:
    fact = NoteAdded(
        accept(text, "The note"),
        accept(next, "--next", required=False),
        accept(role, "--role", required=False),
        accept(phase, "--phase", required=False),
    )
    with recording(workspace) as recorder:
        resolved = _open_item(recorder, resolves) if resolves else None
        session = opening.enter(recorder)
        if resolved:
            recorder.record(Resolved(resolved))
        if blocker:
            event = recorder.record(BlockerRaised(fact.text, session.feature))
            if fact != NoteAdded(fact.text):
                recorder.record(
                    NoteAdded(f"Blocked: {fact.text}", fact.next, fact.role, fact.phase)
                )
        else:
            event = recorder.record(fact)
    return Recorded(event.id, event.type, event.session)


def decide(workspace: Workspace, choice: str, why: str, revisit_if: str) -> Recorded:
    fact = DecisionMade(
        accept(choice, "The choice"),
        accept(why, "--why"),
        accept(revisit_if, "--revisit-if", required=False),
    )
    with recording(workspace) as recorder:
        opening.enter(recorder)
        event = recorder.record(fact)
    return Recorded(event.id, event.type, event.session)


def _open_item(recorder: Recorder, prefix: str) -> str:
    found = recorder.journal.log.starting_with(prefix) if len(prefix) >= 4 else []
    if len(found) == 1 and (
        found[0].id in recorder.state.blockers or isinstance(found[0].data, DecisionMade)
    ):
        return found[0].id
    raise BadInput(f"{prefix!r} is no open blocker or decision.", "See `passdown status`.")
