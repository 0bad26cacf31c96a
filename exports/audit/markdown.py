"""The report for a pull request."""

import re
from collections.abc import Iterable, Iterator

from passdown.exports.audit import summary
from passdown.exports.audit.report import Exhibit, Finding, Report
from passdown.model.text import minute, one_line

MAX_CHARACTERS = 65_000  # GitHub refuses a longer comment.
# From generous to terse: findings of each kind, exhibits of each finding, and sessions.
_LAYOUTS = ((20, 5, 50), (5, 2, 20), (3, 0, 10))


def render(report: Report) -> str:
    for layout in _LAYOUTS:
        if len(text := "\n".join(_lines(report, *layout))) <= MAX_CHARACTERS:
            break
    return text


def _lines(report: Report, findings: int, exhibits: int, sessions: int) -> Iterator[str]:
    yield f"## Audit of {inert(report.project)}\n"
    headline = (
        f"**{summary.answer(report)}.** {summary.standing(report)}. {summary.verdict(report)}."
    )
    yield f"{headline} {inert(summary.reruns(report))}".strip()
    yield f"\nRead: {inert(summary.sources(report))}."
    if first := summary.first_things(report):
        yield "\n### Look at first\n"
        yield from (f"1. `{found.kind}` {_told(found)}" for found in first)
    for title, notices in (
        ("Waits for a person", report.waiting),
        ("Changes to the plan", list(map(summary.change, report.plan_changes))),
    ):
        if notices:
            yield f"\n### {title} ({len(notices):,})\n"
            yield from (f"- {inert(notice)}" for notice in notices[-sessions:])
    for group in summary.groups(report):
        yield f"\n### {group.status.capitalize()}: `{group.kind}` ({len(group.findings):,})\n"
        yield f"{group.meaning}\n"
        for finding in group.findings[:findings]:
            yield from _finding(finding, exhibits if finding.is_alarm else 0)
        if len(group.findings) > findings:
            yield f"- and {len(group.findings) - findings:,} more"
    if rows := report.sessions[-sessions:]:
        names, count = summary.session_names(report), len(report.sessions)
        yield "\n### Sessions" + (
            f" (latest {len(rows)} of {summary.rows(report)})" if count > len(rows) else ""
        )
        yield from _table(
            ("Session or commit", "When (UTC)", "Agent", "Passed", "Said"),
            (
                (
                    f"{names[row.id]} {summary.state(row)}",
                    minute(row.at),
                    f"{row.agent} {row.model or ''}"
                    + f" ({summary.amount(row)})" * bool(row.tokens),
                    summary.passes(row, 5) or "nothing",
                    " ".join(row.said),
                )
                for row in rows
            ),
        )
    if report.spent:
        yield f"\n### Tokens\n\n{inert(summary.overall(report))}\n"
        yield from (f"- {inert(line)}" for line in summary.by_feature(report)[:sessions])
    if report.custody:
        yield "\n### Chain of custody"
        yield from _table(
            ("When (UTC)", "Who", "What"),
            (
                (minute(link.at), link.by, f"{link.action} {link.packet[:7]} {link.detail}")
                for link in report.custody[-sessions:]
            ),
        )
    for remark in summary.remarks(report)[:sessions]:
        yield f"\n> {inert(remark)}"


def _told(finding: Finding) -> str:
    return " · ".join(map(inert, [summary.told(finding), *summary.tasks(finding)]))


def _finding(finding: Finding, exhibits: int) -> Iterator[str]:
    yield f"- {_told(finding)} `{finding.id}`"
    if shown := finding.exhibits[:exhibits]:
        lines = [line for exhibit in shown for line in _diff(exhibit)]
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", "".join(lines))))
        block = (
            "<details><summary>Details</summary>",
            "",
            f"{fence}diff",
            *lines,
            fence,
            "",
            "</details>",
            "",
        )
        yield from (f"  {line}".rstrip() for line in block)


def _diff(exhibit: Exhibit) -> list[str]:
    lines = [line[:300] for line in summary.differences(exhibit)[:25]]
    return [f"@@ {one_line(exhibit.subject, 200)} @@", *lines]


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> Iterator[str]:
    yield f"\n| {' | '.join(header)} |"
    yield "|---" * len(header) + "|"
    for row in rows:
        yield f"| {' | '.join(inert(cell, 200) for cell in row)} |"


def inert(text: str, width: int = 400) -> str:
    """Stored text that stays text: no markup but code spans, no link, and nobody is mentioned."""
    parts = summary.code_spans(one_line(text, width))
    return "".join(f"`{part}`" if n % 2 else _escaped(part) for n, part in enumerate(parts))


def _escaped(prose: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", prose)
    return re.sub(r"@|:(?=//)|www(?=\.)", r"\g<0>&#8203;", escaped)
