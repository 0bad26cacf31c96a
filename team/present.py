"""The present of all work trees and the hub: each feature, the counts, and the inbox."""

import shlex
from collections import Counter
from itertools import takewhile
from typing import get_args

from passdown.exports.inbox import InboxItem, Present, finding_item, item_of, quiet_item
from passdown.model.checks import CheckRan
from passdown.model.errors import BadInput
from passdown.model.event import Event, Fact
from passdown.model.inbox import INBOX, Inbox, OpenItem
from passdown.model.landings import FeatureLanded, latest_by_pass
from passdown.model.marks import FeaturePassed
from passdown.model.picking import Readiness
from passdown.model.present import Action, Condition, Conditions, FeatureNow, LastAudit, tally
from passdown.model.state import Feature, State
from passdown.model.team import Board
from passdown.store.journal import Journal
from passdown.store.workspace import Workspace
from passdown.system import clock
from passdown.system.git.code import Code
from passdown.team import elsewhere, sync
from passdown.team.findings import last_audit
from passdown.team.hub.link import Link
from passdown.team.landings import true_landings
from passdown.team.signatures import credible


def present(workspace: Workspace, until: str | None = None) -> Present:
    """`until` is the id of an event: the project as it was just after that."""
    with workspace.journal() as journal:
        whole = gather(workspace, journal, *([CheckRan] if until else []))
        if until:
            return _past(whole, journal.events.get(until) or whole.events.get(until))
    return present_of(workspace, whole)


def gather(workspace: Workspace, journal: Journal, *more: type[Fact]) -> Inbox:
    """With the events that the items rest on, and those of `more` kinds."""
    kinds = [*INBOX.types, *more]
    link = Link(workspace, workspace.config.hub)
    others = [] if link.is_alone else elsewhere.events_of(link, journal.state.project, kinds)
    events = [*others, *journal.events.stored(*kinds)]
    return Inbox.of(credible(workspace.git, events, journal.events.is_visible), journal.state)


def present_of(workspace: Workspace, whole: Inbox, board: Board | None = None) -> Present:
    """For a caller that has gathered the events already, and perhaps the board."""
    if board is None:
        link = Link(workspace, workspace.config.hub)
        board = sync.latest_board(link, link.survey(elsewhere.project_of(link)))
    with workspace.journal() as journal:
        here, audit = journal.state, last_audit(workspace, journal)
        landings = true_landings(workspace, journal, whole.events.values())
        checks = {f.key: _green_check(journal, f) for f in here.plan if f.passes}
    green = {key: check for key, check in checks.items() if check}
    workers = {key: worker.session for key, worker in board.holders().items() if not worker.cut}
    code = Code(workspace.git, workspace.config).fingerprint if green else ""
    quiet = []
    for worker in board.workers.values():
        if worker.is_quiet(workspace.config.heartbeat_interval) and not worker.lost_to:
            since = clock.ago(int(worker.heartbeat_age))
            quiet.append((since, quiet_item(worker, since)))
    return _Survey(whole, here, audit, landings, green, workers, code).present(quiet)


def _past(whole: Inbox, last: Event | None) -> Present:
    if last is None:
        raise BadInput("There is no such event.", "See `passdown log`.")
    by_time = sorted(whole.events.values(), key=lambda event: (event.at, event.clock))
    earlier = takewhile(lambda e: (e.at, e.clock) <= (last.at, last.clock), by_time)
    return present_then(Inbox.of(earlier))


def present_then(past: Inbox) -> Present:
    """No audit, checkout or heartbeat speaks for the past, so the events alone do."""
    state = past.state
    landings = [event for event in past.events.values() if isinstance(event.data, FeatureLanded)]
    green = {f.key: past.event(f.check.event) for f in state.plan if f.check and f.check.green}
    workers = {each.feature: each.id for each in state.sessions.values() if each.feature}
    return _Survey(past, state, LastAudit(), landings, green, workers, "").present([])


def _green_check(journal: Journal, feature: Feature) -> Event | None:
    """Its latest check, or else the one behind its pass."""
    if feature.check and feature.check.green and not feature.check_expired:
        return journal.events.get(feature.check.event)
    passed = journal.events.get(feature.best_pass.event) if feature.best_pass else None
    if passed and isinstance(passed.data, FeaturePassed):
        is_checked = passed.data.grade in ("verified", "checked")
        return journal.events.get(passed.data.check) if is_checked else None
    return None


class _Survey:
    """Sets the rule's answer for each feature beside what the other branches and workers add."""

    def __init__(
        self,
        whole: Inbox,
        here: State,
        audit: LastAudit,
        landings: list[Event],
        green: dict[str, Event],
        workers: dict[str, str],
        code: str,
    ) -> None:
        self._whole, self._here, self._audit = whole, here, audit
        self._landed = latest_by_pass(landings)
        self._green = green  # By feature key, the latest green check in this checkout.
        self._workers = workers  # By feature key, the session.
        self._code = code  # Its fingerprint.
        self._conditions = Conditions(audit)
        self._readiness = Readiness(whole.state)

    def present(self, quiet: list[tuple[str, InboxItem]]) -> Present:
        whole, conditions = self._whole, self._conditions
        items = [(item, item_of(whole, item)) for item in whole.open_items() if self._waits(item)]
        actions = {
            item.feature.key: Action(shown.headline, shown.command)
            for item, shown in reversed(items)
            if item.feature
        }
        dated = [*((item.raised.at, shown) for item, shown in items), *quiet]
        dated += [(f.at, finding_item(f)) for f in self._audit.findings if f.needs_person]
        features, waiting = [], set()
        for merged in whole.state.plan:
            feature = self._as_it_counts(merged)
            now = self._now(feature, merged)
            now.action = actions.get(merged.key) or _action(now, feature, conditions)
            own = self._here.feature(merged.key)
            if feature.passes and not (now.landed or (own and own.passes)):
                waiting.add(now.id)
                now.condition = "doubted" if now.condition == "doubted" else "waiting to land"
            features.append(now)
        counts = Counter(now.condition for now in features)
        return Present(
            whole.state.name,
            features,
            {condition: counts[condition] for condition in get_args(Condition)},
            tally(len(features), [(f.id, f.grade, f.condition) for f in features], waiting),
            [item for _, item in sorted(dated, key=lambda pair: pair[0])],
        )

    def _waits(self, item: OpenItem) -> bool:
        if item.kind == "doubt" and item.feature:
            return self._conditions.has_doubts(item.feature)
        return True

    def _as_it_counts(self, merged: Feature) -> Feature:
        """Only this checkout's checks speak of its code. Another branch's set-back counts too."""
        own = self._here.feature(merged.key)
        merged.red_since_pass = own.red_since_pass if own else None
        if own is None or not own.passes or merged.passes:
            return merged
        fails = [self._whole.event(mark.event).at for mark in merged.marks if mark.grade is None]
        green = self._green.get(own.key)
        return merged if max(fails, default="") > (green.at if green else "") else own

    def _now(self, feature: Feature, merged: Feature) -> FeatureNow:
        whole, mark = self._whole, feature.best_pass
        now = FeatureNow(
            whole.name_of(merged),
            merged.key,
            feature.description,
            self._conditions.of(feature),
            self._conditions.why(feature),
            feature.grade,
            feature.proof,
            worker=self._workers.get(merged.key),
            landed=mark is not None and mark.event in self._landed,
        )
        green = self._green.get(merged.key)
        if mark and green and isinstance(green.data, CheckRan):
            now.checked_at = green.at
            now.is_stale = bool(self._code) and green.data.fingerprint != self._code
        elif mark and mark.grade in ("verified", "checked"):
            now.checked_at = whole.event(mark.event).at
        if now.condition == "open":
            standing = whole.standings.get(merged.key)
            if standing and standing.stuck:
                now.condition = "stuck"
            elif now.worker:
                now.condition = "in progress"
            elif obstacle := self._readiness.obstacle(merged):
                now.condition, now.why = "blocked", obstacle
        return now


def _action(now: FeatureNow, feature: Feature, conditions: Conditions) -> Action | None:
    """For a feature that has no item in the inbox. Open work needs an agent, not a person."""
    recheck = f"passdown recheck {shlex.quote(now.id)}"
    if now.condition == "broken" and feature.passes:
        return Action(f"{now.id} still counts as passing, though {now.why}.", recheck)
    if found := conditions.finding_on(feature):
        return Action(f"{found.kind}: {found.message}", f"passdown approve {found.id}")
    if now.condition == "claimed":
        return Action(f"Nothing has checked {now.id}.", recheck)
    return None
