"""Closes an offer that nobody took: the receiver declines it, or the sender cancels it."""

from pathlib import Path
from typing import Literal

from passdown.api.handoff.lookup import finding, name_of
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.packets.reports import Answered
from passdown.store.model.rules.packets import TurnDown
from passdown.store.model.text import accept


def refuse(
    workspace: Workspace,
    name: str | Path,
    answer: Literal["declined", "cancelled"],
    by: str | None,
    why: str,
) -> Answered:
    by, why = name_of(by, "--as"), accept(why, "--why", required=False)
    with finding(workspace, name) as found, transaction(workspace) as tx:
        known = found.known(tx.journal)
        if known.status == "offered":
            # A declined packet's events stay out. Its offer is stored without being visible, so
            # that the answer's clock is the later one when the two meet in a merge.
            tx.journal.table.store(found.event)
            tx.publish()
        is_open = bool(tx.execute(TurnDown(known, answer, by, why)))
        packet = found.packet(tx.journal)
    return Answered(id=found.id, status=packet.status, owner=packet.owner, changed=is_open)
