"""The plan: reading it and changing it."""

from __future__ import annotations

import os
from collections.abc import Sequence

from passdown.api.project.subject import Subject, results


class PlanMethods(Subject):
    """The plan. Once the first list exists, an agent's change becomes a proposal."""

    def feature_list(self, *, retired: bool = False) -> list[results.Card]:
        """The features, in the list's order."""
        from passdown.plans.features import feature_list

        return feature_list(self._workspace, retired)

    def feature_show(self, feature: str) -> results.FullCard:
        """One feature, with its evidence and history."""
        from passdown.plans.features import feature_show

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
    ) -> results.Changed:
        """Adds a feature at the end, or behind `after`. `asked_by` relays a person's request."""
        from passdown.model.plan import Add, Fields
        from passdown.plans.features import change

        fields = Fields(description, list(steps), category, verify, list(depends_on), priority)
        return change(self._workspace, Add(fields, id, after, asked_by))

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
    ) -> results.Changed:
        """Changes the fields that are given. Rewording a passing feature sets it back."""
        from passdown.model.plan import Edit, Fields
        from passdown.plans.features import change

        steps, needs = (None if items is None else list(items) for items in (steps, depends_on))
        fields = Fields(description, steps, category, verify, needs, priority)
        return change(self._workspace, Edit(feature, fields))

    def feature_split(self, feature: str, parts: Sequence[str]) -> results.Changed:
        """Retires a feature, and puts one for each description in its place."""
        from passdown.model.plan import Split
        from passdown.plans.features import change

        return change(self._workspace, Split(feature, parts))

    def feature_move(
        self, feature: str, *, after: str | None = None, before: str | None = None
    ) -> results.Changed:
        """Moves a feature next to another or, with neither given, to the top."""
        from passdown.model.plan import Move
        from passdown.plans.features import change

        return change(self._workspace, Move(feature, after, before))

    def feature_retire(self, feature: str, why: str) -> results.Changed:
        """Takes a feature out of the plan. The journal keeps it."""
        from passdown.model.plan import Retire
        from passdown.plans.features import change

        return change(self._workspace, Retire(feature, why))

    def plan_list(self, *, closed: bool = False) -> list[results.PlanRow]:
        """The open plans, each with its count."""
        from passdown.plans.features import plan_list

        return plan_list(self._workspace, closed)

    def plan_add(self, path: str | os.PathLike[str]) -> list[results.PlanRow]:
        """Follows the plan in a file, or the plans in a folder."""
        from passdown.plans.features import plan_add

        return plan_add(self._workspace, path)

    def plan_close(self, name: str) -> results.PlanRow:
        """Takes a plan out of the count. Its file stays, and the journal keeps its marks."""
        from passdown.plans.features import plan_close

        return plan_close(self._workspace, name)
