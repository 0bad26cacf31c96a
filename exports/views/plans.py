"""Plans as `passdown plan list` prints them."""

from msgspec import Struct

from passdown.store.model.config import Config
from passdown.store.model.rules.plan_files import list_name
from passdown.store.model.state import Feature, State
from passdown.store.model.text import one_line


class PlanRow(Struct):
    name: str
    path: str
    format: str
    passing: int
    total: int
    open: bool


def plan_rows(state: State, config: Config) -> list[PlanRow]:
    def row(name: str, path: str, kind: str, features: list[Feature], is_open: bool) -> PlanRow:
        return PlanRow(name, path, kind, sum(f.passes for f in features), len(features), is_open)

    rows = []
    for plan in state.plans.values():
        features = state.tasks(plan.name) or [*filter(None, map(state.feature, plan.closed_with))]
        rows.append(row(plan.name, plan.home.path, plan.home.format, features, plan.is_open))
    if listed := state.listed:
        rows.append(row(list_name(state, config.features), config.features, "json", listed, True))
    return rows


def write_plans(plans: list[PlanRow]) -> str:
    rows = [
        (one_line(p.name), f"{p.passing} of {p.total}{'' if p.open else ', closed'}", p.format)
        for p in plans
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([*map(str.ljust, row, widths), one_line(plan.path)])
        for row, plan in zip(rows, plans, strict=True)
    )
