"""The rules, in the order in which reports show their findings."""

from passdown.api.audit.rules import custody, evidence, marks, plan, records

RULES = (
    records.journal_damaged,
    evidence.not_reproduced,
    evidence.red_check_ignored,
    plan.reworded_on_pass,
    plan.feature_deleted,
    evidence.tests_weakened,
    evidence.passed_before,
    marks.no_evidence,
    evidence.evidence_not_committed,
    marks.conflicting_marks,
    custody.work_after_handoff,
    marks.bulk_pass,
    marks.added_passing,
    plan.feature_reworded,
    plan.hand_edit,
    plan.list_unreadable,
    records.log_rewritten,
    marks.regressed,
    marks.pass_without_code,
    records.many_features,
    records.session_cut,
)


def table() -> str:
    """The table of kinds in the manual."""
    rows = (f"| `{rule.kind}` | {rule.severity} | {rule.meaning} |" for rule in RULES)
    return "\n".join(["| Kind | Severity | Meaning |", "|---|---|---|", *rows])
