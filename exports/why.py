"""What `why` found behind the lines of a file, and its text."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from passdown.exports.audit.report import Claim
from passdown.model.text import minute, one_line, some

Basis = Literal["journal", "plan history", "unknown", "uncommitted"]


class Choice(Struct):
    """A decision, or an approach that was ruled out."""

    choice: str
    why: str
    session: str | None = None
    revisit_if: str = ""
    stands: bool = True  # No later one has replaced or retired it.

    def line(self) -> str:
        why = f" - {self.why}" if self.why else ""
        revisit = f" - revisit if {self.revisit_if}" if self.revisit_if else ""
        return f"{self.choice}{why}{revisit}{'' if self.stands else ' (no longer stands)'}"


class Reason(Struct, kw_only=True):
    """The work that brought some lines."""

    feature: str | None = None  # None for a session that had none.
    description: str = ""  # The feature's, or else the session's task.
    session: str | None = None
    agent: str | None = None
    model: str | None = None
    decisions: list[Choice] = []
    dead_ends: list[Choice] = []
    passed: Claim | None = None  # With its check and its proof.
    condition: str | None = None  # The feature's, now.
    trouble: str = ""  # Why it is doubted, broken, stuck or blocked.
    is_stale: bool = False  # The code has changed since its last green check.

    def title(self) -> str:
        return f"{self.feature or 'No feature'}: {self.description}".removesuffix(": ")

    def details(self) -> Iterator[str]:
        if self.session:
            model = f" ({self.model})" if self.model else ""
            yield f"Session {self.session}, by {self.agent}{model}"
        yield from (f"Decided: {choice.line()}" for choice in self.decisions)
        yield from (dead_end.line() for dead_end in self.dead_ends)
        passed = self.passed
        if passed:
            check = passed.check
            ran = f"`{one_line(check.command, 120)}` {check.outcome}" if check else "no check"
            yield f"Passed ({passed.grade}): {ran}; {passed.observed}".removesuffix("; ")
            if passed.proof:
                yield f"Proof, {passed.proof.summary()}"
            if passed.fate != "stands":
                yield f"That pass: {passed.fate} {passed.fate_detail}"
        elif self.feature:
            yield "It has no pass"
        if self.condition:
            stale = ", but the code has changed since its last green check" if self.is_stale else ""
            yield f"Now: {self.condition}" + (f" ({self.trouble})" if self.trouble else stale)


class Origin(Struct, kw_only=True):
    """Lines that one commit brought for the same reason."""

    lines: list[tuple[int, int]] = []  # The first and the last of each stretch.
    basis: Basis
    commit: str | None = None
    path: str | None = None  # What that commit called the file.
    subject: str = ""
    author: str = ""
    at: str = ""
    reasons: list[Reason] = []  # Several where the records cannot tell them apart.

    def add_line(self, number: int) -> None:
        is_next = self.lines and self.lines[-1][1] == number - 1
        self.lines.append((self.lines.pop()[0] if is_next else number, number))


class Why(Struct):
    path: str
    line: int | None
    has_journal: bool
    origins: list[Origin]
    notes: list[str] = []  # What could not be seen.

    def render(self) -> str:
        rows = [] if self.origins else [f"{self.path} is empty."]
        told: list[Reason] = []
        for origin in self.origins:
            rows.append(self._heading(origin))
            remark = self._remark(origin)
            if remark:
                rows.append(f"  {remark}")
            for reason in origin.reasons:
                rows.append(f"  {one_line(reason.title(), 300)}")
                details = ["As above"] if reason in told else reason.details()
                rows += [f"    {one_line(detail, 500)}" for detail in details]
                told.append(reason)
        return "\n".join([*rows, *self.notes])

    def _heading(self, origin: Origin) -> str:
        stretches = [f"{a}" if a == b else f"{a}-{b}" for a, b in origin.lines]
        place = f"{self.path}:{some(stretches, 8)}"
        if origin.commit is None:
            return one_line(place)
        moved = f", in {origin.path}" if origin.path != self.path else ""
        commit = f"{origin.commit[:7]}{moved} ({origin.author}, {minute(origin.at)})"
        return one_line(f"{place} came with {commit}: {one_line(origin.subject, 200)}")

    def _remark(self, origin: Origin) -> str:
        if origin.basis == "uncommitted":
            return "Not committed yet, so nothing ties it to a feature."
        if origin.basis == "unknown":
            record = "The journal" if self.has_journal else "The plan's history"
            return f"{record} does not know what this commit was for."
        remarks = []
        if origin.basis == "plan history":
            lack = "The journal does not know" if self.has_journal else "There is no journal"
            remarks.append(f"{lack}, so this is inferred from the plan's history.")
        if len(origin.reasons) > 1:
            remarks.append("It came with one of these, and the records do not say which.")
        return " ".join(remarks)
