"""Makes a packet: to hand the work over, or to give it back."""

from contextlib import nullcontext
from itertools import islice
from pathlib import Path

from msgspec import structs

from passdown.api import sessions
from passdown.api.handoff import archive, handed_over
from passdown.api.handoff.composing import Composer, Words
from passdown.api.handoff.finding import Found, finding, name_of
from passdown.api.handoff.packing import Cargo, Portable, packing
from passdown.api.loop import closing, committing, opening
from passdown.api.recorder import Recorder, recording
from passdown.api.workspace import Workspace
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
    root, changes = workspace.home.root, closing.uncommitted(code)
    changes = {path: blob for path, blob in changes.items() if not archive.is_packet(root / path)}
    sent = Sent(
        head=workspace.git.head(), branch=workspace.git.branch(), fingerprint=code.fingerprint
    )
    portable = Portable(file=portable) if isinstance(portable, str | Path) else portable
    received = returns.offer.code.head if returns else None
    with (
        packing(workspace, portable, received) if portable else nullcontext() as packer,
        recording(workspace, publish=True) as recorder,
    ):
        cargo = packer.cargo if packer else Cargo(head=sent.head, uncommitted=list(changes))
        if not cargo.head == sent.head == workspace.git.head():
            raise Refused("A commit was made while the packet was packed.", "Export it again.")
        carried = ((path, blob) for path, blob in changes.items() if path not in cargo.left_out)
        sent = structs.replace(
            sent, base=cargo.base, uncommitted=dict(islice(carried, MOST_UNCOMMITTED))
        )
        sender = _sender(recorder, sender)
        at_work = _senders_sessions(recorder)
        if returns:
            _mark_returned(recorder, returns, sender)
        composer = Composer(workspace, recorder.journal, sent, at_work)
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
            seals=packer.seals(recorder.journal) if packer else {},
        )
        fact = structs.replace(fact, text=write_packet(fact))
        event = recorder.record(fact)
        packet = Found(event, fact).packet(recorder.journal)
        if packer is None:
            return packet
        handed_over.remember(recorder.journal, event.id, cargo.versions)
        return structs.replace(packet, contents=packer.finish(recorder.journal, event, fact))


def _checked(words: Words) -> Words:
    return Words(
        next=accept(words.next, "--next"),
        return_when=accept(words.return_when, "--return-when"),
        goal=accept(words.goal, "--goal", required=False),
        may=[accept(text, "--may") for text in words.may],
        questions=[accept(text, "--question") for text in words.questions],
    )


def _sender(recorder: Recorder, named: str) -> str:
    """By default, whoever owns the work here."""
    workspace, custody = recorder.workspace, recorder.state.custody
    is_here = custody.packet is not None and custody.worktree == workspace.home.worktree
    sender = named or (custody.owner if is_here else recorder.actor.name)
    if custody.packet and sender.casefold() != custody.owner.casefold():
        workspace.tell(
            f"The owner is {custody.owner}; the record will show that {sender} offered it."
        )
    return sender


def _senders_sessions(recorder: Recorder) -> list[Session]:
    """The caller's open session, or else all in this work tree, with their commits recorded."""
    workspace, journal = recorder.workspace, recorder.journal
    opening.join(recorder)
    here = sessions.seats(workspace, journal)
    seats = sessions.callers(workspace, journal, here) or here
    at_work = [opening.bring_into_view(recorder, seat) for seat in seats]
    for session in at_work:
        committing.record_commits(recorder, session)
    return at_work


def _mark_returned(recorder: Recorder, found: Found, by: str) -> None:
    if recorder.state.custody.packet != found.id:
        standing = found.standing(recorder.journal)
        if standing == "offered":
            hint = "Accept it first, or run `passdown handoff decline`."
            raise Refused(
                f"Packet {found.id[:7]} is not accepted, so there is no work to return.", hint
            )
        hint = "`passdown handoff export` makes a new packet."
        raise Refused(
            f"Packet {found.id[:7]} is {standing}, and the work is not held under it.", hint
        )
    if found.standing(recorder.journal) != "returned":
        recorder.record(PacketAnswered(found.id, "returned", by, recorder.workspace.home.worktree))
