"""The session loop."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from passdown.api.project.subject import Subject, results
from passdown.model.notes import Decide, Note, RecordOwn

File = str | os.PathLike[str]


class LoopMethods(Subject):
    """The session loop."""

    def status(self, at: str | None = None) -> results.Status:
        """The briefing, now or at an earlier point. It changes no tracked file."""
        if at is not None:
            from passdown.sessions.briefing import status_at

            return status_at(self._workspace, at)
        from passdown.sessions.briefing import status

        return status(self._workspace)

    def start(
        self,
        feature: str | None = None,
        *,
        agent: str | None = None,
        keep_changes: bool = False,
        take_over: bool = False,
        parallel: bool = False,
        recheck: bool = True,
        base_check: bool = True,
        task: str | None = None,
    ) -> results.Started:
        """Opens a session on a feature or a one-off `task`, taking over one that was cut off."""
        from passdown.sessions.start import StartOptions, start

        options = StartOptions(
            feature=feature,
            agent=agent,
            keep_changes=keep_changes,
            take_over=take_over,
            parallel=parallel,
            recheck=recheck,
            base_check=base_check,
            task=task,
        )
        return start(self._workspace, options)

    def open_session(self) -> str:
        """The id of the caller's session, which is opened without the ritual if need be."""
        from passdown.sessions.lifecycle import enter

        with self._workspace.transaction() as tx:
            return enter(tx).id

    def check(
        self,
        command: str | Sequence[str] | None = None,
        *,
        feature: str | None = None,
        step: int | None = None,
        timeout: float | None = None,
        base: bool = False,
        on_output: Callable[[bytes], None] | None = None,
        report: File | None = None,
        attach: Sequence[File] = (),
    ) -> results.Checked:
        """Runs a shell line or an argument list, by default the feature's `verify`, as evidence.

        `report` is a JUnit XML or TAP file that it writes. The files in `attach` are kept with it.
        """
        from passdown.evidence.checks import check, run_base_check

        if base:
            return run_base_check(self._workspace, timeout, on_output)
        return check(self._workspace, command, feature, step, timeout, on_output, report, attach)

    def pass_feature(
        self, feature: str, observed: str, *, manual: bool = False, attach: Sequence[File] = ()
    ) -> results.Marked:
        """Marks a feature passing, on its latest check or, with `manual`, on the caller's word."""
        from passdown.evidence.marks import pass_feature

        return pass_feature(self._workspace, feature, observed, manual, attach)

    def fail_feature(self, feature: str, why: str) -> results.Marked:
        """Sets a feature back."""
        from passdown.evidence.marks import fail_feature

        return fail_feature(self._workspace, feature, why)

    def decide(
        self,
        choice: str,
        why: str,
        *,
        revisit_if: str = "",
        replaces: str | None = None,
        ruled_out: bool = False,
    ) -> results.Recorded:
        """Records a decision or, with `ruled_out`, an approach that failed."""
        from passdown.sessions.notes import decide

        return decide(self._workspace, Decide(choice, why, revisit_if, ruled_out, replaces))

    def note(
        self,
        text: str,
        *,
        next: str = "",
        role: str = "",
        phase: str = "",
        blocker: bool = False,
        resolves: str | None = None,
    ) -> results.Recorded:
        """Records the step just finished, or a blocker. `resolves` names a blocker or decision."""
        from passdown.sessions.notes import note

        return note(self._workspace, Note(text, next, role, phase, blocker), resolves)

    def record(self, type: str, data: Mapping[str, Any]) -> results.Recorded:
        """Stores an event of your own type, `x.NAME`. Its data is masked and limited as any is.

        The data is stored as JSON, in which NaN and the infinities are null.
        """
        from passdown.sessions.notes import record

        return record(
            self._workspace, RecordOwn(type, dict(data) if isinstance(data, Mapping) else data)
        )

    def commit(self, message: str, paths: Sequence[str]) -> results.Committed:
        """Commits these paths and passdown's own, with the feature's id in the message."""
        from passdown.sessions.commits import commit

        return commit(self._workspace, message, list(paths))

    def end(
        self,
        state: str,
        next: str,
        *,
        broken: str = "",
        commit: bool = True,
        base_check: bool = True,
    ) -> results.Ended:
        """Closes the session with its progress entry, and commits passdown's files."""
        from passdown.sessions.end import end

        return end(self._workspace, state, next, broken, commit, base_check)

    def publish(self) -> bool:
        """Stages the pending events with the views. False if git would not take them."""

        with self._workspace.transaction(publish=True) as tx:
            pass
        return tx.staged
