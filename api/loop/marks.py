"""Passes and fails."""

from itertools import islice

from msgspec import Struct, structs

from passdown.api.hub import coordination
from passdown.api.loop import commits
from passdown.api.sessions import lifecycle
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.git.code import Code, printable
from passdown.store.model.facts import CheckRan, Grade
from passdown.store.model.rules import marks, picking
from passdown.store.model.state import Feature, Session, State
from passdown.store.model.text import accept

MOST_FILES = 200


class Marked(Struct):
    id: str
    feature: str
    passes: bool
    grade: Grade | None
    passing: int
    total: int


def pass_feature(workspace: Workspace, feature_id: str, observed: str, manual: bool) -> Marked:
    observed = accept(observed, "--observed")
    with transaction(workspace, publish=True) as tx:
        state = tx.state
        feature = state.find(feature_id)
        picking.require_on_list(feature)
        if tx.actor.agent:
            picking.require_unstuck(feature)
        session = lifecycle.enter(tx)
        marks.require_green_base(session.base_check or state.base_check, workspace.config)
        code = Code(workspace.git, workspace.config)
        grade = marks.grade_by_hand(feature) if manual else _grade(tx, feature, code)
        coordination.require_lease(tx, session, feature)
        warnings = _warnings(state, session, feature)
        commits.record_commits(tx, session)
        changed = islice(code.changed_since_commit(session.head).items(), MOST_FILES)
        fact = structs.replace(
            marks.passed(feature, grade, observed),
            head=workspace.git.head(),
            files={printable(path): blobs for path, blobs in changed},
        )
        event = tx.record(fact)
    for warning in warnings:
        workspace.tell(warning)
    return _marked(state, feature, event.id)


def fail_feature(workspace: Workspace, feature_id: str, why: str) -> Marked:
    why = accept(why, "--why")
    with transaction(workspace, publish=True) as tx:
        feature = tx.state.find(feature_id)
        picking.require_on_list(feature)
        marks.require_set_back_allowed(feature, workspace.config)
        lifecycle.enter(tx)
        event = tx.record(marks.failed(feature, why))
    return _marked(tx.state, feature, event.id)


def _grade(tx: Transaction, feature: Feature, code: Code) -> Grade:
    event = tx.journal.log.get(feature.check.event) if feature.check else None
    check = event.data if event and isinstance(event.data, CheckRan) else None
    is_stale = event and check and check.fingerprint != code.fingerprint
    touched = code.touched_since(event.at) if event and is_stale else []
    return marks.grade_by_check(feature, check, code.fingerprint, touched)


def _warnings(state: State, session: Session, feature: Feature) -> list[str]:
    warnings = []
    if any(item.grade and item.feature != feature.key for item in session.evidence):
        warnings.append("That is a second feature in one session, and the audit will say so.")
    if feature.check and feature.check.red:
        warnings.append(f"The latest check of {feature.id} failed, and the audit will say so.")
    if (obstacle := picking.obstacle(state, feature)) and obstacle.startswith("waits"):
        warnings.append(f"{feature.id} still {obstacle}.")
    return warnings


def _marked(state: State, feature: Feature, event: str) -> Marked:
    passing = sum(other.passes for other in state.plan)
    return Marked(event, feature.id, feature.passes, feature.grade, passing, len(state.plan))
