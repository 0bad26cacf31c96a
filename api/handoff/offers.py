"""Makes a packet: to hand the work over, or to give it back."""

from contextlib import nullcontext
from itertools import islice
from pathlib import Path

from msgspec import structs

from passdown.api.handoff import archive, handed_over
from passdown.api.handoff.brief import Composer, Words
from passdown.api.handoff.lookup import Found, finding, name_of
from passdown.api.handoff.packer import Cargo, packing
from passdown.api.handoff.packing import Portable
from passdown.api.loop import commits, end
from passdown.api.sessions import lifecycle, seats
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.packets.reports import Packet
from passdown.exports.packets.text import write_packet
from passdown.store.git.code import Code
from passdown.store.model.custody import PacketAnswered, PacketOffered, Sent
from passdown.store.model.errors import Refused
from passdown.store.model.rules.entries import MOST_UNCOMMITTED
from passdown.store.model.state import Session
from passdown.store.model.text import accept


def give_back(
    workspace: Workspace,
    packet: str | Path,
    words: Words,
    sender: str | None,
    portable: str | Path | Portable | None,
) -> Packet:
    with finding(workspace, packet) as found:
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
    root, changes = workspace.home.root, end.uncommitted(code)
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
        if returns:
            _mark_returned(tx, returns, sender)
        composer = Composer(workspace, tx.journal, sent, at_work)
        feature = composer.feature_of(words.next)
        fact = PacketOffered(
            sender,
            receiver,
            words.next,
            text="",
            worktree=workspace.home.worktree,
            returns=returns.id if returns else None,
            feature=feature.key if feature else None,
            sessions=[session.id for session in at_work],
            brief=composer.brief(words, cargo, returns.event if returns else None),
            code=sent,
            seals=packer.seals(tx.journal) if packer else {},
        )
        fact = structs.replace(fact, text=write_packet(fact))
        event = tx.record(fact)
        packet = Found(event, fact).packet(tx.journal)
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
    at_work = [lifecycle.bring_into_view(tx, seat) for seat in own]
    for session in at_work:
        commits.record_commits(tx, session)
    return at_work


def _mark_returned(tx: Transaction, found: Found, by: str) -> None:
    if tx.state.custody.packet != found.id:
        standing = found.standing(tx.journal)
        if standing == "offered":
            hint = "Accept it first, or run `passdown handoff decline`."
            raise Refused(
                f"Packet {found.id[:7]} is not accepted, so there is no work to return.", hint
            )
        hint = "`passdown handoff export` makes a new packet."
        raise Refused(
            f"Packet {found.id[:7]} is {standing}, and the work is not held under it.", hint
        )
    if found.standing(tx.journal) != "returned":
        tx.record(PacketAnswered(found.id, "returned", by, tx.workspace.home.worktree))
