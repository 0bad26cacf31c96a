"""Gathers the briefing: the state, and what only this work tree knows."""

import time

from passdown.api.hub import coordination
from passdown.api.loop import cautions
from passdown.api.sessions import seats
from passdown.api.sessions.seats import Seat
from passdown.api.workspace import Workspace
from passdown.api.write_path import current_journal
from passdown.exports.views.briefing import write_briefing
from passdown.exports.views.status import Card, Seen, Status, Work
from passdown.store.journal.journal import Journal
from passdown.store.local import running_checks
from passdown.store.local.presence import has_tasks
from passdown.store.model.evolve import replay
from passdown.store.model.facts import CheckRan
from passdown.store.model.rules import picking
from passdown.store.model.state import Check, Session, State


def status(workspace: Workspace, *, every_pass: bool = False, as_stranger: bool = False) -> Status:
    with current_journal(workspace) as journal:
        state = journal.state
        here = seats.here(workspace, journal)
        own = [] if as_stranger else seats.callers(workspace, journal, here)
        focus = next(reversed(own or here or seats.elsewhere(workspace, journal, here)), None)
        is_local = focus is not None and (focus in here or focus in own)
        held = held_by_others(workspace, journal, here, focus.id if focus and is_local else None)
        session = focus.session if focus and is_local else None
        result = outline(state, session, held)
        result.warnings = cautions.gather(workspace, journal, every_pass)
        coordination.amend(workspace, journal, result, session, held)
        base_check = (focus and focus.session and focus.session.base_check) or state.base_check
        if workspace.config.base_check and base_check:
            result.base_check = (
                "green" if base_check.green else "red" if base_check.red else "unknown"
            )
        if state.decision_count:
            from passdown.api.loop import memory

            memory.choose(journal, result)
        if card := result.feature:
            card.verify = workspace.config.verify_of(card.verify)
        left = state.last_entry.unfinished if state.last_entry else None
        if (tasked := focus.session if focus else left) and tasked.task:
            result.task, result.feature = tasked.task, None
        if has_tasks(workspace.local) or (state.last_entry and state.last_entry.task):
            from passdown.api.tasks.current import current_task

            task = current_task(workspace, state, session)
            result.prompt, result.amendments = next(iter(task.prompts), None), task.prompts[1:]
            result.task, result.todos = result.task or result.prompt, task.todos
        if focus:
            result.session = focus.id
            result.work = _work(workspace, journal, focus, _standing(workspace, focus, own, here))
    result.briefing = write_briefing(result)
    return result


def status_at(workspace: Workspace, point: str) -> Status:
    from passdown.api.replay.points import events_at

    with workspace.journal() as journal:
        state = replay(events_at(workspace, journal, point))
    session = state.sessions.get(state.current or "")
    status = outline(state, session, {})
    if session:
        status.session = session.id
        status.work = Work(session.id, session.agent, session.role, "yours", said=session.steps)
        status.work.feature = status.feature.id if session.feature and status.feature else None
    status.briefing = write_briefing(status)
    return status


def outline(state: State, session: Session | None, held: dict[str, str]) -> Status:
    result = Status.of(state)
    upcoming = picking.upcoming(state, held)
    feature = state.feature(session.feature if session else None) or upcoming
    result.next = upcoming.id if upcoming else None
    result.feature = Card.of(state, feature) if feature else None
    return result


def held_by_others(
    workspace: Workspace, journal: Journal, here: list[Seat], own: str | None
) -> dict[str, str]:
    """From feature to the session on it. One in another work tree holds on until it is quiet."""
    quiet_since = time.gmtime(time.time() - 2 * workspace.config.heartbeat_interval)
    recently = time.strftime("%Y-%m-%dT%H:%M:%S", quiet_since)
    away = seats.elsewhere(workspace, journal, here)
    active = [seat.session for seat in away if seat.session and seat.session.last_at > recently]
    return {
        session.feature: session.id
        for session in [*active, *(seat.session for seat in here)]
        if session and session.feature and session.id != own
    }


def _standing(workspace: Workspace, seat: Seat, own: list[Seat], here: list[Seat]) -> str:
    caller, presence = workspace.caller, seat.presence
    if seat.cut_off(caller):
        return "cut off"
    if seat in own and seat.is_callers(caller):
        return "yours"
    if seat not in here:
        return "elsewhere"
    if presence and presence.silence() > 2 * workspace.config.heartbeat_interval:
        return "quiet"
    return "yours" if seat in own and (not presence or presence.tool == caller.tool) else "live"


def _work(workspace: Workspace, journal: Journal, seat: Seat, standing: str) -> Work:
    session, state = seat.session, journal.state
    if session is None:
        return Work(seat.id, "its start is not visible", "", standing)
    work = Work(seat.id, session.agent, session.role, standing, said=session.steps)
    feature = state.feature(session.feature)
    work.feature, work.why_cut = feature.id if feature else None, seat.cut_off(workspace.caller)
    if session.base_check and not session.base_check.green:
        work.seen += _checks(journal, "base check", session.base_check)
    work.seen += _checks(journal, "last check", session.check)
    last = state.last_entry
    if last and session.takes_over and last.session == session.takes_over:
        work.took_over, work.why_cut = last.session, work.why_cut or last.cut
        work.changed = list(state.uncommitted)
    if standing in ("cut off", "quiet", "live"):
        _add_activity(workspace, work, seat.id)
        _add_changes(workspace, work)
    elif work.took_over:
        _add_activity(workspace, work, work.took_over)
    return work


def _checks(journal: Journal, what: str, check: Check | None) -> list[Seen]:
    event = journal.table.get(check.event) if check else None
    if not (check and event and isinstance(event.data, CheckRan)):
        return []
    return [Seen(what, check.command, check.outcome, "" if check.green else event.data.output_tail)]


def _add_activity(workspace: Workspace, work: Work, session: str) -> None:
    from passdown.store.local import activity

    if partial := running_checks.unfinished(workspace.home, session):
        work.seen.append(Seen("check", partial.command, "did not finish", partial.output_tail))
    summary = activity.summary(workspace.local, session)
    commands = {"last failure": summary.failed, "last command": summary.last}
    if summary.failed and summary.last and summary.failed.command == summary.last.command:
        del commands["last failure"]
    work.seen += [
        Seen(what, command.command, command.outcome, command.output)
        for what, command in commands.items()
        if command and not command.command.startswith("passdown check")
    ]
    work.changed = list(dict.fromkeys([*summary.edited, *work.changed]))


def _add_changes(workspace: Workspace, work: Work) -> None:
    """Hooks see only the edit tools. git also sees what a shell command changed."""
    from passdown.store.git.code import Code, printable

    changed = map(printable, Code(workspace.git, workspace.config).uncommitted)
    work.changed = list(dict.fromkeys([*work.changed, *changed]))
