"""Several plans: listed, added and closed."""

import os

from passdown.api.intake import inspection, owned_plans, sources, whole_files
from passdown.api.sessions import lifecycle
from passdown.api.workspace import Workspace
from passdown.api.write_path import current_journal, transaction
from passdown.exports.views.plans import PlanRow, plan_rows
from passdown.store.model.errors import BadInput
from passdown.store.model.rules.plan_files import ClosePlan


def plan_list(workspace: Workspace, closed: bool) -> list[PlanRow]:
    with current_journal(workspace) as journal:
        return [row for row in plan_rows(journal.state, workspace.config) if closed or row.open]


def plan_add(workspace: Workspace, name: str | os.PathLike[str]) -> list[PlanRow]:
    config = workspace.require_project()
    places = inspection.readable(workspace, sources.places(workspace, name), config)
    paths = {place.path for place in places}
    if paths & {config.progress, config.handoff}:
        raise BadInput(f"{name} is written by passdown.", "Name another file.")
    with transaction(workspace, publish=True) as tx:
        lifecycle.join(tx)
        if config.features not in paths:
            owned_plans.add(tx, places)
        elif not tx.state.has_list and (source := sources.found(workspace, config.features)):
            whole_files.first_list(tx, sources.as_list(workspace, source, config), source)
    return [row for row in plan_rows(tx.state, config) if row.open and row.path in paths]


def plan_close(workspace: Workspace, name: str) -> PlanRow:
    with transaction(workspace, publish=True) as tx:
        lifecycle.join(tx)
        rows = [row for row in plan_rows(tx.state, workspace.config) if row.open]
        name = next((row.name for row in rows if row.path == name), name)
        tx.execute(ClosePlan(name, "closed with `passdown plan close`"))
    return next(row for row in plan_rows(tx.state, workspace.config) if row.name == name)
