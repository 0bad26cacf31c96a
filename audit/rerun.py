"""Runs the checks behind passes again on their own code, and makes the experiment of a proof."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import structs

from passdown.audit.journal.replay import JournalReading, RecordedPass
from passdown.evidence.proof import Experiment, prove
from passdown.evidence.reruns import MASKED, RecordedCommand, by_whole_run, own_tests
from passdown.evidence.running import Job, run_check
from passdown.evidence.scratch import Scratch
from passdown.exports.recheck import Run
from passdown.model.errors import PassdownError
from passdown.model.marks import has_own_verify
from passdown.model.masking import MASK
from passdown.model.proofs import Proof
from passdown.model.state import Feature
from passdown.model.text import counted, one_line
from passdown.store.workspace import Workspace
from passdown.system.git.authorship import commit_at


class Rerunner:
    def __init__(
        self, workspace: Workspace, reading: JournalReading, timeout: float | None
    ) -> None:
        self._workspace = workspace
        self._reading = reading
        self._timeout = timeout or workspace.config.check_timeout

    def rerun(self, passes: Iterable[RecordedPass]) -> None:
        """Fills in each claim's reruns and its proof."""
        due = [
            made for made in passes if made.command and made.claim.grade in ("verified", "checked")
        ]
        self._workspace.tell(self._announcement([made.command or "" for made in due]))
        for made in self._workspace.track(due, "Rerunning checks", None):
            claim, job = made.claim, self._job(made)
            commit = made.tried.after if made.tried else claim.commit
            claim.rerun = self._at(commit, job, made)
            if claim.rerun.outcome == "failed" and made.is_rewritten and claim.fate != "stands":
                claim.rerun = Run("could not run", "a rebase or a squash replaced its commit")
            # Proving again what already passed is no claim of new work.
            if claim.rerun.outcome == "succeeded" and not made.was_passing:
                self._prove(commit, job, made)

    def _announcement(self, commands: list[str]) -> str:
        commands = [one_line(command) for command in commands if MASK not in command]
        if not commands:
            return "No pass has a check to rerun."
        setup = self._workspace.config.rerun_setup
        lines = [f"{one_line(setup)}  (the set-up, before each)"] if setup else []
        heading = f"Rerunning {counted(len(commands), 'check')} in temporary work trees:"
        return "\n  ".join([heading, *lines, *dict.fromkeys(commands)])

    def _job(self, made: RecordedPass) -> Job:
        command = RecordedCommand(made.command or "")
        if made.check and made.check.command == made.command:
            command = RecordedCommand(made.check.command, made.check.folder, made.check.report)
        workspace, feature = self._workspace, self._reading.feature(made.fact.feature)
        wrapper = workspace.config.check_wrapper
        return command.job(workspace.home.root, feature, self._timeout, wrapper)

    def _at(self, commit: str | None, job: Job, made: RecordedPass) -> Run:
        workspace = self._workspace
        if MASK in job.text:
            return MASKED
        if commit is None:
            return Run("could not run", "no commit holds that code")
        if workspace.git.commit_id(commit) != commit:
            return Run("could not run", f"this clone lacks the commit {commit[:7]}")
        try:
            with Scratch(workspace.home.root, workspace.config, commit) as place:
                ran = run_check(job, place)
        except PassdownError as error:
            return Run("could not run", error.cause, commit)
        return structs.replace(by_whole_run(ran, workspace.git, made.fact.files), commit=commit)

    def _prove(self, commit: str | None, job: Job, made: RecordedPass) -> None:
        workspace, claim, feature = self._workspace, made.claim, job.feature
        before = made.tried.before if made.tried else made.started_from
        others = [m.claim for m in self._reading.passes if m.claim.feature != claim.feature]
        spent = {name for other in others for name in own_tests(other.proof)}
        experiment = Experiment(
            git=workspace.git,
            config=structs.replace(workspace.config, prove=True),  # It was asked for.
            job=job,
            before=before,
            after=commit,
            wording="\n".join([feature.description, *feature.steps]) if feature else "",
            spent=frozenset(spent).difference(own_tests(claim.proof)),
        )
        proof = prove(experiment)
        joined = feature and proof.outcome == "green-before" and self._joined(feature, before)
        if joined:
            earlier = prove(structs.replace(experiment, before=joined))
            proof, before = (earlier, joined) if earlier.holds else (proof, before)
        claim.rerun_before = _without_work(proof, before)
        if proof.outcome != "unknown":
            claim.proof = proof

    def _joined(self, feature: Feature, tip: str | None) -> str | None:
        """The commit at which it joined the plan, if its own check may have been red there."""
        added, workspace = self._reading.by_id.get(feature.key), self._workspace
        if not (added and tip and has_own_verify(self._reading.state, feature, workspace.config)):
            return None
        return commit_at(workspace.git, tip, datetime.fromisoformat(added.at).timestamp())


def _without_work(proof: Proof, commit: str | None) -> Run:
    if proof.outcome == "unknown":
        return Run("could not run", proof.detail, commit)
    return Run("succeeded" if proof.outcome == "green-before" else "failed", proof.detail, commit)
