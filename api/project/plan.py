"""The plan: reading it, changing it, and answering proposals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from passdown.api.project.subject import Subject

if TYPE_CHECKING:
    from passdown.api.plan.changes import Changed
    from passdown.exports.views.cards import FullCard
    from passdown.exports.views.status import Card


class Plan(Subject):
    """The plan. Once the first list exists, an agent's change becomes a proposal."""

    def feature_list(self, *, retired: bool = False) -> list[Card]:
        """The features, in the list's order."""
        from passdown.api.plan.cards import feature_list

        return feature_list(self._workspace, retired)

    def feature_show(self, feature: str) -> FullCard:
        """One feature, with its evidence and history."""
        from passdown.api.plan.cards import feature_show

        return feature_show(self._workspace, feature)

    def feature_add(
        self,
        description: str,
        *,
        id: str | None = None,
        steps: Sequence[str] = (),
        verify: str | None = None,
        after: str | None = None,
        depends_on: Sequence[str] = (),
        priority: int | None = None,
        category: str | None = None,
        asked_by: str = "",
    ) -> Changed:
        """Adds a feature at the end, or behind `after`. `asked_by` relays a person's request."""
        from passdown.api.plan.changes import Fields, add

        fields = Fields(description, list(steps), verify, list(depends_on), priority, category)
        return add(self._workspace, fields, id, after, asked_by)

    def feature_edit(
        self,
        feature: str,
        *,
        description: str | None = None,
        steps: Sequence[str] | None = None,
        verify: str | None = None,
        depends_on: Sequence[str] | None = None,
        priority: int | None = None,
        category: str | None = None,
    ) -> Changed:
        """Changes the fields that are given. Rewording a passing feature sets it back."""
        from passdown.api.plan.changes import Fields, edit

        fields = Fields(description, steps, verify, depends_on, priority, category)
        return edit(self._workspace, feature, fields)

    def feature_split(self, feature: str, parts: Sequence[str]) -> Changed:
        """Retires a feature, and puts one for each description in its place."""
        from passdown.api.plan.changes import split

        return split(self._workspace, feature, list(parts))

    def feature_move(
        self, feature: str, *, after: str | None = None, before: str | None = None
    ) -> Changed:
        """Moves a feature next to another or, with neither given, to the top."""
        from passdown.api.plan.changes import move

        return move(self._workspace, feature, after, before)

    def feature_retire(self, feature: str, why: str) -> Changed:
        """Takes a feature off the list. The journal and its card keep it."""
        from passdown.api.plan.changes import retire

        return retire(self._workspace, feature, why)

    def approve(self, id: str) -> Changed:
        """Accepts a proposal, endorses a pass, or releases a stuck feature."""
        from passdown.api.plan.changes import review

        return review(self._workspace, id, approved=True, why="")

    def reject(self, id: str, why: str) -> Changed:
        """Turns down a proposal, or sets back a pass."""
        from passdown.api.plan.changes import review

        return review(self._workspace, id, approved=False, why=why)
