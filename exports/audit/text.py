"""The report for a terminal: one screen, worst first."""

from collections.abc import Callable, Iterator
from textwrap import wrap

from passdown.exports.audit import summary
from passdown.exports.audit.report import Exhibit, Finding, Report, SessionRow
from passdown.store.model.text import minute, one_line

Paint = Callable[[str, str], str]  # Text, and a style: a severity, `good`, `strong` or `faint`.

SCREEN_LINES = 24
# From generous to terse: findings of each kind, exhibits of each kind, and sessions.
_LAYOUTS = ((9, 2, 8), (5, 1, 5), (5, 1, 3), (3, 1, 3), (3, 0, 3), (1, 0, 3), (1, 0, 0))
_OF_WORDING = ("reworded-on-pass", "feature-reworded", "feature-deleted")
_INDENT = " " * 8


def _unpainted(text: str, style: str) -> str:
    return text


def render(
    report: Report, *, full: bool = False, width: int = 100, paint: Paint = _unpainted
) -> str:
    """The most generous layout that fits a screen, or with `full` everything."""
    if full:
        return "\n".join(_Screen(report, None, paint).everything()).rstrip()
    page = _Screen(report, max(width, 60), paint)
    for layout in _LAYOUTS:
        if len(lines := list(page.screen(*layout))) < SCREEN_LINES:
            break
    return "\n".join(lines).rstrip()


class _Screen:
    def __init__(self, report: Report, width: int | None, paint: Paint) -> None:
        self.report, self.width, self.paint = report, width, paint
        self.groups = summary.groups(report)
        self.names = summary.session_names(report)

    def screen(self, findings: int, exhibits: int, sessions: int) -> Iterator[str]:
        yield from self._head()
        for group in self.groups:
            shown = group.findings[: findings if group.severity != "low" else min(findings, 2)]
            yield from self._heading(group, lines=2 if exhibits else 1)
            for exhibit in shown[0].exhibits[: exhibits if group.kind in _OF_WORDING else 0]:
                yield from self._excerpt(exhibit)
            yield from map(self._finding, shown[1:])
        if rows := self.report.sessions[-sessions:] if sessions else []:
            count = len(self.report.sessions)
            yield ""
            yield self.paint(
                "Claims" if len(rows) == count else f"Latest {len(rows)} of {count:,}", "strong"
            )
            yield from map(self._row, rows)
        yield from self._foot(transfers=3)
        if self.report.findings or self.report.sessions:
            yield self.paint(
                "More: `passdown audit --full`, or `--format html -o audit.html`.", "faint"
            )

    def everything(self) -> Iterator[str]:
        yield from self._head()
        for group in self.groups:
            yield f"{self._label(group)}  {self.paint(group.meaning, 'faint')}"
            for finding in group.findings:
                yield self._finding(finding)
                for exhibit in finding.exhibits:
                    yield from self._exhibit(exhibit)
        for row in self.report.sessions:
            yield ""
            yield from self._session(row)
        yield from self._foot(transfers=len(self.report.custody))

    def _head(self) -> Iterator[str]:
        yield self.paint(
            self._line("", f"Audit of {self.report.project}: {summary.sources(self.report)}"),
            "faint",
        )
        yield self.paint(summary.standing(self.report), "strong")
        yield self.paint(
            summary.verdict(self.report), self.groups[0].severity if self.groups else "good"
        )
        if self.groups:
            yield ""

    def _foot(self, transfers: int) -> Iterator[str]:
        yield ""
        for link in self.report.custody[-transfers:]:
            said = f"{minute(link.at)} {link.by} {link.action} {link.packet[:7]} {link.detail}"
            yield self._line("Custody: ", said)
        for remark in (summary.reruns(self.report), *summary.remarks(self.report)):
            if remark:
                yield one_line(remark)

    def _label(self, group: summary.FindingGroup) -> str:
        severity = self.paint(group.severity.ljust(len(_INDENT)), group.severity)
        return severity + self.paint(self._kind(group), "strong")

    def _kind(self, group: summary.FindingGroup) -> str:
        return group.kind + (f" ×{len(group.findings):,}" if len(group.findings) > 1 else "")

    def _heading(self, group: summary.FindingGroup, lines: int) -> Iterator[str]:
        """The kind, and beside it the latest of its findings."""
        room = " " * len(f"{_INDENT}{self._kind(group)}  ")
        first, *rest = wrap(
            one_line(_told(group.findings[0])),
            self.width or 100,
            initial_indent=room,
            subsequent_indent=_INDENT + "  ",
            max_lines=lines,
            placeholder="…",
            break_on_hyphens=False,
        )
        yield f"{self._label(group)}  {first.lstrip()}"
        yield from rest

    def _finding(self, finding: Finding) -> str:
        return self._line(_INDENT, _told(finding))

    def _excerpt(self, exhibit: Exhibit) -> Iterator[str]:
        """The part of each text where the two begin to differ."""
        before, after = one_line(exhibit.before), one_line(exhibit.after)
        same = next(
            (i for i, pair in enumerate(zip(before, after, strict=False)) if len(set(pair)) > 1),
            min(len(before), len(after)),
        )
        start = before.rfind(" ", 0, max(same - 20, 0)) + 1
        for sign, text in (("-", before), ("+", after)):
            if text:
                excerpt = f"{exhibit.subject}: {'…' if start else ''}{text[start:]}"
                yield self.paint(self._line(f"{_INDENT}  {sign} ", excerpt), "faint")

    def _row(self, row: SessionRow) -> str:
        passed = summary.passes(row) or f"{row.feature or 'setup'}: no pass"
        said = row.said[1:] if row.status == "cut off" else row.said  # The first line says so too.
        parts = (passed, summary.state(row), " ".join(said))
        name, day, agent = (
            one_line(text, 12) for text in (self.names[row.id], row.at[:10], row.agent)
        )
        lead = f"  {name:<7} {day}  {agent:<8}  "
        return self._line(lead, " | ".join(part for part in parts if part))

    def _session(self, row: SessionRow) -> Iterator[str]:
        title = f"{'Commit' if row.status == 'commit' else 'Session'} {self.names[row.id]}"
        about = (
            title,
            minute(row.at),
            row.agent,
            row.model,
            row.feature,
            summary.state(row),
        )
        yield self.paint(one_line(" | ".join(part for part in about if part)), "strong")
        yield from (self._line("  said:     ", text) for text in row.said)
        for claim in row.passes:
            fate = f"{claim.fate} {claim.fate_detail}".strip()
            yield self._line(
                "  passed:   ", f"{claim.feature} {claim.grade} ({fate}) {claim.observed}"
            )
            for label, run in (
                ("rerun", claim.rerun),
                ("rerun before the work", claim.rerun_before),
            ):
                if run:
                    yield self._line(" " * 12, f"{label}: {run.outcome} ({run.detail})")
        yield from (self._line("  set back: ", text) for text in row.set_back)
        yield from (self._line("  check:    ", f"`{c.command}` {c.outcome}") for c in row.checks)
        yield from (self._line("  decided:  ", text) for text in row.decisions)
        if row.status != "commit":
            yield from (self._line("  commit:   ", f"{c.id[:7]} {c.subject}") for c in row.commits)
        yield from (self._line("  broken:   ", text) for text in row.broken)
        yield from (self._line("  next:     ", text) for text in row.next)

    def _exhibit(self, exhibit: Exhibit) -> Iterator[str]:
        yield self._line(_INDENT + "  ", exhibit.subject)
        for line in summary.differences(exhibit):
            yield self.paint(f"{_INDENT}    {line}", "faint")

    def _line(self, lead: str, text: str) -> str:
        return lead + one_line(text, self.width and max(self.width - len(lead), 20))


def _told(finding: Finding) -> str:
    place = summary.place(finding)
    return f"{place}: {finding.message}" if place else finding.message
