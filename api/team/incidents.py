"""Tells someone once when an incident begins, and once when it is over."""

import os
import subprocess
import time
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path

from msgspec import Struct, json

from passdown.api.hub.link import Link
from passdown.exports.inbox import InboxItem, write_inbox
from passdown.exports.team import Alert, Trouble, alert
from passdown.store import clock, process
from passdown.store.disk import locked
from passdown.store.local.slot import Slot
from passdown.store.model.errors import EnvironmentFailed

EXEC_SECONDS = 60
_SETTLED_KEPT = 1000


class Incident(Struct):
    told: list[str] = []  # The problems that an alert has covered, and that still stand.
    horizon: float = 0  # Whoever fell silent before this time was part of the same cut.
    undelivered: Alert | None = None


def follow(link: Link, problems: list[Trouble], command: str) -> str | None:
    """Runs `command` if an alert is due. Returns which one, or that it failed."""
    with ExitStack() as stack:
        try:
            path = _state_file(link, command)
            stack.enter_context(locked(path.with_suffix(".lock")))  # Passes of cron can overlap.
        except OSError as error:
            link.workspace.tell(f"Cannot remember alerts, so they will repeat: {error}")
            return _advance(link, Incident(), problems, command)
        incident = Slot(path).load(Incident) or Incident()
        before = json.encode(incident)
        outcome = _advance(link, incident, problems, command)
        if (after := json.encode(incident)) != before:
            Slot(path).write(after)
        return outcome


def announce(
    link: Link, items: dict[str, InboxItem], command: str | None
) -> tuple[list[InboxItem], str | None]:
    """The inbox's items that were not told before, by a lasting key, and how their alert went."""
    with ExitStack() as stack:
        try:
            path = _state_file(link, command or "").with_suffix(".inbox")
            stack.enter_context(locked(path.with_suffix(".lock")))
        except OSError as error:
            cause = f"Cannot remember which items were told: {error}."
            raise EnvironmentFailed(cause, "Set XDG_STATE_HOME to a folder of its own.") from None
        told = Slot(path).text().split()
        new = {key: item for key, item in items.items() if key not in told}
        if not new:
            return [], None
        message = Alert(
            "inbox", clock.now(), f"passdown: {write_inbox([*new.values()])}", [], [*new.values()]
        )
        if command and not _deliver(link, command, message):
            return message.inbox, "failed"
        # Those that are out of sight stay on the list, since a hub that is down hides some.
        gone = [key for key in told if key not in items][-_SETTLED_KEPT:]
        Slot(path).write(" ".join([*gone, *items]))
        return message.inbox, "inbox" if command else None


def _advance(link: Link, incident: Incident, problems: list[Trouble], command: str) -> str | None:
    if problems:
        return _raise_alarm(link, incident, problems, command)
    if missed := incident.undelivered:  # It came and went while nobody could be reached.
        if not _deliver(link, command, missed):
            return "failed"
        incident.told, incident.undelivered = [problem.key for problem in missed.problems], None
    if not incident.told:
        return None
    if not _deliver(link, command, alert([], clock.now())):
        return "failed"
    incident.told, incident.horizon = [], 0
    return "recovery"


def _raise_alarm(
    link: Link, incident: Incident, problems: list[Trouble], command: str
) -> str | None:
    """The victims of one cut become overdue one by one, since their last heartbeats differ.

    So a new problem earns a new alert only if it was alive when the earlier ones were overdue.
    """
    now, outcome = time.time(), None
    new = [problem for problem in problems if problem.key not in incident.told]
    if incident.undelivered or any(
        p.heartbeat_age is None or now - p.heartbeat_age > incident.horizon for p in new
    ):
        incident.undelivered = alert(problems, clock.now())
        if not _deliver(link, command, incident.undelivered):
            return "failed"
        overdue = [
            now - p.heartbeat_age + 2 * p.interval
            for p in new
            if p.heartbeat_age is not None and p.interval
        ]
        incident.horizon, incident.undelivered = max([incident.horizon, *overdue]), None
        outcome = "alarm"
    # What cannot be seen for now has not recovered.
    hidden = incident.told if any(p.heartbeat_age is None for p in problems) else []
    incident.told = sorted({*hidden, *(problem.key for problem in problems)})
    return outcome


def _deliver(link: Link, command: str, message: Alert) -> bool:
    """The alert goes to stdin alone: it holds agents' words, which must never meet a shell."""
    folder = link.workspace.folder if link.workspace.folder.is_dir() else None
    with subprocess.Popen(
        command, shell=True, cwd=folder, stdin=subprocess.PIPE, stdout=2, start_new_session=True
    ) as child:
        try:
            child.communicate(json.encode(message) + b"\n", EXEC_SECONDS)
            failure = f"exited with {child.returncode}" if child.returncode else None
        except subprocess.TimeoutExpired:
            process.kill_tree(child)
            failure = f"did not finish in {EXEC_SECONDS} seconds"
    if failure:
        link.workspace.tell(f"The --exec command {failure}. The next pass tries again.")
    return failure is None


def _state_file(link: Link, command: str) -> Path:
    """One for each command, so that two ways of alerting do not silence each other."""
    home = link.workspace.home
    if home.is_set_up() and os.access(home.local if home.local.is_dir() else home.root, os.W_OK):
        home.make_local()
        folder, watched = home.local / "watchdog", ""
    else:
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        folder, watched = Path(state, "passdown"), str(home.root) if home.is_set_up() else ""
    folder.mkdir(parents=True, exist_ok=True)
    hub = link.url.rpartition("@")[2].partition("?")[0]
    name = sha256(os.fsencode(f"{watched}\0{hub or home.root}\0{command}")).hexdigest()[:16]
    return folder / f"{name}.json"
