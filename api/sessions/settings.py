"""Notices when the settings that guard the evidence change during an agent's session."""

from passdown.api.transaction import Transaction
from passdown.store.git.authors import is_others_work
from passdown.store.model.rules.guards import NoticeSettings, guarded
from passdown.store.model.state import Session
from passdown.store.places import CONFIG


def notice(tx: Transaction, session: Session) -> None:
    workspace = tx.workspace
    is_same = session.settings == guarded(workspace.config)
    if session.settings is None or (is_same and not tx.state.loosened):
        return
    if is_same or not is_others_work(workspace.git, CONFIG, session.head):
        for event in tx.execute(NoticeSettings(), session=session.id):
            workspace.tell(f"On record for this session: {event.data.describe()}.")
