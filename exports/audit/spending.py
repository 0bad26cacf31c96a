"""What the sessions spent, as their agents' transcripts told."""

from collections import defaultdict
from collections.abc import Iterable

from passdown.exports.audit.report import FeatureRow, Report, SessionRow, Spent
from passdown.store.model.tokens import Tokens


def add_up(report: Report) -> None:
    """A session counts for the feature that it worked on, whether or not that passed."""
    known = [row for row in report.sessions if row.tokens]
    worked_on = defaultdict(list)
    for row in known:
        worked_on[row.feature or next((claim.feature for claim in row.passes), None)].append(row)
    for feature in report.features:
        if spent := _sum(worked_on.get(feature.id, [])):
            feature.tokens, feature.cost = spent.tokens, spent.cost
    report.spent, report.spent_without_pass = _sum(known), _sum(r for r in known if not r.passes)


def amount(of: SessionRow | FeatureRow | Spent) -> str:
    """`49,410 tokens, $0.52`, or nothing where that is not known."""
    return (
        f"{of.tokens.total:,} tokens" + (f", ${of.cost:,.2f}" if of.cost else "")
        if of.tokens
        else ""
    )


def overall(report: Report) -> str:
    if not report.spent:
        return ""
    idle = report.spent_without_pass
    rest = f". Sessions that passed nothing took {amount(idle)}" if idle else ""
    return f"Spent {amount(report.spent)}{rest}."


def by_feature(report: Report) -> list[str]:
    """The dearest first."""
    dearest = sorted(report.features, key=lambda each: -(each.tokens.total if each.tokens else 0))
    return [f"{feature.id}: {amount(feature)}" for feature in dearest if feature.tokens]


def _sum(sessions: Iterable[SessionRow]) -> Spent | None:
    rows = list(sessions)
    tokens = sum((row.tokens for row in rows if row.tokens), Tokens.of())
    return Spent(tokens, round(sum(row.cost or 0 for row in rows), 6) or None) if rows else None
