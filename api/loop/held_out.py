"""The owner's own check. Neither its command nor its output is recorded, so no agent reads them."""

from collections.abc import Callable, Sequence

from passdown.api.loop import recheck
from passdown.api.reruns.commands import FEATURE_VARIABLE
from passdown.api.workspace import Workspace
from passdown.exports.recheck import Recheck, Rechecked, Run
from passdown.store import process
from passdown.store.model.errors import BadInput
from passdown.store.model.state import Feature

NO_CHECK = 125  # As for `git bisect run`.
_WHY = "a held-out check failed; make the whole feature work, and not only its visible tests"


class HeldOut:
    def __init__(self, workspace: Workspace, command: str, timeout: float | None = None) -> None:
        if not command.strip():
            raise BadInput("The held-out command is empty.", "Give a shell line.")
        self._workspace, self._command, self._timeout = workspace, command, timeout

    def check(self, names: Sequence[str], on_wait: Callable[[str], None] | None = None) -> Recheck:
        """For these features, or for all that pass."""
        with self._workspace.journal() as journal:
            features = recheck.chosen(journal.state, names)
        done = Recheck([], [])
        for feature in self._workspace.track(features, "Rechecking", None):
            if (run := self._run(feature, on_wait)) is None:
                done.without_check.append(feature.id)
                continue
            why = _WHY if run.outcome == "failed" else None
            set_back = bool(why and recheck.record(self._workspace, [feature], None, why))
            done.results.append(Rechecked(feature.id, "the held-out command", run, set_back))
        return done

    def _run(self, feature: Feature, on_wait: Callable[[str], None] | None) -> Run | None:
        timeout = self._timeout or self._workspace.config.check_timeout
        root, variables = self._workspace.home.root, {FEATURE_VARIABLE: feature.id}
        outcome = process.run(self._command, root, timeout, None, on_wait, variables)
        process.end_group(outcome.group)
        if outcome.exit == NO_CHECK:
            return None
        detail = (
            f"timed out after {timeout:g} s" if outcome.exit is None else f"exit {outcome.exit}"
        )
        return Run(
            "succeeded" if outcome.exit == 0 else "failed", detail, output=outcome.tail.strip()
        )
