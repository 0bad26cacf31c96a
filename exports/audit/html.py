"""The report as one self-contained page."""

import re
from base64 import b64encode
from collections import defaultdict
from difflib import SequenceMatcher
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from passdown.exports.audit import chart, summary
from passdown.exports.audit.report import SEVERITIES, Claim, Exhibit, Finding, Report, SessionRow
from passdown.model.text import counted, harmless, minute, one_line

GRADE_MEANINGS = {
    "verified": "the plan's own command was red without the work, and green with it",
    "checked": "passdown saw a green check",
    "attested": "someone reports having followed the steps",
    "claimed": "marked in the list, with no evidence",
}
_MOST_WORDS_TO_COMPARE = 600

Pieces = list[tuple[str, bool]]  # Text, and whether the other side lacks it.


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("passdown.exports.audit"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: harmless(value) if type(value) is str else value,
    )
    environment.filters.update(counted=counted, one_line=one_line, minute=minute)
    script = _asset("page.js")
    return environment.get_template("page.html").render(
        report=report,
        summary=summary,
        chart=chart.chart(report),
        frame=chart,
        index=_Index(report),
        compare=_compare,
        severities=SEVERITIES,
        grade_meanings=GRADE_MEANINGS,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


class _Index:
    """The cross-references between findings, sessions and features."""

    def __init__(self, report: Report) -> None:
        self.names = summary.session_names(report)
        self.claims: dict[str, list[tuple[SessionRow, Claim]]] = defaultdict(list)
        self.findings = {found.id: found for found in report.findings}
        for row in report.sessions:
            for claim in row.passes:
                self.claims[claim.feature].append((row, claim))

    def alarms(self, ids: list[str]) -> list[Finding]:
        found = (self.findings[name] for name in ids if name in self.findings)
        return sorted(
            (f for f in found if f.is_alarm or f.repeats),
            key=lambda f: SEVERITIES.index(f.severity),
        )

    def anchor(self, finding: Finding) -> str:
        return f"finding-{finding.id}"


def _compare(exhibit: Exhibit) -> tuple[Pieces, Pieces]:
    """Both texts, with the words that differ picked out."""
    old, new = (re.findall(r"\w+|\s+|.", text) for text in (exhibit.before, exhibit.after))
    if not (old and new) or len(old) + len(new) > 4 * _MOST_WORDS_TO_COMPARE:
        return [(exhibit.before, False)], [(exhibit.after, False)]
    spans = SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes()
    return (
        [("".join(old[start:end]), tag != "equal") for tag, start, end, _, _ in spans],
        [("".join(new[start:end]), tag != "equal") for tag, _, _, start, end in spans],
    )


def _asset(name: str) -> str:
    return files("passdown.exports.audit").joinpath("templates", name).read_text(encoding="utf-8")
