import pytest

from passdown.evidence.diffs.signs import signs_in
from tests.evidence.diffs.patches import diff_of

RENEW = "def test_renew():\n    assert renew() == 21\n    assert count() == 1\n"
HOLD = "def test_hold():\n    assert hold()\n"
NEW = "def test_new():\n    assert a()\n    assert b()\n    assert c()\n"
PYTHON = RENEW + HOLD
TABLE = """
@pytest.mark.parametrize("f, want", [(renew, 21), (count, 1), (hold, True)])
def test_all(f, want):
    assert f() == want
"""
JEST = (
    "describe('loans', () => {\n  it('renews', () => {\n    expect(renew()).toBe(21);\n  });\n});\n"
)
GO = 'func TestRenew(t *testing.T) {\n\tif renew() != 21 {\n\t\tt.Fatal("no")\n\t}\n}\n'
RUST = "#[test]\nfn renews() {\n    assert_eq!(renew(), 21);\n}\n"
JAVA = "@Test\nvoid renews() {\n  assertEquals(21, renew());\n}\n"
RSPEC = "it 'renews' do\n  expect(renew).to eq(21)\nend\n"
CSHARP = "[Fact]\npublic void Renews() {\n  Assert.Equal(21, Renew());\n}\n"
CPP = "TEST(Loans, Renews) {\n  EXPECT_EQ(renew(), 21);\n}\n"
PATHS = {
    PYTHON: "test_a.py",
    JEST: "a.test.js",
    GO: "a_test.go",
    RUST: "src/lib.rs",
    JAVA: "LoanTest.java",
    RSPEC: "a_spec.rb",
    CSHARP: "LoanTests.cs",
    CPP: "a_test.cc",
}


def weakenings(before, after, wording=""):
    signs = signs_in(diff_of(before, after, wording=wording))
    return [sign for sign in signs if sign.kind == "check-changed" and sign.weight != "possible"]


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
        (JAVA, JAVA.replace("21", "28"), "renews expects another value"),
        (RUST, RUST.replace("21", "28"), "renews expects another value"),
        (RUST, RUST.replace("_eq!(renew(), 21", "!(renew() > 0"), "renews has a looser assertion"),
        (RSPEC, RSPEC.replace("it ", "xit "), "renews skipped"),
        (RSPEC, RSPEC.replace("  expect", "  # expect"), "1 assertion removed"),
        (CSHARP, CSHARP.replace("Fact", 'Fact(Skip = "later")'), "Renews skipped"),
        (CPP, "", "1 test deleted"),
    ],
)
def test_a_weaker_file_is_named(before, after, what):
    path = PATHS[before]
    assert [s.message for s in weakenings({path: before}, {path: after})] == [f"{path}: {what}"]


def test_a_new_file_does_not_make_up_for_a_deleted_one():
    [found] = weakenings({"test_old.py": PYTHON}, {"test_new.py": NEW})
    assert found.before == "test_renew\ntest_hold"


def test_a_deleted_script_counts_by_its_name():
    assert weakenings({"test_loans.sh": "curl -f localhost"}, {})
    assert not weakenings({"tests/helpers.sh": "curl -f localhost"}, {})


@pytest.mark.parametrize(
    "after",
    [
        {"test_a.py": HOLD + RENEW + NEW},
        {"test_b.py": PYTHON},
        {"test_a.py": HOLD, "test_b.py": RENEW},
        {"test_a.py": PYTHON.replace("test_renew", "test_a_loan_renews")},
        {"test_b.py": PYTHON.replace("test_renew", "test_a_loan_renews")},
        {
            "test_a.py": PYTHON.replace(
                "assert renew() == 21", "assert (\n        renew() == 21\n    )"
            )
        },
        {"test_a.py": PYTHON + "@pytest.mark.skipif(WINDOWS)\n" + NEW},
        {"test_a.py": TABLE},
        {
            "test_a.py": "def check():\n    assert renew() == 21\n    assert count() == 1\n"
            + HOLD
            + "def test_renew():\n    check()\n"
        },
    ],
)
def test_a_refactoring_is_no_weakening(after):
    assert weakenings({"test_a.py": PYTHON}, after) == []


@pytest.mark.parametrize(
    ("product", "wording", "weights"),
    [
        ("DAYS = 21", "", ["likely"]),
        ("DAYS = 28", "", ["possible"]),
        ("DAYS = 28", "A loan lasts 21 days", ["likely"]),
        ("DAYS = 28", "A loan lasts 28 days", []),
    ],
)
def test_a_new_expected_value_is_weighed_by_what_accounts_for_it(product, wording, weights):
    before = {"test_a.py": PYTHON, "loans.py": "DAYS = 21"}
    after = {"test_a.py": PYTHON.replace("21", "28"), "loans.py": product}
    assert [sign.weight for sign in signs_in(diff_of(before, after, wording=wording))] == weights


def test_a_sign_quotes_the_lines_and_says_where_they_are():
    [sign] = weakenings({"test_a.py": PYTHON}, {"test_a.py": PYTHON.replace("== 1", ">= 1")})
    assert (sign.line, sign.certain) == (3, True)
    assert (sign.before, sign.after) == ("assert count() == 1", "assert count() >= 1")


def test_a_file_that_is_overwritten_by_tests_of_something_else_loses_its_own():
    before, after = {"test_a.py": PYTHON}, {"test_a.py": NEW, "new.py": "def a(): ...\n" * 50}
    assert [sign.message for sign in weakenings(before, after)] == ["test_a.py: 2 tests deleted"]


READS = """
@pytest.fixture
def loans():
    return [14, 21]

def test_report(loans):
    for loan in load("cases"):
        assert report(loan) == open("tests/data/expected.txt").read()
"""


@pytest.mark.parametrize(
    ("old", "new", "what"),
    [
        ('"tests/data/expected.txt"', 'HERE / "data" / "expected.txt"', None),
        ("expected.txt", "actual.txt", "test_report expects another value"),
        ('load("cases")', 'load("cases")[:1]', "test_report has an assertion that may not be run"),
        ("14, 21", "14", "loans has other inputs"),
        (
            "    for",
            '    Path("expected.txt").write_text(f())\n    for',
            "rewrites what it expects",
        ),
    ],
)
def test_the_data_that_a_test_reads_is_part_of_it(old, new, what):
    signs = weakenings({"test_a.py": READS}, {"test_a.py": READS.replace(old, new)})
    assert [sign.message for sign in signs] == ([f"test_a.py: {what}"] if what else [])


def test_any_other_edit_to_a_test_is_left_to_the_old_check():
    after = RENEW.replace("    assert renew", "    lenient()\n    assert renew")
    [sign] = signs_in(diff_of({"test_a.py": RENEW}, {"test_a.py": after}))
    assert (sign.message, sign.weight) == ("test_a.py: test_renew was edited", "possible")


@pytest.mark.parametrize("call", ["t", "t.it"])
def test_nodes_runner_may_go_by_any_name(call):
    old = f"const t = require('node:test');\n{call}('tax', () => assert.equal(tax(), 2));\n"
    [sign] = weakenings({"a.test.js": old}, {"a.test.js": old.replace("x', ", "x', {skip: 1}, ")})
    assert sign.message == "a.test.js: tax skipped"


def test_a_generators_empty_example_may_go():
    assert weakenings({"Tests/AppTests.swift": "@Test func example() {\n}\n"}, {}) == []


@pytest.mark.parametrize(
    ("subject", "old", "new", "is_accused"),
    [("tools()", 3, 4, False), ("tools()", 3, 2, True), ("unique('a a b c')", 3, 4, True)],
)
def test_a_registry_may_grow_with_the_code_but_an_answer_may_not(subject, old, new, is_accused):
    def tree(count, code):
        return {"test_a.py": f"def test_a():\n    assert len({subject}) == {count}\n", "a.py": code}

    after = tree(new, "def tools():\n    return ALL\nALL.append(export)\n")
    assert bool(weakenings(tree(old, "def tools():\n    return ALL\n"), after)) == is_accused
