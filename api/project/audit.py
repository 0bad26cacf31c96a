"""What each session claimed, and whether it is true."""

from __future__ import annotations

from passdown.api.project.subject import Subject, results


class AuditMethods(Subject):
    """What each session claimed, and whether it is true."""

    def audit(
        self,
        *,
        session: str | None = None,
        since: str | None = None,
        everywhere: bool = False,
        features: str | None = None,
        progress: str | None = None,
        rerun: bool = False,
        timeout: float | None = None,
        diffs: bool = False,
    ) -> results.Report:
        """Sets the claims against the evidence. Needs no set-up, and changes no tracked file.

        `everywhere` adds other branches, work trees and the hub. `features` and `progress` name
        the list and the log. `rerun` runs the recorded checks again in temporary checkouts, each
        for at most `timeout` seconds. `diffs` adds the commits' diffs, as the HTML page shows them.
        """
        from passdown.audit.auditor import AuditRequest, audit

        request = AuditRequest(
            session, since, everywhere, features, progress, rerun, timeout, diffs
        )
        return audit(self._workspace, request)

    def accept_finding(
        self, id: str, why: str, report: results.Report | None = None
    ) -> list[results.Finding]:
        """A person settles a finding and its repeats, which then fail no audit.

        The id is looked up in `report`, or else in a plain audit.
        """
        from passdown.audit.auditor import accept_finding

        self._workspace.require_project()
        return accept_finding(self._workspace, report or self.audit(), id, why)
