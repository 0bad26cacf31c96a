"""Which command proves a feature, and whether it can be run again."""

from typing import NamedTuple

from passdown.api.checkouts import other_checkout
from passdown.api.reruns.verdict import MASKED
from passdown.api.workspace import Workspace
from passdown.exports.recheck import Run
from passdown.store.journal.journal import Journal
from passdown.store.model.config import Config
from passdown.store.model.facts import CheckRan, FeaturePassed
from passdown.store.model.masking import MASK
from passdown.store.model.state import Feature


class RecordedCommand(NamedTuple):
    text: str
    folder: str = "."
    is_verify: bool = False


def command_of(journal: Journal, config: Config, feature: Feature) -> RecordedCommand | None:
    """The plan's command, or the check behind the pass, or the latest if it does not pass."""
    event = journal.table.get(feature.proof.event) if feature.proof else None
    passed = event.data if event and isinstance(event.data, FeaturePassed) else None
    return command_behind(journal, config, feature, passed)


def command_behind(
    journal: Journal, config: Config, feature: Feature, passed: FeaturePassed | None
) -> RecordedCommand | None:
    if verify := config.verify_of(feature.verify):
        return RecordedCommand(verify, is_verify=True)
    check = feature.check.event if feature.check else None
    if passed:
        check = passed.check if passed.grade in ("verified", "checked") else None
    if (ran := journal.table.get(check)) and isinstance(ran.data, CheckRan):
        return RecordedCommand(ran.data.command, ran.data.folder)
    return None


def hindrance(workspace: Workspace, command: RecordedCommand) -> Run | None:
    """Why running it would say nothing about this checkout."""
    if MASK in command.text:
        return MASKED
    folder = workspace.home.root / command.folder
    if not command.is_verify and (path := other_checkout(workspace, command.text, folder)):
        return Run("could not run", f"it runs in another checkout, {path}")
    return None
