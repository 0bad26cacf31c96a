"""Passes and fails."""

from msgspec import Struct, structs

from passdown.api.sessions import endings, lifecycle
from passdown.api.transaction import Transaction
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store.git.code import Code, printable
from passdown.store.model.facts import CheckRan
from passdown.store.model.rules import picking
from passdown.store.model.rules.marks import Fail, Pass
from passdown.store.model.state import Feature, Grade, Session, State


class Marked(Struct):
    id: str
    feature: str
    passes: bool
    grade: Grade | None
    passing: int
    total: int


def pass_feature(workspace: Workspace, feature_id: str, observed: str, manual: bool) -> Marked:
    with transaction(workspace, publish=True) as tx:
        state, session = tx.state, lifecycle.enter(tx)
        feature, code = state.find(feature_id), Code(workspace.git, workspace.config)
        warnings = _warnings(state, session, feature)
        endings.record_commits(tx, session)
        command = Pass(feature.id, observed, manual)
        if not manual:
            command = _with_check(tx, feature, code, command)
        files = {printable(p): b for p, b in code.changed_since_commit(session.head).items()}
        [event] = tx.execute(structs.replace(command, head=workspace.git.head(), files=files))
    for warning in warnings:
        workspace.tell(warning)
    return _marked(state, feature, event.id)


def fail_feature(workspace: Workspace, feature_id: str, why: str) -> Marked:
    with transaction(workspace, publish=True) as tx:
        lifecycle.enter(tx)
        [event] = tx.execute(Fail(feature_id, why))
    return _marked(tx.state, tx.state.find(feature_id), event.id)


def _with_check(tx: Transaction, feature: Feature, code: Code, command: Pass) -> Pass:
    event = tx.journal.table.get(feature.check.event) if feature.check else None
    if not (event and isinstance(check := event.data, CheckRan)):
        return command
    touched = code.touched_since(event.at) if check.fingerprint != code.fingerprint else []
    return structs.replace(command, check=check, fingerprint=code.fingerprint, touched=touched)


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
