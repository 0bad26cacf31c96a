"""Runs the checks of passing features on the present code, and sets back what broke."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from passdown.api.audit.reruns.rerun import MASKED, judge
from passdown.api.loop import checks
from passdown.api.sessions import lifecycle
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.exports.audit.report import Recheck, Rechecked, Run
from passdown.store.journal.journal import Journal
from passdown.store.model.facts import CheckRan, FeaturePassed
from passdown.store.model.masking import MASK, mask
from passdown.store.model.rules.marks import Fail, RecordCheck
from passdown.store.model.state import Feature
from passdown.store.model.text import counted, one_line


class CheckLine(NamedTuple):
    text: str
    folder: str = "."


def recheck(workspace: Workspace, names: Sequence[str], timeout: float | None) -> Recheck:
    # Features often share one command, and it runs once for all of them.
    due: dict[CheckLine | None, list[Feature]] = {}
    with workspace.journal() as journal:
        state = journal.state
        named = {feature.key: feature for feature in map(state.find, names)}
        for feature in named.values() if names else (f for f in state.plan if f.passes):
            due.setdefault(_command(journal, feature), []).append(feature)
    if commands := [command for command in due if command]:
        heading = f"Running {counted(len(commands), 'command')} on the present code:"
        workspace.tell("\n  ".join([heading, *(one_line(command.text) for command in commands)]))
    results = []
    for command in workspace.track(commands, "Rechecking", None):
        run, check = _run(workspace, command, timeout or workspace.config.check_timeout)
        set_back = _record(workspace, due[command], check, run) if check else set()
        results += [Rechecked(f.id, command.text, run, f.key in set_back) for f in due[command]]
    return Recheck(results, [feature.id for feature in due.get(None, [])])


def _command(journal: Journal, feature: Feature) -> CheckLine | None:
    """The plan's command, or the check behind the pass, or the latest if it does not pass."""
    if feature.verify:
        return CheckLine(feature.verify)
    check = feature.check.event if feature.check else None
    if (proof := feature.proof) and (event := journal.table.get(proof.event)):
        is_checked = proof.grade in ("verified", "checked")
        check = event.data.check if is_checked and isinstance(event.data, FeaturePassed) else None
    if (ran := journal.table.get(check)) and isinstance(ran.data, CheckRan):
        return CheckLine(ran.data.command, ran.data.folder)
    return None


def _run(
    workspace: Workspace, command: CheckLine, timeout: float
) -> tuple[Run, RecordCheck | None]:
    root = workspace.home.root
    folder = (root / command.folder).resolve()
    if MASK in command.text:
        return MASKED, None
    if not (folder.is_relative_to(root) and folder.is_dir()):
        return Run("could not run", f"there is no folder {command.folder}"), None
    job = checks.Job(command=command.text, folder=folder, timeout=timeout)
    outcome, check = checks.observe(workspace, job)
    return judge(outcome, timeout), check


def _record(
    workspace: Workspace, features: list[Feature], check: RecordCheck, run: Run
) -> set[str]:
    """Returns the features that were set back."""
    if run.outcome == "could not run":
        return set()  # It says nothing about them, and must not stand as their latest check.
    set_back, command = set(), one_line(mask(check.command), 200)
    with transaction(workspace) as tx:
        lifecycle.join(tx)
        for feature in filter(None, (tx.state.feature(old.key) for old in features)):
            tx.execute(structs.replace(check, feature=feature.key))
            fail = Fail(feature.id, f"recheck: `{command}` failed ({run.detail})")
            if run.outcome == "failed" and feature.passes and not tx.objection(fail):
                tx.execute(fail)
                tx.publish()
                set_back.add(feature.key)
    if run.outcome == "failed" and not workspace.config.allow_set_back:
        workspace.tell("`allow_set_back` in the config is off, so nothing was set back.")
    return set_back
