"""Two small classes for harness scripts that only want a progress log and a feature list."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from passdown.api.project import Project
from passdown.model import picking, plan
from passdown.model.errors import BadInput
from passdown.model.features import Fields
from passdown.model.marks import ClaimPass, Fail
from passdown.model.sessions import End
from passdown.model.state import State
from passdown.model.text import accept
from passdown.plans import adoption
from passdown.plans.formats.entries import Entry
from passdown.plans.formats.json_reader import read_list
from passdown.plans.formats.json_writer import plain_entries
from passdown.plans.views import layout
from passdown.sessions import closing
from passdown.system.home import Home
from passdown.system.places import FOLDER

_CLAIM = "Marked by a script."
_OWN_KEYS = {"id", "description", "steps", "category", "verify", "depends_on", "priority", "passes"}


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
        said = _texts(accomplishments, "An accomplishment")
        broken = _texts(blockers, "A blocker")
        steps = _texts(next_steps, "A next step")
        with self._workspace.transaction(publish=True) as tx:
            entry = End(said=said, next=steps, broken=broken, adds_loose_ends=False)
            closing.close(tx, tx.enter_session(), entry)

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
        try:
            content = msgspec.json.encode([{"passes": False} | item for item in items])
        except (TypeError, ValueError, RecursionError) as error:
            raise BadInput(f"The features are not JSON: {error}.", "Give plain data.") from None
        given = read_list(content, "The list", self._workspace.config).entries
        with self._workspace.transaction(publish=True) as tx:
            tx.join_session()
            new = _new_entries(tx.state, given)
            # The first plan is anyone's to write, so it is one change. Later, each entry is one.
            changes = [[id] for id in new] if tx.state.features else [list(new)]
            for ids in changes:
                summary = f"add {ids[0]}: {new[ids[0]].description}"
                tx.execute(plan.Revise(summary, {id: _fields(new[id]) for id in ids}))
            for id, entry in new.items():
                if entry.passes and id in tx.state.keys:
                    tx.execute(ClaimPass(id, _CLAIM))

    def update_status(self, id: str | int, passes: bool = True) -> None:
        """Records a `claimed` pass, or sets the feature back."""
        name = str(id)
        with self._workspace.transaction(publish=True) as tx:
            if picking.in_plan(tx.state, name).passes != passes:
                tx.enter_session()
                tx.execute(
                    ClaimPass(name, _CLAIM) if passes else Fail(name, "Set back by a script.")
                )

    def load(self) -> list[dict[str, Any]]:
        """The entries, as in `features.json`."""
        with self._workspace.journal() as journal:
            return plain_entries(journal.state, layout(journal), self._workspace.config)


def _new_entries(state: State, given: list[Entry]) -> dict[str, Entry]:
    """The entries that are not on the list yet, by the id that each is to get."""
    known = {feature.description for feature in state.features.values()}
    asked_for = {entry.id for entry in given}
    free = (id for id in plan.free_ids(state) if id not in asked_for)
    new: dict[str, Entry] = {}
    for entry in given:
        if not (entry.id in state.keys or (entry.id is None and entry.description in known)):
            new.setdefault(entry.id or next(free), entry)
    plan.require_free(state, list(new))
    return new


def _fields(entry: Entry) -> Fields:
    extra = {key: value for key, value in entry.raw.items() if key not in _OWN_KEYS}
    return adoption.fields_of(entry, on_hold=None, extra=extra).checked()


def _texts(items: Sequence[str], name: str) -> list[str]:
    if isinstance(items, str):
        raise BadInput(f"{name} must come in a list.", f"Write [{items[:20]!r}].")
    return [accept(item, name) for item in items]
