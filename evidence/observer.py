"""Runs a check, and says what came of it and on which code. It records nothing."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, structs

from passdown.evidence import attachments
from passdown.evidence.runners.registry import Tally
from passdown.model.checks import RecordCheck, Tests
from passdown.model.errors import BadInput
from passdown.model.shell.checks import elsewhere
from passdown.model.state import Feature
from passdown.store.workspace import Workspace
from passdown.system import process
from passdown.system.git.code import Code, printable

OnOutput = Callable[[bytes], None] | None


class Job(Struct, kw_only=True):
    """A command to run, and what it is evidence of."""

    command: str | list[str]
    folder: Path
    timeout: float
    feature: Feature | None = None
    step: int | None = None
    base: bool = False
    report: Path | None = None  # Where the command writes its results.
    attach: attachments.Files = ()

    @property
    def text(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)

    @property
    def variables(self) -> dict[str, str]:
        return {"PASSDOWN_FEATURE": self.feature.id} if self.feature else {}


class Observation(NamedTuple):
    outcome: process.Outcome
    code: Code
    check: RecordCheck
    # Why its report or an attachment could not be read. The run is recorded all the same.
    trouble: BadInput | None = None


def observe(
    workspace: Workspace,
    job: Job,
    on_output: OnOutput = None,
    on_wait: Callable[[str], None] | None = None,
) -> Observation:
    before = Code(workspace.git, workspace.config).unstaged()
    report_was = _stamp(job.report)
    tally = Tally()

    def read(chunk: bytes) -> None:
        tally.feed(chunk)
        if on_output:
            on_output(chunk)

    hide = workspace.secrets().for_command(job.text).mask
    outcome = process.run(
        job.command, job.folder, job.timeout, read, on_wait, job.variables, hide=hide
    )
    code = Code(workspace.git, workspace.config)
    outputs = attachments.from_root(workspace, [*job.attach, *filter(None, [job.report])])
    rewritten = [path for path in code.changed_since_look(before) if path not in outputs]
    other = other_checkout(workspace, job.text, job.folder)
    check = RecordCheck(
        command=job.text.strip(),
        exit=outcome.exit,
        milliseconds=outcome.milliseconds,
        output_tail=outcome.tail,
        output_sha256=outcome.sha256,
        fingerprint=code.fingerprint,
        folder=printable(job.folder.relative_to(workspace.home.root).as_posix()),
        feature=job.feature.key if job.feature else None,
        step=job.step,
        base=job.base,
        head=workspace.git.head(),
        changed_meanwhile=[printable(path) for path in rewritten[:20]],
        modes=code.modes,
        elsewhere=printable(other) if other else None,
        tests=Tests(0, 0, 0) if job.report else tally.result(outcome.exit),
        report=printable(outputs[-1]) if job.report else None,
    )
    try:
        if job.report:
            check = structs.replace(check, tests=_reported(job.report, report_was))
        check = structs.replace(check, attachments=attachments.take(workspace, job.attach))
    except BadInput as trouble:
        return Observation(outcome, code, check, trouble)
    return Observation(outcome, code, check)


def other_checkout(workspace: Workspace, command: str, folder: Path) -> str | None:
    """A path outside this checkout, if the line, started in `folder`, checks the code there."""
    root = workspace.home.root
    plan_file = workspace.config.features
    # The project may be one folder of a larger repository, whose root is no other checkout.
    top = next((each for each in (root, *root.parents) if _has(each, ".git")), root)

    def is_copy(path: str) -> bool:
        for each in (Path(path), *Path(path).parents):
            if each in (root, top):
                break
            is_project = _has(each, ".passdown")
            is_checkout = _has(each, ".git")
            if is_checkout and (is_project or _has(each, plan_file)):
                return True
            if is_project and not each.is_relative_to(top) and not root.is_relative_to(each):
                return True
        return False

    return elsewhere(command, str(top), str(folder), is_copy, _resolve)


def _reported(report: Path, stamp_before: int | None) -> Tests:
    from passdown.evidence.runners.registry import MAX_REPORT_BYTES, read_report

    if _stamp(report) in (None, stamp_before):
        raise BadInput(f"The command did not write {report.name}.", "Check --report.")
    with open(report, "rb") as file:
        return read_report(file.read(MAX_REPORT_BYTES + 1), report.name)


def _stamp(file: Path | None) -> int | None:
    return file.stat().st_ctime_ns if file and file.is_file() else None


def _has(folder: Path, name: str) -> bool:
    return os.path.exists(folder / name)


def _resolve(path: str) -> str:
    path = os.path.expanduser(os.path.expandvars(path))
    return path if "$" in path or "\0" in path else os.path.realpath(path)
