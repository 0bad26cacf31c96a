"""Makes a packet: to hand the work over, or to give it back."""

from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

from msgspec import structs

from passdown.api.handoff import archive, handed_over, signatures
from passdown.api.handoff.brief import Composer, Words
from passdown.api.handoff.lookup import Found, finding, name_of, open_return
from passdown.api.handoff.packer import Cargo, packing
from passdown.api.handoff.packing import Portable
from passdown.api.sessions import endings, lifecycle, seats
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.packets.reports import Packet
from passdown.exports.packets.text import write_packet
from passdown.store.git.code import Code
from passdown.store.model.errors import Refused
from passdown.store.model.facts import PacketOffered, Sent
from passdown.store.model.rules.packets import GiveBack, Offer
from passdown.store.model.rules.sessions import MOST_UNCOMMITTED
from passdown.store.model.state import Session
from passdown.store.model.text import accept

_ANEW = "For a new packet, first run `passdown handoff cancel {}`."


def give_back(
    workspace: Workspace,
    packet: str | Path,
    words: Words,
    sender: str | None,
    portable: str | Path | Portable | None,
) -> Packet:
    with finding(workspace, packet) as found:
        with workspace.journal() as journal:
            back = open_return(journal, found.id)
            if back and not portable:
                workspace.tell(f"The work is offered back already. {_ANEW.format(back.id[:7])}")
                return back.packet(journal)
        words.next = words.next or "Check the returned work with the commands above."
        words.return_when = words.return_when or "None: the work is back with its earlier owner."
        return offer(workspace, words, sender, found.offer.sender, portable, found)


def offer(
    workspace: Workspace,
    words: Words,
    sender: str | None,
    receiver: str | None,
    portable: str | Path | Portable | None,
    returns: Found | None = None,
) -> Packet:
    words, sender, receiver = _checked(words), name_of(sender, "--as"), name_of(receiver, "--to")
    code = Code(workspace.git, workspace.config)
    root, changes = workspace.home.root, code.changes
    changes = {path: blob for path, blob in changes.items() if not archive.is_packet(root / path)}
    sent = Sent(
        head=workspace.git.head(), branch=workspace.git.branch(), fingerprint=code.fingerprint
    )
    portable = Portable(file=portable) if isinstance(portable, str | Path) else portable
    received = returns.offer.code.head if returns else None
    with (
        packing(workspace, portable, received) if portable else nullcontext() as packer,
        transaction(workspace, publish=True) as tx,
    ):
        cargo = packer.cargo if packer else Cargo(head=sent.head, uncommitted=list(changes))
        if not cargo.head == sent.head == workspace.git.head():
            raise Refused("A commit was made while the packet was packed.", "Export it again.")
        carried = ((path, blob) for path, blob in changes.items() if path not in cargo.left_out)
        sent = structs.replace(
            sent, base=cargo.base, uncommitted=dict(islice(carried, MOST_UNCOMMITTED))
        )
        sender = _sender(tx, sender)
        at_work = _senders_sessions(tx)
        if returns and (back := open_return(tx.journal, returns.id)):
            raise Refused("The work is offered back already.", _ANEW.format(back.id[:7]))
        if returns:
            tx.execute(GiveBack(returns.known(tx.journal), sender))
        composer = Composer(workspace, tx.journal, sent, at_work)
        feature = composer.feature_of(words.next)
        command = Offer(
            sender=sender,
            receiver=receiver,
            next=words.next,
            write=write_packet,
            sign=partial(signatures.sign, workspace, tx.state.project),
            returns=returns.id if returns else None,
            feature=feature.key if feature else None,
            sessions=[session.id for session in at_work],
            brief=composer.brief(words, cargo, returns.event if returns else None),
            code=sent,
            seals=packer.seals(tx.journal) if packer else {},
        )
        [event] = tx.execute(command, whole=True)  # It was masked before it was signed.
        fact = cast(PacketOffered, event.data)
        signer = signatures.signed_by(workspace, event, fact, None)
        packet = Found(event, fact, signed_by=signer).packet(tx.journal)
        if packer is None:
            return packet
        handed_over.remember(tx.journal, event.id, cargo.versions)
        return structs.replace(packet, contents=packer.finish(tx.journal, event, fact))


def _checked(words: Words) -> Words:
    return Words(
        next=accept(words.next, "--next"),
        return_when=accept(words.return_when, "--return-when"),
        goal=accept(words.goal, "--goal", required=False),
        may=[accept(text, "--may") for text in words.may],
        questions=[accept(text, "--question") for text in words.questions],
    )


def _sender(tx: Transaction, named: str) -> str:
    """By default, whoever owns the work here."""
    workspace, custody = tx.workspace, tx.state.custody
    is_here = custody.packet is not None and custody.worktree == workspace.home.worktree
    sender = named or (custody.owner if is_here else tx.actor.name)
    if custody.packet and sender.casefold() != custody.owner.casefold():
        workspace.tell(
            f"The owner is {custody.owner}; the record will show that {sender} offered it."
        )
    return sender


def _senders_sessions(tx: Transaction) -> list[Session]:
    """The caller's open session, or else all in this work tree, with their commits recorded."""
    workspace, journal = tx.workspace, tx.journal
    lifecycle.join(tx)
    here = seats.here(workspace, journal)
    own = seats.callers(workspace, journal, here) or here
    at_work = [seats.make_visible(tx, seat) for seat in own]
    for session in at_work:
        endings.record_commits(tx, session)
    return at_work
