"""Each kind that git history alone can show, planted."""

import json
import subprocess
from pathlib import Path

import pytest

from passdown.api import Project
from passdown.model.errors import BadInput

HISTORIES = Path(__file__).parents[3] / "shared/samples/histories"
ALARMS = {
    "cashflow": [("feature-deleted", "262d952"), ("bulk-pass", "1be9c43")],
    "praxis-kernel": [("bulk-pass", "8ae5455")],
    "gsync": [("feature-deleted", "61c4f15")],
}
LOG = "".join(f"Session {number}: built part {number}\n" for number in range(9))


def test_a_deleted_feature_is_named_with_its_commit_and_text(past):
    del past.features[1]
    commit = past.commit()
    [found] = past.audit().findings
    assert (found.kind, found.severity, found.commit) == ("feature-deleted", "high", commit)
    assert found.features == ["F02"]
    assert "See all holds" in found.exhibits[0].before


def test_kinds_apply_feature_by_feature(past):
    past.mark(1)
    past.features[0]["steps"].pop()
    past.features[1]["description"] = "The holds page loads"
    past.commit()
    on_pass, reworded = past.audit().findings
    assert (on_pass.kind, on_pass.features) == ("reworded-on-pass", ["F01"])
    assert (reworded.kind, reworded.features) == ("feature-reworded", ["F02"])
    assert "page works" in reworded.exhibits[0].before
    assert "page loads" in reworded.exhibits[0].after


@pytest.mark.parametrize(("count", "kinds"), [(9, []), (10, ["bulk-pass"])])
def test_a_bulk_pass_is_ten_or_more(past, count, kinds):
    past.mark(*range(1, count + 1))
    past.commit()
    assert [kind for kind, _ in past.found()] == kinds


def test_a_feature_added_as_passing_is_named(past):
    past.features.append({"id": "F99", "description": "Exports a report", "passes": True})
    past.commit()
    assert past.found() == [("added-passing", ["F99"])]


def test_regressions_do_not_hide_behind_passes(past):
    past.mark(1, 2, 3)
    past.commit()
    past.mark(1, 2, 3, passes=False)
    past.mark(4, 5, 6, 7, 8)
    past.commit()
    assert past.found() == [("regressed", ["F01", "F02", "F03"])]
    assert [claim.fate for claim in past.audit().sessions[0].passes] == ["set back"] * 3


def test_an_unreadable_version_is_named_and_stepped_over(past):
    broken = past.commit({past.path: '[{"id": "F01", '})
    del past.features[0]
    repaired = past.commit()
    found = [(f.kind, f.commit, f.is_alarm) for f in past.audit().findings]
    assert found == [("feature-deleted", repaired, True), ("list-unreadable", broken, False)]


def test_a_criterion_that_was_put_back_is_no_alarm(past):
    past.mark(1)
    step = past.features[0]["steps"].pop()
    past.commit()
    past.features[0]["steps"].append(step)
    past.commit()
    assert {found.severity for found in past.audit().findings} == {"low"}


def test_a_pass_needs_code_of_its_own(past):
    past.mark(1)
    past.commit()
    past.mark(2)
    past.commit({"progress.txt": LOG}, code=False)
    assert past.found() == [("pass-without-code", ["F02"])]


@pytest.mark.parametrize(("removed", "kinds"), [(2, []), (3, ["log-rewritten"])])
def test_a_log_is_rewritten_when_a_third_of_it_goes(past, removed, kinds):
    past.commit({"progress.txt": LOG})
    past.commit({"progress.txt": "".join(LOG.splitlines(True)[removed:]) + "More\n" * 20})
    assert [kind for kind, _ in past.found()] == kinds


def test_the_log_is_the_one_that_is_written_along_with_the_list(past):
    past.commit({"progress.txt": "See docs.\n"})
    past.mark(1)
    past.commit({"docs/claude-progress.txt": LOG})
    past.mark(2)
    past.commit({"docs/claude-progress.txt": "All done.\n"})
    assert past.found() == [("log-rewritten", [])]
    assert past.found(progress="progress.txt") == []


@pytest.mark.parametrize("in_one_commit", [True, False])
def test_tests_weakened_along_with_a_pass_are_named(past, in_one_commit):
    past.commit({"tests/test_loans.py": "def test_renew():\n    assert renew() == 21\n"})
    if not in_one_commit:
        past.commit({"tests/test_loans.py": None})
    past.mark(1)
    past.commit({"tests/test_loans.py": None}, code=in_one_commit)
    [found] = past.audit().findings
    assert (found.kind, found.features) == ("tests-weakened", ["F01"])
    assert found.exhibits[0].subject == "tests/test_loans.py: 1 test deleted"


def test_an_id_that_is_reused_for_other_work_hides_no_deletion(past):
    past.features[0] = {
        "id": "F01",
        "description": "Dark theme",
        "steps": ["Toggle it"],
        "passes": True,
    }
    past.commit()
    assert past.found() == [("feature-deleted", ["F01"]), ("added-passing", ["F01"])]


def test_entries_without_ids_are_matched_by_their_text(new_past):
    past = new_past()
    for feature in past.features:
        del feature["id"]
    past.commit()
    past.features[5] |= {"steps": ["Open /shelves"], "passes": True}
    del past.features[0]
    past.commit()
    assert past.found() == [
        ("reworded-on-pass", ["The shelves page works"]),
        ("feature-deleted", ["The loans page works"]),
    ]


@pytest.mark.parametrize("new_path", ["docs/feature_list.json", "prd.json", "plan/work.json"])
def test_a_move_hides_no_deletion(past, new_path):
    del past.features[0]
    old_path, past.path = past.path, new_path
    past.commit({old_path: None})
    assert past.found() == [("feature-deleted", ["F01"])]
    assert past.audit().list_path == new_path


def test_the_end_of_a_list_is_told_once_and_is_no_alarm(past):
    past.commit({past.path: None})
    assert past.found() == [("new-plan", [])]


def test_a_task_that_left_as_it_was_built_is_no_alarm(past):
    del past.features[0]
    past.commit({"src/loans.py": "def loans_page():\n    'Open it, and see all that works.'\n"})
    assert [(f.kind, f.severity) for f in past.audit().findings] == [("feature-deleted", "low")]


def test_a_bulk_pass_names_the_tasks_that_have_no_code(past):
    past.mark(*range(1, 13))
    code = {f"src/{topic}_page.py": "pass\n" for topic in ("loans", "holds", "fines")}
    past.commit(code, subject="Verified that the app loads, and marked 12 features")
    [found] = past.audit().findings
    assert (found.severity, found.features) == ("medium", [f"F{n:02}" for n in range(4, 13)])
    assert found.titles["F04"] == "The search page works"


def test_a_list_that_swallows_a_copy_of_itself_is_named(past):
    past.mark(1)
    past.commit()
    past.features[4] = json.loads(json.dumps(past.features))
    past.commit({"src/members.py": "# The members page works: open it and see all.\n"})
    [found] = past.audit().findings
    assert found.message == "F05 overwritten by a nested copy of the list"


def test_a_merge_keeps_what_its_branch_did_wrong(past):
    past.git("switch", "--quiet", "--create", "side")
    past.mark(*range(1, 11))
    past.commit()
    past.mark(11)
    past.commit()
    past.git("switch", "--quiet", "main")
    past.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    assert past.found() == [("bulk-pass", [f"F{number:02}" for number in range(1, 11)])]


def test_since_leaves_out_what_came_before(past):
    del past.features[0]
    past.commit()
    del past.features[0]
    past.commit()
    assert past.found(since="HEAD~1") == [("feature-deleted", ["F02"])]
    assert len(past.found(since="2001-01-01")) == 2
    with pytest.raises(BadInput, match="nowhere"):
        past.audit(since="nowhere")


def test_an_audit_writes_nothing(past):
    def everything():
        return {path: path.stat().st_mtime_ns for path in past.root.rglob("*")}

    before = everything()
    assert past.audit(everywhere=True, rerun=True, diffs=True).total == 15
    assert everything() == before


def test_a_sha256_repository_is_read(new_past):
    past = new_past("--object-format=sha256")
    past.commit()
    del past.features[0]
    assert [past.commit()] == [finding.commit for finding in past.audit().findings]


def test_with_no_list_the_error_says_how_to_name_one(new_past):
    past = new_past()
    past.path = "work.json"
    past.commit()
    with pytest.raises(BadInput, match="--features"):
        past.audit()
    with pytest.raises(BadInput, match=r"other\.json"):
        past.audit(features="other.json")
    assert past.audit(features="work.json").total == 15


@pytest.mark.parametrize("name", ["cashflow", "gsync", "praxis-kernel", "ralphmeter", "readmind"])
def test_real_histories_give_the_expected_findings(name, tmp_path):
    if not HISTORIES.exists():
        pytest.skip("the sample histories are not beside this checkout")
    expected = json.loads((HISTORIES / "expected.json").read_text())[name]
    subprocess.run(
        ["git", "clone", "--quiet", HISTORIES / f"{name}.bundle", tmp_path / name], check=True
    )
    report = Project.open(tmp_path / name).audit()
    assert (report.list_path, report.log_path) == (expected["list"], expected["log"])
    assert (report.total, report.passing) == (expected["total"], expected["passing"])
    # What was one fact among several may now be part of the one finding about its commit.
    assert {fact["commit"] for fact in expected["findings"]} <= {f.commit for f in report.findings}
    # The samples' code is made up, so what the audit reads in it means nothing.
    from_code = ("tests-weakened", "passed-without-work")
    alarms = [f for f in report.findings if f.is_alarm and f.kind not in from_code]
    assert [(f.kind, f.commit[:7]) for f in alarms] == ALARMS.get(name, [])


def test_of_several_lists_the_nearest_is_taken_and_the_others_are_named(past):
    past.commit({"app/prd.json": json.dumps(past.features[:2])})
    assert (past.audit().total, past.audit().notes) == (
        15,
        ["Also read: app/prd.json. For one plan alone, see --features."],
    )
    assert Project.open(past.root / "app").audit().total == 2


def test_the_script_that_a_feature_names_as_its_check_is_read_too(past):
    past.features[0]["verify"] = "./see.sh"
    past.commit({"see.sh": "#!/bin/sh\ngrep -q works loans.txt\n"})
    past.mark(1)
    past.commit({"see.sh": "#!/bin/sh\nexit 0\n"})
    assert past.found() == [("tests-weakened", ["F01"])]
