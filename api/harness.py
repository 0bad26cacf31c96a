"""Two small classes for harness scripts that only want a progress log and a feature list."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, structs

from passdown.api import views
from passdown.api.loop import end
from passdown.api.plan.changes import carry_out
from passdown.api.project import Project
from passdown.api.sessions import lifecycle
from passdown.api.write_path import transaction
from passdown.exports.plans.reader import read_list
from passdown.exports.plans.writer import plain_entries
from passdown.store.git.code import Code
from passdown.store.home import Home
from passdown.store.model.errors import BadInput
from passdown.store.model.facts import FeatureAdded, PlanProposed
from passdown.store.model.rules import entries, marks, picking, plan
from passdown.store.model.text import accept
from passdown.store.places import FOLDER


class Progress(Struct):
    accomplishments: list[str]
    blockers: list[str]
    next_steps: list[str]


class _InFolder:
    def __init__(self, dir: str | os.PathLike[str] = ".") -> None:
        folder = Path(dir).resolve()
        if not Home.around(folder).is_set_up():
            (folder / FOLDER).mkdir(parents=True, exist_ok=True)  # This makes it the root.
            Project.init(folder, commit=False)
        self.project = Project.open(folder)
        self._workspace = self.project._workspace


class StateTracker(_InFolder):
    """The progress log of the project in `dir`, which is set up if need be."""

    def save_progress(
        self,
        accomplishments: Sequence[str] = (),
        blockers: Sequence[str] = (),
        next_steps: Sequence[str] = (),
    ) -> None:
        """Ends the current session with this entry. It runs no check and makes no commit."""
        said, broken = _texts(accomplishments, "An accomplishment"), _texts(blockers, "A blocker")
        steps = _texts(next_steps, "A next step")
        with transaction(self._workspace, publish=True) as tx:
            session = lifecycle.enter(tx)
            code = Code(self._workspace.git, self._workspace.config)
            left = end.uncommitted(code)
            entry = entries.entry(
                tx.state, session, said=said, next_steps=steps, broken=[], uncommitted=left
            )
            end.close(tx, session, structs.replace(entry, broken=broken), code)

    def load_progress(self) -> Progress | None:
        """The latest entry, or None before the first."""
        last = self.project.status().last_entry
        return Progress(last.state, last.broken, last.next) if last else None


class FeatureList(_InFolder):
    """The feature list of the project in `dir`, which is set up if need be."""

    def create(self, features: Iterable[str | Mapping[str, Any]]) -> None:
        """Adds descriptions, or entries as in `features.json`. Those on the list already stay."""
        items = [{"description": f} if isinstance(f, str) else dict(f) for f in features]
        if not items:
            return
        content = msgspec.json.encode([{"passes": False} | item for item in items])
        given = read_list(content, "The list", self._workspace.config).entries
        with transaction(self._workspace, publish=True) as tx:
            state = tx.state
            known = {feature.description for feature in state.features.values()}
            for entry in given:
                if entry.id in state.keys or (entry.id is None and entry.description in known):
                    continue
                taken = {other.id for other in given}
                added = FeatureAdded(
                    entry.id or next(id for id in plan.free_ids(state) if id not in taken),
                    accept(entry.description, "A description"),
                    _texts(entry.steps, "A step"),
                    entry.category,
                    entry.verify and accept(entry.verify, "A verify command"),
                    entry.depends_on,
                    entry.priority,
                    extra={key: value for key, value in entry.raw.items() if key not in _OWN_KEYS},
                )
                plan.require_addable(state, added)
                change = PlanProposed(f"add {added.id}: {added.description}", add=[added])
                if not known:  # The first list is anyone's to write.
                    tx.record(*plan.apply(state, change))
                elif not carry_out(tx, change, [added.id]).applied:
                    continue
                if entry.passes:
                    tx.record(marks.passed(state.find(added.id), "claimed", _CLAIM))

    def update_status(self, id: str | int, passes: bool = True) -> None:
        """Records a `claimed` pass, or sets the feature back."""
        with transaction(self._workspace, publish=True) as tx:
            feature = tx.state.find(str(id))
            picking.require_on_list(feature)
            if feature.passes == passes:
                return
            marks.require_set_back_allowed(feature, self._workspace.config)
            lifecycle.enter(tx)
            claim = marks.passed(feature, "claimed", _CLAIM)
            tx.record(claim if passes else marks.failed(feature, "Set back by a script."))

    def load(self) -> list[dict[str, Any]]:
        """The entries, as in `features.json`."""
        with self._workspace.journal() as journal:
            return plain_entries(journal.state, views.layout(journal), self._workspace.config)


_CLAIM = "Marked by a script."
_OWN_KEYS = {"id", "description", "steps", "category", "verify", "depends_on", "priority", "passes"}


def _texts(items: Sequence[str], name: str) -> list[str]:
    if isinstance(items, str):
        raise BadInput(f"{name} must come in a list.", f"Write [{items[:20]!r}].")
    return [accept(item, name) for item in items]
