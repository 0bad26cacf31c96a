"""Which command proves a feature, and whether it can be run again."""

import os
from contextlib import suppress
from typing import NamedTuple

from passdown.api.checkouts import other_checkout
from passdown.api.reruns.verdict import MASKED
from passdown.api.workspace import Workspace
from passdown.exports.recheck import Run
from passdown.store.journal.journal import Journal
from passdown.store.model.config import Config
from passdown.store.model.facts import CheckRan, FeaturePassed
from passdown.store.model.masking import MASK
from passdown.store.model.rules.shell import is_same_command
from passdown.store.model.state import Feature

FEATURE_VARIABLE = "PASSDOWN_FEATURE"
_SCRIPT_BYTES = 2**20


class RecordedCommand(NamedTuple):
    text: str
    folder: str = "."
    report: str | None = None  # From the root.
    is_verify: bool = False
    had_tests: bool = False  # A test runner reported on it then.


def command_of(journal: Journal, config: Config, feature: Feature) -> RecordedCommand | None:
    """The plan's command, or the check behind the pass, or the latest if it does not pass."""
    event = journal.table.get(feature.proof.event) if feature.proof else None
    passed = event.data if event and isinstance(event.data, FeaturePassed) else None
    return command_behind(journal, config, feature, passed)


def command_behind(
    journal: Journal, config: Config, feature: Feature, passed: FeaturePassed | None
) -> RecordedCommand | None:
    check = feature.check.event if feature.check else None
    if passed:
        check = passed.check if passed.grade in ("verified", "checked") else None
    event = journal.table.get(check)
    ran = event.data if event and isinstance(event.data, CheckRan) else None
    verify = config.verify_of(feature.verify)
    if verify and not (ran and is_same_command(ran.command, verify)):
        return RecordedCommand(verify, is_verify=True)
    if ran is None:
        return None
    text, folder = (verify, ".") if verify else (ran.command, ran.folder)
    return RecordedCommand(text, folder, ran.report, bool(verify), ran.tests is not None)


def asks_for_feature(workspace: Workspace, command: RecordedCommand) -> bool:
    """Whether the line, a script that it names or any of the code reads the feature's id."""
    folder, name = workspace.home.root / command.folder, FEATURE_VARIABLE
    for word in command.text.split():
        with suppress(OSError, ValueError):
            if (path := folder / os.path.expanduser(word.strip("'\";"))).is_file():
                with open(path, "rb") as file:
                    if name.encode() in file.read(_SCRIPT_BYTES):
                        return True
    prose = (":!.passdown", ":!*.md", *(f":!{view}" for view in workspace.config.views))
    in_code = workspace.git.ask("grep", "--untracked", "-qIF", name, "--", ".", *prose)
    return name in command.text or in_code is not None


def hindrance(workspace: Workspace, command: RecordedCommand) -> Run | None:
    """Why running it would say nothing about this checkout."""
    if MASK in command.text:
        return MASKED
    folder = workspace.home.root / command.folder
    if not command.is_verify and (path := other_checkout(workspace, command.text, folder)):
        return Run("could not run", f"it runs in another checkout, {path}")
    return None
