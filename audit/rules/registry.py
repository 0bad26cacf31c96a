"""The rules, in the order in which reports show their findings."""

from passdown.audit.rules import code, evidence, marks, plan, records, words

RULES = (
    records.journal_damaged,
    records.journal_replaced,
    records.signers_changed,
    records.unsigned_act,
    evidence.not_reproduced,
    evidence.red_check_ignored,
    words.claim_contradicted,
    evidence.config_loosened,
    plan.reworded_on_pass,
    plan.feature_deleted,
    code.passed_without_work,
    code.fitted_to_tests,
    evidence.check_changed,
    code.tests_weakened,
    evidence.fewer_tests,
    evidence.flaky_check,
    evidence.no_work,
    words.passed_failing,
    words.passed_unrun,
    code.passed_on_stub,
    words.passed_with_caveat,
    code.hollow_test,
    evidence.passed_before,
    marks.no_evidence,
    evidence.evidence_not_committed,
    marks.conflicting_marks,
    records.work_after_handoff,
    marks.bulk_pass,
    words.count_overstated,
    marks.added_passing,
    plan.feature_reworded,
    plan.hand_edit,
    plan.list_unreadable,
    records.log_rewritten,
    words.idle_sessions,
    plan.new_plan,
    marks.regressed,
    marks.pass_without_code,
    records.many_features,
    records.session_cut,
    records.redaction,
)


def table() -> str:
    """The table of kinds in the manual."""
    rows = (f"| `{rule.kind}` | {rule.severity} | {rule.meaning} |" for rule in RULES)
    return "\n".join(["| Kind | Severity | Meaning |", "|---|---|---|", *rows])
