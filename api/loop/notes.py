"""Notes, blockers and decisions. These change no tracked file."""

from msgspec import Struct

from passdown.api.sessions import lifecycle
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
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
    with transaction(workspace) as tx:
        resolved = _open_item(tx, resolves) if resolves else None
        session = lifecycle.enter(tx)
        if resolved:
            tx.record(Resolved(resolved))
        if blocker:
            event = tx.record(BlockerRaised(fact.text, session.feature))
            if fact != NoteAdded(fact.text):
                tx.record(NoteAdded(f"Blocked: {fact.text}", fact.next, fact.role, fact.phase))
        else:
            event = tx.record(fact)
    return Recorded(event.id, event.type, event.session)


def decide(workspace: Workspace, choice: str, why: str, revisit_if: str) -> Recorded:
    fact = DecisionMade(
        accept(choice, "The choice"),
        accept(why, "--why"),
        accept(revisit_if, "--revisit-if", required=False),
    )
    with transaction(workspace) as tx:
        lifecycle.enter(tx)
        event = tx.record(fact)
    return Recorded(event.id, event.type, event.session)


def _open_item(tx: Transaction, prefix: str) -> str:
    found = tx.journal.log.starting_with(prefix) if len(prefix) >= 4 else []
    if len(found) == 1 and (
        found[0].id in tx.state.blockers or isinstance(found[0].data, DecisionMade)
    ):
        return found[0].id
    raise BadInput(f"{prefix!r} is no open blocker or decision.", "See `passdown status`.")
