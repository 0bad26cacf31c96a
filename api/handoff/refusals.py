"""Closes an offer that nobody took: the receiver declines it, or the sender cancels it."""

from pathlib import Path
from typing import Literal

from passdown.api.handoff.lookup import finding, name_of
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.packets.reports import Answered
from passdown.store.model.custody import PacketAnswered
from passdown.store.model.errors import Refused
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
        standing, offer = found.standing(tx.journal), found.offer
        if standing in ("accepted", "returned"):
            hint = f"Its owner gives the work back with `passdown handoff return {found.id[:7]}`."
            raise Refused(f"Packet {found.id[:7]} was already accepted.", hint)
        if is_open := standing == "offered":
            # A declined packet's events stay out. Its offer is kept out of view, so that the
            # answer's clock is the later one when the two meet in a merge.
            tx.journal.log.store(found.event)
            party = offer.receiver if answer == "declined" else offer.sender
            by = by or party or tx.actor.name
            tx.record(PacketAnswered(found.id, answer, by, workspace.home.worktree, why))
            tx.publish()
        packet = found.packet(tx.journal)
    return Answered(id=found.id, status=packet.status, owner=packet.owner, changed=is_open)
