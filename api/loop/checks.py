"""Runs checks and records the evidence. No lock is held while one runs."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from msgspec import Struct

from passdown.api.hub import coordination
from passdown.api.sessions import lifecycle
from passdown.api.workspace import Workspace
from passdown.api.write_path import transaction
from passdown.store import process
from passdown.store.git.code import Code, printable
from passdown.store.local import running_checks
from passdown.store.local.presence import Presence
from passdown.store.model.errors import BadInput
from passdown.store.model.masking import MASK, mask
from passdown.store.model.rules.marks import RecordCheck
from passdown.store.model.rules.shell import can_fail, is_same_command
from passdown.store.model.state import Feature, State
from passdown.store.model.text import accept

OnOutput = Callable[[bytes], None] | None


class Checked(Struct):
    id: str
    command: str
    exit: int | None  # None after a time-out.
    milliseconds: int
    output_tail: str
    feature: str | None
    base: bool


class Job(Struct, kw_only=True):
    """A command to run, and what it is evidence of."""

    command: str | list[str]
    folder: Path
    timeout: float
    feature: Feature | None = None
    step: int | None = None
    base: bool = False

    @property
    def text(self) -> str:
        return self.command if isinstance(self.command, str) else shlex.join(self.command)

    @property
    def is_verify(self) -> bool:
        verify = self.feature.verify if self.feature else None
        return verify is not None and is_same_command(self.text, verify)


def check(
    workspace: Workspace,
    command: str | Sequence[str] | None,
    feature_id: str | None,
    step: int | None,
    timeout: float | None,
    on_output: OnOutput,
) -> Checked:
    config = workspace.config
    with transaction(workspace) as tx:  # Bad input rolls back a session that this opens.
        session, state = lifecycle.enter(tx), tx.state
        feature = state.find(feature_id) if feature_id else state.feature(session.feature)
        job = _job(workspace, command, feature, step, timeout or config.check_timeout)
    if config.base_check and not feature_id and _is_base_check(workspace, job):
        return run_base_check(workspace, timeout, on_output)
    checked = _run_in(session.id, workspace, job, on_output)
    if checked.exit == 0 and not can_fail(job.text):
        workspace.tell("That command cannot fail, so `passdown pass` will not accept it.")
    elif checked.exit == 0 and config.base_check and _base_is_red(state):
        green = run_base_check(workspace).exit == 0
        workspace.tell(f"The base check {'is green again' if green else 'still fails'}.")
    return checked


def run_base_check(
    workspace: Workspace, timeout: float | None = None, on_output: OnOutput = None
) -> Checked:
    config = workspace.config
    if not config.base_check:
        raise BadInput("The base check is off.", "Run `passdown init --base-check COMMAND`.")
    timeout = timeout or config.base_check_timeout
    job = Job(command=config.base_check, folder=workspace.home.root, timeout=timeout, base=True)
    return run(workspace, job, on_output)


def run(workspace: Workspace, job: Job, on_output: OnOutput = None) -> Checked:
    with transaction(workspace) as tx:
        session = lifecycle.enter(tx).id
    return _run_in(session, workspace, job, on_output)


def observe(
    workspace: Workspace,
    job: Job,
    on_output: OnOutput = None,
    on_wait: Callable[[str], None] | None = None,
) -> tuple[process.Outcome, RecordCheck]:
    """Runs a job, and says what came of it and on which code. It records nothing."""
    before = Code(workspace.git, workspace.config).unstaged()
    outcome = process.run(job.command, job.folder, job.timeout, on_output, on_wait)
    code = Code(workspace.git, workspace.config)
    return outcome, RecordCheck(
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
        changed_meanwhile=[printable(path) for path in code.changed_since_look(before)[:20]],
    )


def _run_in(session: str, workspace: Workspace, job: Job, on_output: OnOutput) -> Checked:
    stored_command = mask(accept(job.text, "The command"))
    with running_checks.kept(workspace.home, session, stored_command) as keep:
        on_wait = _while_waiting(workspace, session, keep)
        outcome, seen = observe(workspace, job, on_output, on_wait)
        with transaction(workspace) as tx:
            lifecycle.reenter(tx, session)
            [event] = tx.execute(seen)
            memory = tx.journal.memory
            memory.set("checks_run", [*memory.get("checks_run", list[str], [])[-31:], event.id])
    if not outcome.valid_utf8:
        workspace.tell("The output is not valid UTF-8; its stored tail has \ufffd in those places.")
    name = job.feature.id if job.feature else None
    return Checked(
        event.id, stored_command, seen.exit, seen.milliseconds, outcome.tail, name, job.base
    )


def _job(
    workspace: Workspace,
    command: str | Sequence[str] | None,
    feature: Feature | None,
    step: int | None,
    timeout: float,
) -> Job:
    if step is not None and not (feature and 1 <= step <= len(feature.steps)):
        whose = feature.id if feature else "a check without a feature"
        raise BadInput(f"There is no step {step} in {whose}.", "See `passdown feature show`.")
    if command:
        line, folder = _as_typed(command), workspace.folder
    elif feature and feature.verify and MASK not in feature.verify:
        line, folder = feature.verify, workspace.home.root
    else:
        lack = f"{feature.id} has no `verify` command to run" if feature else "No feature is open"
        usage = f"passdown check -f {feature.id if feature else 'FEATURE'} -- COMMAND"
        raise BadInput(f"{lack}.", f"Run `{usage}`.")
    job = Job(command=line, folder=folder, timeout=timeout, feature=feature, step=step)
    accept(job.text, "The command")
    if not isinstance(line, str):
        process.require_program(line[0], folder)
    return job


def _as_typed(command: str | Sequence[str]) -> str | list[str]:
    """One quoted word with spaces or operators in it is meant for the shell."""
    if isinstance(command, str):
        return command
    if len(command) == 1 and shlex.quote(command[0]) != command[0]:
        return command[0]
    return list(command)


def _is_base_check(workspace: Workspace, job: Job) -> bool:
    same = is_same_command(job.text, workspace.config.base_check)
    return same and job.folder == workspace.home.root and not job.is_verify


def _base_is_red(state: State) -> bool:
    return state.base_check is not None and state.base_check.red


def _while_waiting(
    workspace: Workspace, session: str, keep: Callable[[str], None]
) -> Callable[[str], None]:
    presence, pause = Presence(workspace.local, session), workspace.config.heartbeat_interval / 4
    last_beat = monotonic()

    def on_wait(tail: str) -> None:
        nonlocal last_beat
        with suppress(OSError):  # A full disk must not end the user's command.
            keep(tail)
            if monotonic() - last_beat > pause:
                last_beat = monotonic()
                presence.beat()
                coordination.after_heartbeat(workspace)

    return on_wait
