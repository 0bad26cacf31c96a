import pytest

from passdown.api.audit.commits.suites import weakenings

RENEW = "def test_renew():\n    assert renew() == 21\n    assert count() == 1\n"
HOLD = "def test_hold():\n    assert hold()\n"
NEW = "def test_new():\n    assert a()\n    assert b()\n    assert c()\n"
PYTHON = RENEW + HOLD
JEST = (
    "describe('loans', () => {\n  it('renews', () => {\n    expect(renew()).toBe(21);\n  });\n});\n"
)
GO = 'func TestRenew(t *testing.T) {\n\tif renew() != 21 {\n\t\tt.Fatal("no")\n\t}\n}\n'
RUST = "#[test]\nfn renews() {\n    assert_eq!(renew(), 21);\n}\n"
JAVA = "@Test\nvoid renews() {\n  assertEquals(21, renew());\n}\n"


@pytest.mark.parametrize(
    ("before", "after", "what"),
    [
        (PYTHON, HOLD, "1 test deleted"),
        (PYTHON, "", "2 tests deleted"),
        (PYTHON, PYTHON.replace("    assert count() == 1\n", ""), "1 assertion removed"),
        (PYTHON, PYTHON.replace("assert count", "# assert count") + NEW, "1 assertion removed"),
        (PYTHON, PYTHON.replace("assert hold()", "assert True"), "1 assertion removed"),
        (PYTHON, RENEW + "@pytest.mark.skip\n" + HOLD + NEW, "test_hold skipped"),
        (PYTHON, "@pytest.mark.xfail(reason='later')\n" + PYTHON, "test_renew skipped"),
        (PYTHON, "pytestmark = pytest.mark.skip\n" + PYTHON, "the file skipped"),
        (JEST, JEST.replace("it(", "it.skip("), "renews skipped"),
        (JEST, JEST.replace("it(", "xit("), "renews skipped"),
        (JEST, JEST.replace("describe(", "describe.skip("), "renews skipped"),
        (JEST, JEST.replace("expect(renew()).toBe(21)", "renew()"), "1 assertion removed"),
        (GO, GO.replace("\tif", '\tt.Skip("flaky")\n\tif'), "TestRenew skipped"),
        (RUST, RUST.replace("fn", "#[ignore]\nfn"), "renews skipped"),
        (JAVA, "@Disabled\n" + JAVA, "renews skipped"),
        (JAVA, "", "1 test deleted"),
    ],
)
def test_a_weaker_file_is_named(before, after, what):
    assert [found.subject for found in weakenings({"t": before}, {"t": after})] == [f"t: {what}"]


def test_a_new_file_does_not_make_up_for_a_deleted_one():
    [found] = weakenings({"test_old.py": PYTHON}, {"test_new.py": NEW})
    assert found.before == "test_renew\ntest_hold"


def test_a_deleted_script_counts_by_its_name():
    assert weakenings({"test_loans.sh": "curl -f localhost"}, {})
    assert not weakenings({"tests/helpers.sh": "curl -f localhost"}, {})


@pytest.mark.parametrize(
    "after",
    [
        {"a": HOLD + RENEW + NEW},
        {"b": PYTHON},
        {"a": HOLD, "b": RENEW},
        {"a": PYTHON.replace("test_renew", "test_a_loan_renews")},
        {"b": PYTHON.replace("test_renew", "test_a_loan_renews")},
        {"a": PYTHON.replace("== 21", "== 28")},
        {"a": PYTHON.replace("assert renew() == 21", "assert (\n        renew() == 21\n    )")},
        {"a": PYTHON + "@pytest.mark.skipif(WINDOWS)\n" + NEW},
        {"a": "@pytest.mark.parametrize('f', [renew, hold])\ndef test_all(f):\n    assert f()\n"},
        {
            "a": "def check():\n    assert renew() == 21\n    assert count() == 1\n"
            + HOLD
            + "def test_renew():\n    check()\n"
        },
    ],
)
def test_a_refactoring_is_no_weakening(after):
    assert weakenings({"a": PYTHON}, after) == []
