"""From the rules' findings to the report's answer."""

import re
from collections import Counter, defaultdict
from hashlib import sha256

from msgspec import json

from passdown.api.audit.case import AuditCase
from passdown.api.audit.rules.registry import RULES
from passdown.exports.audit.report import SEVERITIES, Finding, Report, SessionRow
from passdown.store.model.state import GRADES
from passdown.store.model.text import counted

_ID_LENGTH = 8
_HABIT = 3
_OPENING_WORDS = 5  # A stock phrase begins alike, and goes on about the feature at hand.


def judge(case: AuditCase) -> list[Finding]:
    """An id names what was found and not its commit, so it survives a rebase or a squash."""
    findings = [found for rule in RULES for found in rule.findings(case)]
    repeats: Counter[bytes] = Counter()
    for found in sorted(findings, key=lambda found: found.at or "~"):
        # A rerun's output differs each time, and a hand edit gains an event when it is adopted.
        texts = [(exhibit.before, exhibit.after) for exhibit in found.exhibits]
        detail = (found.event or texts) if texts else found.features or found.message
        essence = json.encode([found.kind, found.features, detail])
        repeats[essence] += 1
        found.id = (
            found.id or sha256(b"%b %d" % (essence, repeats[essence])).hexdigest()[:_ID_LENGTH]
        )
        found.accepted = case.chronicle.acceptances.get(found.id)
    return findings


def tie_to_sessions(report: Report) -> None:
    """Of the sessions that share a commit, the one that passed the feature gets the finding."""
    by_commit: dict[str, list[SessionRow]] = defaultdict(list)
    for row in report.sessions:
        for commit in row.commits:
            by_commit[commit.id].append(row)
    by_id = {row.id: row for row in report.sessions}
    for found in report.findings:
        rows = by_commit[found.commit or ""]
        passed = [row for row in rows if any(c.feature in found.features for c in row.passes)]
        if owner := by_id.get(found.session or "") or next(reversed(passed or rows), None):
            owner.findings.append(found.id)
            found.session = found.session or (None if owner.status == "commit" else owner.id)


def raise_doubts(report: Report) -> None:
    """A pass is in doubt while an open finding speaks of it, and it was not made again since."""
    kinds = {rule.kind for rule in RULES if rule.doubts}
    passed_at = {
        c.feature: c.at[:19]
        for c in sorted(report.claims, key=lambda c: c.at)
        if c.fate != "not merged"
    }
    features = {feature.id: feature for feature in report.features if feature.passes}
    for found in report.findings:
        if found.kind in kinds and found.is_alarm:
            for name in found.features:
                if name in features and (found.at or "~")[:19] >= passed_at.get(name, ""):
                    features[name].findings.append(found.id)


def fold_habits(report: Report) -> None:
    """Where a loop says or does the same thing with pass after pass, the first speaks for all."""
    alike: dict[tuple[str, tuple[str, ...]], list[Finding]] = defaultdict(list)
    for found in sorted(report.findings, key=lambda found: found.at or ""):
        quoted = next((e.after for e in found.exhibits[:1] if e.subject not in found.features), "")
        if found.severity == "medium" and found.features and not found.accepted:
            opening = re.findall(r"\b[^\W\d]+\b", quoted.lower())[:_OPENING_WORDS]
            alike[found.kind, tuple(opening)].append(found)
    for (_, cause), (first, *repeats) in alike.items():
        if cause and 1 + len(repeats) >= _HABIT and first.before_init == repeats[-1].before_init:
            first.message += f" (and {counted(len(repeats), 'time')} more)"
            for found in repeats:
                first.features = [*dict.fromkeys([*first.features, *found.features])]
                found.severity, found.repeats = "low", first.id
                found.message += f" (as in {first.id})"


def sum_up(report: Report) -> None:
    grades = Counter(feature.grade for feature in report.features)
    report.grades = {grade: grades[grade] for grade in GRADES}
    report.total, report.passing = len(report.features), sum(report.grades.values())
    report.in_doubt = sum(bool(feature.findings) for feature in report.features)
    report.on_evidence = sum(
        f.passes and f.grade != "claimed" and not f.findings for f in report.features
    )
    report.sessions.sort(key=lambda row: (not row.before_init, row.at.removesuffix("Z")))
    # Open findings come first, then the worst kind, and within a kind the latest.
    rank = {kind: place for place, kind in enumerate(report.meanings)}
    report.findings.sort(key=lambda found: found.at or "")
    report.findings.reverse()
    report.findings.sort(
        key=lambda f: (bool(f.accepted), SEVERITIES.index(f.severity), rank[f.kind])
    )
