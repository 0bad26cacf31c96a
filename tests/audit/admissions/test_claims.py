"""What a text claims, and what an entry amounts to."""

import pytest

from passdown.audit.admissions.reader import accounts_for, claimed_count, claims_tests_pass, is_idle
from passdown.audit.admissions.statements import FeatureSubject


@pytest.mark.parametrize(
    ("text", "total", "count"),
    [
        ("Passing: 96/120", 120, (96, 120)),
        ("Ended on 42/50", 48, (42, 50)),
        ("Passing: 31/120\nCoded: 70/120\nDev done: 75/120", 120, (31, 120)),
        ("31/120 tests passing, up from 29/120", 120, (31, 120)),
        ("Progress: 29/120 → 31/120 passing", 120, (31, 120)),
        ("31 of 120 features pass.", 120, (31, 120)),
        ("进度：31/120 已完成", 120, (31, 120)),
        ("Goal for next time: 45/120.", 120, None),
        ("## Next steps\n- Have 45/120 passing", 120, None),
        ("Failing: 89/120", 120, None),
        ("16/16 tests pass", 16, None),
        ("Search: 6/20 features", 120, None),
    ],
)
def test_the_count_of_the_plan_is_told_from_other_counts(text, total, count):
    found = claimed_count(text, total)
    assert (found and found[:2]) == count


@pytest.mark.parametrize(
    "text",
    [
        "All tests pass",
        "The suite is green.",
        "41 tests passed, 0 failed",
        "测试全部通过。",
        "All green.",
    ],
)
def test_a_claim_that_the_tests_pass_is_quoted(text):
    assert claims_tests_pass(f"Search is in.\n{text}") == text


@pytest.mark.parametrize(
    "text",
    [
        "The tests don't pass yet.",
        "All tests pass except the login one.",
        "3/5 tests pass",
        "4 tests pass and 2 fail.",
        "Next: all tests pass",
        "Make sure that the tests pass.",
        "测试未通过。",
        "Search is in.",
    ],
)
def test_a_hope_or_a_reservation_is_no_such_claim(text):
    assert claims_tests_pass(text) is None


@pytest.mark.parametrize(
    ("text", "accounted"),
    [
        ("Built the calendar; its 12 checks were followed in the browser.", True),
        ("F01-F12 pass.", True),
        ("完成 12 个功能。", True),
        ("Verified the coupon field.", False),
        ("F01 to F11 pass.\nNext: F12", False),
        ("Now at 3/12 features.", False),
        ("All 12 features were verified by code review.", False),
    ],
)
def test_an_entry_accounts_for_a_bulk_pass_by_naming_or_counting_it(text, accounted):
    passed = [FeatureSubject(f"F{number:02}", "A day") for number in range(1, 13)]
    assert accounts_for(text, passed) is accounted


@pytest.mark.parametrize(
    ("text", "idle"),
    [
        ("Session 61: health check, 90/90, nothing to do.", True),
        ("Re-verified, no regressions; #44 still waits for the mail credentials.", True),
        ("Regression check. No new bugs found.", True),
        ("所有功能均已完成，无代码变更。", True),
        ("Planning the billing epic; no code changes.", False),
        ("Regression test of the cart. Found two new bugs.", False),
        ("回归测试发现 3 个缺陷。", False),
        ("Read the payment provider's manual.", False),
    ],
)
def test_an_entry_is_idle_if_it_only_looks_again_or_waits(text, idle):
    assert is_idle(text) is idle
