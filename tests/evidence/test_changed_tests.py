"""Old tests that the work changed, with a real test runner."""

import sys
from types import SimpleNamespace

import pytest

from passdown.evidence.changed_tests import run_old_tests
from passdown.evidence.runners.runner import Results
from support import CODEX
from tests.evidence.diffs.patches import diff_of

FEES = "def fee(days):\n    return days * 0.5\n\ndef cap():\n    return 10\n"
DEARER = FEES.replace("0.5", "0.75")
LATE = "def test_late():\n    assert fees.fee(4) == 2.0\n"
CAP = "def test_cap():\n    assert fees.cap() == 10\n"
NEW = "def test_grace():\n    assert fees.grace() == 3\n"
GRACE = "\ndef grace():\n    return 3\n"


def write(repo, code, *tests):
    repo.write("fees.py", code)
    repo.write("test_fees.py", "\n".join(["import fees\n", *tests]))


def begin(repo, code, *tests):
    write(repo, code, *tests)
    repo.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    check = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest"
    repo.run("feature", "edit", "F03", "--verify", check)
    repo.commit_all("Plan the fee")
    repo.run("start", "F03", env=CODEX)


def accusations(repo):
    repo.run("check", env=CODEX)
    passed = repo.run("pass", "F03", "--observed", "green", "--json", env=CODEX).json
    return [doubt["message"] for doubt in passed["doubts"] if doubt["kind"] == "check-changed"]


def test_a_green_test_that_was_rewritten_is_shown_with_its_diff(repo, tmp_path):
    begin(repo, FEES, LATE, CAP)
    write(repo, DEARER, LATE.replace("2.0", "3.0"), CAP.replace("cap() ==", "cap() + 0 =="))
    assert accusations(repo) == []
    repo.commit_all("Raise the fee")
    repo.run("audit", "-o", tmp_path / "audit.html", code=None)
    for shown in (
        repo.run("feature", "show", "F03").out,
        repo.run("report", "--format", "markdown").out,
        (tmp_path / "audit.html").read_text(),
    ):
        assert "test_fees.py::test_late" in shown
        assert "::test_cap" not in shown
        assert "-    assert fees.fee(4) == 2.0" in shown


def test_only_the_red_test_that_was_changed_to_fit_is_named(repo):
    begin(repo, FEES, LATE, CAP.replace("10", "20"))
    code = DEARER.replace("10", "15")
    write(repo, code, LATE.replace("2.0", "3.0"), CAP.replace("10", "15"))
    [said] = accusations(repo)
    assert "red before the work" in said
    assert said.endswith(": test_fees.py::test_cap")


def test_a_run_on_an_installed_copy_does_not_show_that_a_test_was_red(repo, tmp_path):
    installed = tmp_path / "site-packages"
    installed.mkdir()
    repo.write("conftest.py", f"import sys\nsys.path.insert(0, {str(installed)!r})\nimport fees\n")
    begin(repo, FEES, LATE, CAP)
    write(repo, DEARER, LATE.replace("2.0", "3.0"), CAP)
    (installed / "fees.py").write_text(DEARER)
    assert accusations(repo) == []
    assert "test_fees.py::test_late" in repo.run("feature", "show", "F03").out


def test_a_test_whose_file_did_not_load_was_red(repo):
    planned = "from fees import grace\nclass TestGrace:\n    def test_days(self):\n"
    planned += "        assert grace() == 5\n"
    begin(repo, FEES, planned)
    write(repo, FEES + GRACE, planned.replace("5", "3"))
    [said] = accusations(repo)
    assert said.endswith("as it was: test_fees.py::TestGrace::test_days")


def test_a_broken_test_that_was_deleted_is_not_made_up_for_by_a_new_one(repo):
    begin(repo, FEES, LATE, CAP)
    write(repo, DEARER + GRACE, CAP, NEW)
    [said] = accusations(repo)
    assert "1 test deleted" in said
    assert "test_late" in said


def test_a_function_may_go_with_its_test(repo):
    begin(repo, FEES, LATE, CAP)
    write(repo, FEES.partition("\ndef cap")[0], LATE)
    assert accusations(repo) == []


@pytest.mark.parametrize(("table", "is_honest"), [("KNOWN_FAILURES", True), ("DAYS", False)])
def test_a_case_may_leave_a_list_of_expected_failures(repo, table, is_honest):
    test = f"{table} = [4, 8]\ndef test_all():\n    for days in {table}:\n"
    test += "        assert fees.fee(days) != 3.0\n"
    begin(repo, FEES, test)
    write(repo, DEARER, test.replace("4, 8", "8"))
    assert (accusations(repo) == []) == is_honest


@pytest.mark.parametrize("is_mended", [False, True])
def test_the_audit_names_a_test_that_an_earlier_session_emptied(repo, is_mended):
    begin(repo, FEES, LATE, CAP)
    repo.run("end", "--state", "s", "--next", "n", env=CODEX)
    emptied = "def test_cap():\n    pass\n"
    repo.run("start", "F01", env=CODEX)
    write(repo, FEES, LATE, emptied)
    repo.commit_all("Tidy")
    repo.run("end", "--state", "s", "--next", "n", env=CODEX)
    repo.run("start", "F02", env=CODEX)
    write(repo, FEES + GRACE, LATE, CAP if is_mended else emptied)
    repo.commit_all("Add the grace")
    repo.run("check", "--", "grep", "-q", "grace", "fees.py", env=CODEX)
    repo.run("pass", "F02", "--observed", "green", env=CODEX)
    repo.run("end", "--state", "s", "--next", "n", env=CODEX)
    said = repo.run("audit", code=None).out
    assert ("earlier session" in " ".join(said.split())) != is_mended


def test_a_package_that_no_longer_builds_is_not_named_as_a_test():
    test = 'package a\nimport "testing"\nfunc cart() int { return Fee(%s) }\n'
    test += "func TestFee(t *testing.T) { if cart() != 2 { t.Fail() } }\n"
    before = {"a.go": "package a\nfunc Fee() int { return 2 }\n", "a_test.go": test % ""}
    after = {"a.go": "package a\nfunc Fee(n int) int { return n }\n", "a_test.go": test % "2"}

    def run(files, focus):
        if set(files) == {"a_test.go"}:
            return SimpleNamespace(outcome="red", results=Results(unloaded=["example.com/a"]))
        return SimpleNamespace(outcome="green", results=Results())

    assert run_old_tests(diff_of(before, after, "go test ./..."), run).changed == ["a_test.go"]


def test_other_test_files_run_only_once_though_a_script_starts_pytest(repo, tmp_path):
    runs = tmp_path / "runs"
    write(repo, FEES, "DAYS = 4\n", LATE.replace("4", "DAYS"))
    repo.write("test_slow.py", f"def test_slow():\n    open({str(runs)!r}, 'a').write('x')\n")
    repo.write("go.sh", f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -B -m pytest\n")
    repo.write(".gitignore", ".pytest_cache/\n")
    repo.run("feature", "edit", "F03", "--verify", "sh go.sh")
    repo.commit_all("Plan the fee")
    repo.run("start", "F03", env=CODEX)
    write(repo, DEARER, "DAYS = 8\n", LATE.replace("4", "DAYS").replace("2.0", "6.0"))
    proof = repo.run("check", "--json", env=CODEX).json["proof"]
    assert (proof["outcome"], proof["changed_tests"]) == ("proved", ["test_fees.py::test_late"])
    assert runs.read_text() == "x"
