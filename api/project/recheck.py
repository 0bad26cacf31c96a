"""Whether what passed still works, and what broke it."""

from __future__ import annotations

from collections.abc import Sequence

from passdown.api.project.subject import Subject, results


class RecheckMethods(Subject):
    def recheck(
        self,
        features: Sequence[str] = (),
        *,
        timeout: float | None = None,
        held_out: str | None = None,
    ) -> results.Recheck:
        """Reruns the checks of passing features on the present code, and sets back what fails.

        `held_out` is a shell line of your own to run in their place. It is never recorded.
        """
        from passdown.evidence.recheck import HeldOut, recheck

        if held_out is not None:
            return HeldOut(self._workspace, held_out, timeout).check(features)
        return recheck(self._workspace, features, timeout)

    def blame(self, feature: str, *, timeout: float | None = None) -> results.Blame:
        """Bisects a feature's check from its last pass to now, in temporary checkouts."""
        from passdown.evidence.blame import blame

        return blame(self._workspace, feature, timeout)
