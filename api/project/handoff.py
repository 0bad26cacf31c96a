"""Packets that transfer ownership."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from passdown.api.project.subject import Subject, results


class HandoffsMethods(Subject):
    """Packets that transfer ownership. A `packet` is named by its id or by its file."""

    def handoff_export(
        self,
        next: str,
        return_when: str,
        *,
        to: str | None = None,
        by: str | None = None,
        goal: str = "",
        may: Sequence[str] = (),
        questions: Sequence[str] = (),
        portable: str | Path | results.Portable | None = None,
    ) -> results.Packet:
        """Offers ownership. `portable` names a zip to write, or says what goes into one."""
        from passdown.handoff.brief import Words
        from passdown.handoff.offers import offer

        words = Words(next, return_when, goal, may, questions)
        return offer(self._workspace, words, by, to, portable)

    def handoff_list(self) -> list[results.PacketRow]:
        """The packets, oldest first, each with what has become of it."""
        from passdown.handoff.lookup import packets

        return packets(self._workspace)

    def handoff_show(self, packet: str | Path) -> results.Packet:
        """Checks a packet, and compares it with this checkout. It changes no tracked file."""
        from passdown.handoff.arrivals import show

        return show(self._workspace, packet)

    def handoff_accept(
        self,
        packet: str | Path,
        *,
        by: str | None = None,
        apply: bool = False,
        recheck: bool = False,
    ) -> results.Answered:
        """Takes ownership. `apply` restores the work, and `recheck` reruns the sender's checks."""
        from passdown.handoff.acceptance import accept

        return accept(self._workspace, packet, by, apply, recheck)

    def handoff_decline(
        self, packet: str | Path, *, by: str | None = None, why: str = ""
    ) -> results.Answered:
        """Turns an offer down. None of its events come in."""
        from passdown.handoff.offers import refuse

        return refuse(self._workspace, packet, "declined", by, why)

    def handoff_cancel(
        self, packet: str | Path, *, by: str | None = None, why: str = ""
    ) -> results.Answered:
        """Withdraws an offer."""
        from passdown.handoff.offers import refuse

        return refuse(self._workspace, packet, "cancelled", by, why)

    def handoff_return(
        self,
        packet: str | Path,
        *,
        next: str = "",
        return_when: str = "",
        by: str | None = None,
        goal: str = "",
        may: Sequence[str] = (),
        questions: Sequence[str] = (),
        portable: str | Path | results.Portable | None = None,
    ) -> results.Packet:
        """Offers the work back to the sender of an accepted packet, with what changed since."""
        from passdown.handoff.brief import Words
        from passdown.handoff.offers import give_back

        words = Words(next, return_when, goal, may, questions)
        return give_back(self._workspace, packet, words, by, portable)
