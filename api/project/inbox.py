"""For the person in charge."""

from __future__ import annotations

from passdown.api.project.subject import Subject, results


class InboxMethods(Subject):
    """For the person in charge. These cover every work tree, and open no session."""

    def inbox(self) -> list[results.InboxItem]:
        """Everything that waits for a person, oldest first."""
        from passdown.team.inbox import inbox

        return inbox(self._workspace)

    def approve(self, id: str, *more: str) -> results.Changed:
        """Accepts proposals, endorses passes, or releases stuck features."""
        from passdown.handoff.acceptance import answer_offer
        from passdown.team.inbox import settle

        return settle(self._workspace, [id, *more], "approved", "", answer_offer)

    def reject(self, id: str, why: str) -> results.Changed:
        """Turns down a proposal or a blocker's request, or sets back a pass."""
        from passdown.handoff.acceptance import answer_offer
        from passdown.team.inbox import settle

        return settle(self._workspace, [id], "rejected", why, answer_offer)

    def answer(self, id: str, text: str) -> results.Changed:
        """Answers a blocker, or releases a stuck feature with advice."""
        from passdown.handoff.acceptance import answer_offer
        from passdown.team.inbox import settle

        return settle(self._workspace, [id], "answered", text, answer_offer)

    def report(self, *, since: str = "24h") -> results.Digest:
        """What passed, broke, was decided and was spent after a point, and what waits."""
        from passdown.team.inbox import report

        return report(self._workspace, since)
