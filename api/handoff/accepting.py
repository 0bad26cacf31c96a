"""Takes ownership: brings in the events, and on request restores the work and reruns its checks."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from passdown.api import sessions
from passdown.api.handoff import archive, handed_over, inspecting, restoring
from passdown.api.handoff.archive import Archive
from passdown.api.handoff.finding import Found, name_of
from passdown.api.handoff.inspecting import Arrival
from passdown.api.loop import closing
from passdown.api.recorder import Recorder, recording
from passdown.api.workspace import Workspace
from passdown.exports.packets.reports import Answered, Applied
from passdown.store.git.code import Code
from passdown.store.journal import files
from passdown.store.journal.journal import Journal
from passdown.store.model.custody import HANDED_OVER, PacketAnswered
from passdown.store.model.errors import BadInput, Refused
from passdown.store.model.rules import entries


class _Survey(NamedTuple):
    """How things stand before anything changes."""

    result: Answered
    restores: bool
    is_due: bool  # False when all that is asked for was done before.
    owned_up_to: entries.Uncommitted  # By the receiver's last session; the sender's will follow it.


def accept(
    workspace: Workspace, name: str | Path, by: str | None, apply: bool, recheck: bool
) -> Answered:
    by = name_of(by, "--as")
    with inspecting.arriving(workspace, name) as arrival, ExitStack() as undo:
        found = arrival.found
        survey = _survey(workspace, arrival, by, apply, recheck)
        result = survey.result
        if not survey.is_due:
            return result

        def keep_what_was_applied() -> None:
            undo.pop_all()

        result.applied = restoring.restore(workspace, arrival, undo) if survey.restores else None
        acceptance = _acceptance(workspace, found, result.applied, survey.owned_up_to)
        # Views that came with the commits may lag behind the events, but they are no hand edits.
        with recording(workspace, publish=True, adopt=result.applied is None) as recorder:
            _require_open(recorder.journal, found, by)
            recorder.once_stored.append(keep_what_was_applied)
            if found.archive:
                _bring_in(recorder, found.archive)
            if result.applied:
                handed_over.forget(recorder.journal)
            if not recheck:
                return _record(recorder, found, by, acceptance, result)
    _recheck(workspace, result)
    with recording(workspace, publish=True) as recorder:
        return _record(recorder, found, by, acceptance, result)


def _survey(workspace: Workspace, arrival: Arrival, by: str, apply: bool, recheck: bool) -> _Survey:
    found = arrival.found
    with inspecting.journal_if_any(workspace) as journal:
        packet, checkout = found.packet(journal), inspecting.compare(workspace, arrival, journal)
        result = Answered(id=found.id, status=packet.status, owner=packet.owner, checkout=checkout)
        arriving = found.archive.events if found.archive else []
        result.events = len({e.id for e in arriving if not (journal and journal.log.is_in_view(e))})
        if journal is None:
            if not apply:
                cause = f"There is no passdown project in {workspace.home.root} yet."
                raise BadInput(cause, "Accept with --apply, or pull the sender's commits first.")
            return _Survey(result, restores=True, is_due=True, owned_up_to={})
        _require_open(journal, found, by)
        here = (a for a in found.answers(journal) if a.worktree == workspace.home.worktree)
        apply = apply and not any(answer.applied for answer in here)
        is_held = packet.status == "accepted" and journal.state.custody.packet == found.id
        owned_up_to = journal.state.uncommitted
    if apply and found.archive is None and checkout.lacks_work:
        cause = "This checkout lacks the packet's work, and an id alone cannot restore it."
        raise BadInput(cause, "Name the packet's zip, or pull the sender's commits.")
    apply = apply and found.archive is not None and found.archive.has_code
    is_due = packet.status == "offered" or (is_held and (apply or recheck))
    return _Survey(result, apply, is_due, owned_up_to)


def _require_open(journal: Journal, found: Found, by: str) -> None:
    standing, name = found.standing(journal), f"Packet {found.id[:7]}"
    if standing in ("declined", "cancelled", "lapsed"):
        why = "lapsed when another was accepted" if standing == "lapsed" else f"was {standing}"
        raise Refused(f"{name} {why}.", "Ask its sender for a new one.")
    if found.archive is None and not journal.log.is_in_view(found.event):
        raise Refused(f"{name} is not on this branch.", "Switch to its branch, or name its zip.")
    takers = [answer.by for answer in found.answers(journal) if answer.answer == "accepted"]
    if by and takers and by.casefold() not in map(str.casefold, takers):
        raise Refused(f"{name} was accepted by {takers[-1]}.", "Ask the owner for a new one.")


def _acceptance(
    workspace: Workspace, found: Found, applied: Applied | None, owned_up_to: entries.Uncommitted
) -> PacketAnswered:
    """An acceptance that accounts for the packet's changes, and for no unexplained one."""
    code, sent = Code(workspace.git, workspace.config), found.offer.code
    changes, restored = closing.uncommitted(code), set(applied.files if applied else [])
    explained = {
        path: blob
        for path, blob in changes.items()
        if path in restored
        or blob in (sent.uncommitted.get(path, ""), owned_up_to.get(path, ""))
        or archive.is_packet(workspace.home.root / path)
    }
    is_all = code.fingerprint == sent.fingerprint or explained == changes
    return PacketAnswered(
        found.id,
        "accepted",
        by="",
        worktree=workspace.home.worktree,
        sender=found.offer.sender,
        applied=applied is not None,
        fingerprint=code.fingerprint if changes and is_all else None,
        uncommitted=dict(islice(explained.items(), entries.MOST_UNCOMMITTED)),
    )


def _bring_in(recorder: Recorder, portable: Archive) -> None:
    """The events arrive in the sender's own journal files, which a later merge then finds equal."""
    journal = recorder.journal
    new = {event.id for event in journal.receive(portable.events)}

    def write_files() -> None:
        for events in portable.journal:
            if any(event.id in new for event in events):
                content = files.content_of(events)
                name = files.name_of(content)
                recorder.workspace.home.write(files.path_of(name), content)
                journal.checkout.add(name, events)

    recorder.once_stored.append(write_files)


def _recheck(workspace: Workspace, result: Answered) -> None:
    from passdown.api.audit.reruns.rechecking import recheck

    if result.checkout and result.checkout.lacks_work and not result.applied:
        workspace.tell("The packet's work is not all here, so its checks run without it.")
    for item in recheck(workspace, (), None).results:
        if item.run.outcome == "could not run":
            workspace.tell(f"The check of {item.feature} could not run: {item.run.detail}.")
            continue
        result.rerun.append(item.feature)
        if item.run.outcome == "failed":
            result.failed.append(item.feature)


def _record(
    recorder: Recorder, found: Found, by: str, acceptance: PacketAnswered, result: Answered
) -> Answered:
    offer, custody = found.offer, recorder.state.custody
    is_first = custody.packet != found.id
    unproved = _senders_passes(recorder, found) if is_first else custody.trusted
    result.trusted = [name for name in unproved if name not in result.rerun]
    result.owner = (by or offer.receiver or recorder.actor.name) if is_first else custody.owner
    if is_first:
        if offer.receiver and result.owner.casefold() != offer.receiver.casefold():
            recorder.workspace.tell(f"The packet was offered to {offer.receiver}.")
        result.closed, result.next = _close_sessions(recorder, found, result.owner), offer.next
    acceptance = structs.replace(
        acceptance,
        by=result.owner,
        next=result.next,
        feature=offer.feature if is_first else None,
        rerun=result.rerun,
        failed=result.failed,
        trusted=result.trusted,
    )
    recorder.record_in(None, acceptance)
    result.status, result.changed = found.standing(recorder.journal), True
    return result


def _senders_passes(recorder: Recorder, found: Found) -> list[str]:
    """The passes that the packet counts. In a packet back, only those made since it went out."""
    earlier = recorder.journal.log.get(found.offer.returns)
    since = earlier.clock if earlier else -1
    theirs = {event.id for event in found.archive.events} if found.archive else None
    return [
        feature.id
        for feature in recorder.state.plan
        if (proof := feature.proof) and since < proof.clock < found.event.clock
        if theirs is None or proof.event in theirs
    ]


def _close_sessions(recorder: Recorder, found: Found, owner: str) -> list[str]:
    workspace, journal, offer = recorder.workspace, recorder.journal, found.offer
    here = sessions.seats(workspace, journal)
    seats = [*here, *sessions.elsewhere(workspace, journal, here)]
    still_open = [seat.session for seat in seats if seat.session and seat.id in offer.sessions]
    for session in still_open:
        said = [f"Handed over to {owner} with packet {found.id[:7]}."]
        entry = entries.entry(
            recorder.state,
            session,
            said=[*said, *(f"It said: {step}" for step in session.steps[-3:])],
            next_steps=[offer.next],
            broken=[],
            uncommitted=offer.code.uncommitted,
            cut=f"{HANDED_OVER} to {owner}",
        )
        closing.close(recorder, session, entry, None)
    return [session.id for session in still_open]
