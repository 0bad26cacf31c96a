"""The owner's own check. Its command and output are not recorded, so no agent reads them."""

import re
from collections.abc import Sequence

from passdown.evidence.recheck import chosen, set_back
from passdown.evidence.running import Job, OnWait, Ran, run_check
from passdown.exports.recheck import Recheck, Rechecked, Run
from passdown.model.errors import BadInput
from passdown.model.marks import Fail
from passdown.model.state import Feature
from passdown.store.workspace import Workspace
from passdown.system import process
from passdown.system.git.code import Code

NO_CHECK = 125  # As for `git bisect run`.

_FAILED = "a held-out check failed; make the whole feature work, and not only its visible tests"
_WORD = r"[\w.~/$][\w.~/$-]*(?=\s|$)"
_PROGRAM = re.compile(rf"\s*(?:(?:env|\w+=[\w.~/$:-]*)\s+)*({_WORD})(?:\s+({_WORD}))?")
_INTERPRETER = re.compile(r"(?:.*/)?(?:(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl|pytest)")


class HeldOut:
    def __init__(self, workspace: Workspace, command: str, timeout: float | None = None) -> None:
        if not command.strip():
            raise BadInput("The held-out command is empty.", "Give a shell line.")
        _require_program(workspace, command)
        self._workspace = workspace
        self._command = command
        self._timeout = timeout or workspace.config.check_timeout

    def check(self, names: Sequence[str], on_wait: OnWait = None) -> Recheck:
        """For these features, or for all that pass."""
        workspace = self._workspace
        with workspace.transaction() as tx:
            features = chosen(tx.state, names)
        done = Recheck([], [])
        for feature in workspace.track(features, "Rechecking", None):
            run = self._run(feature, on_wait)
            if run is None:
                done.without_check.append(feature.id)
                continue
            result = Rechecked(feature.id, "the held-out command", run)
            if run.outcome == "failed":
                code = Code(workspace.git, workspace.config).fingerprint
                with workspace.transaction(thorough=True) as tx:
                    tx.join_session()
                    result.set_back = set_back(tx, Fail(feature.id, _FAILED, held_out_on=code))
            done.results.append(result)
        return done

    def _run(self, feature: Feature, on_wait: OnWait) -> Run | None:
        root = self._workspace.home.root
        job = Job(command=self._command, folder=root, timeout=self._timeout, feature=feature)
        ran = run_check(job, self._workspace, on_wait=on_wait)
        process.end_group(ran.process.group)
        exit = ran.process.exit
        if exit == NO_CHECK:
            return None
        if exit and self._did_not_start(ran):
            return Run("could not run", ran.detail, output=ran.output)
        detail = ran.detail if exit is None else f"exit {exit}"
        return Run("succeeded" if exit == 0 else "failed", detail, output=ran.output)

    def _did_not_start(self, ran: Ran) -> bool:
        """A program that the check's script misses may be the feature itself, so that counts."""
        names = [word.rpartition("/")[2] for word in re.findall(_WORD, self._command)]
        missed = re.search(r"([^/\s]+): [^:\n]*$", ran.output)
        is_own = ran.process.exit in (126, 127) and missed is not None and missed[1] in names
        return is_own or ran.results.could_not_start


def _require_program(workspace: Workspace, command: str) -> None:
    """A mistyped command fails for every feature, and would set the whole plan back."""
    if not (match := _PROGRAM.match(command)) or "PASSDOWN_FEATURE" in match[0]:
        return
    program, script = match.groups()
    is_runnable = (
        f"test -f {program} -a -x {program}" if "/" in program else f"command -v {program}"
    )
    tests = {program: is_runnable}
    if script and _INTERPRETER.fullmatch(program):
        tests[script] = f"test -r {script}"
    root, hide = workspace.home.root, workspace.secrets().mask
    for name, test in tests.items():
        if process.run(test, root, 10, hide=hide).exit:
            cause = f"`{name}` is not a command that can be run here."
            raise BadInput(cause, "Check its name and mode; a path counts from the project's root.")
