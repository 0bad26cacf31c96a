"""The owner's own check. Neither its command nor its output is recorded, so no agent reads them."""

import re
from collections.abc import Callable, Sequence

from passdown.api.loop import recheck
from passdown.api.reruns.commands import FEATURE_VARIABLE
from passdown.api.workspace import Workspace
from passdown.exports.recheck import Recheck, Rechecked, Run
from passdown.store import process
from passdown.store.git.code import Code
from passdown.store.model.errors import BadInput
from passdown.store.model.masking import MASK
from passdown.store.model.rules.marks import RecordCheck
from passdown.store.model.state import Feature

NO_CHECK = 125  # As for `git bisect run`.
_WHY = "a held-out check failed; make the whole feature work, and not only its visible tests"


class HeldOut:
    def __init__(self, workspace: Workspace, command: str, timeout: float | None = None) -> None:
        if not command.strip():
            raise BadInput("The held-out command is empty.", "Give a shell line.")
        _require_program(workspace, command)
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
            set_back = run.outcome == "failed" and self._set_back(feature)
            done.results.append(Rechecked(feature.id, "the held-out command", run, set_back))
        return done

    def _set_back(self, feature: Feature) -> bool:
        """A red check with no content is recorded, so that a pass on this code is doubted."""
        code = Code(self._workspace.git, self._workspace.config)
        red = RecordCheck(
            command=f"held-out check {MASK}", exit=1, fingerprint=code.fingerprint, modes=code.modes
        )
        return bool(recheck.record(self._workspace, [feature], red, _WHY))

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


def _require_program(workspace: Workspace, command: str) -> None:
    """A slip of the hand must not set the whole plan back."""
    program = re.match(r"\s*([\w.~/][\w.~/-]*)(?:\s|$)", command)
    if program and process.run(f"command -v {program[1]}", workspace.home.root, 10).exit:
        cause = f"`{program[1]}` is not a command that can be run here."
        raise BadInput(cause, "Check its name; a path counts from the project's root.")
