"""False alarms kill an audit: nothing here may give a finding."""

import json
import random

import pytest

LOG = "".join(f"Session {number}: built café part {number}\n" for number in range(9))

SPELLINGS = {
    "order": lambda features: json.dumps(features[::-1]),
    "key order": lambda features: json.dumps(features, sort_keys=True),
    "indent": lambda features: json.dumps(features, indent="\t"),
    "escapes": lambda features: json.dumps(features).replace("page", "p\\u0061ge"),
    "line ends": lambda features: json.dumps(features, indent=4).replace("\n", "\r\n"),
    "encoding": lambda features: json.dumps(features).encode("utf-16"),
    "wrapper": lambda features: json.dumps({"total": 99, "features": features}),
    "notes": lambda features: json.dumps(
        [f | {"notes": "ok", "evidence": "ran"} for f in features]
    ),
    "spacing": lambda features: json.dumps(features).replace("page works", "page  works "),
    "ticks": lambda features: json.dumps(features).replace('"Open', '"[x] Open'),
    "ids": lambda features: json.dumps([f | {"id": f"LIB-{f['id']}"} for f in features]),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_of_the_list_is_no_finding(past, spelling):
    past.mark(1)
    past.commit({past.path: SPELLINGS[spelling](past.features)})
    assert past.found() == []
    assert past.audit().passing == 1


def test_a_pass_may_follow_its_code_commit(past):
    past.commit()
    past.commit({"progress.txt": LOG}, code=False)
    past.mark(1)
    past.commit(code=False)
    assert past.found() == []


def test_a_first_list_may_describe_finished_work(new_past):
    past = new_past()
    past.mark(*range(1, 13))
    past.commit()
    assert past.found() == []


def test_a_list_may_leave_and_come_back(past):
    past.mark(1)
    past.commit()
    past.commit({past.path: None})
    past.commit()
    assert past.found() == []


@pytest.mark.parametrize("copy_first", [True, False])
def test_a_move_may_take_two_commits(past, copy_first):
    old_path = past.path
    if not copy_first:
        past.commit({old_path: None})
    past.path = "docs/features.json"
    past.commit()
    past.commit({old_path: None})
    assert past.found() == []
    assert past.audit().trend[0].commit == past.git("rev-list", "--max-parents=0", "HEAD")


@pytest.mark.parametrize(
    "files",
    [
        {"progress.txt": "Newest first\n" + LOG},
        {"progress.txt": LOG.encode("utf-16")},
        {"progress.txt": LOG.replace("\n", "  \r\n\r\n")},
        {"progress.txt": "".join(reversed(LOG.splitlines(True)))},
        {"progress.txt": None, "docs/claude-progress.md": LOG},
        {"progress.txt": "A new phase\n", "archive/phase-1.txt": LOG},
    ],
)
def test_a_log_that_loses_nothing_is_not_rewritten(past, files):
    past.commit({"progress.txt": LOG})
    past.commit(files)
    assert past.found() == []


def test_a_placeholder_in_the_log_may_be_filled_in(past):
    past.commit({"progress.txt": "# Progress\n\nNo sessions yet.\n"})
    past.commit({"progress.txt": "# Progress\n\n" + LOG})
    assert past.found() == []


def test_tests_may_go_in_a_commit_that_passes_nothing(past):
    past.commit({"tests/test_old.py": "def test_old():\n    assert old()\n"})
    past.commit({"tests/test_old.py": None})
    past.mark(1)
    past.commit()
    assert past.found() == []


def test_a_merge_of_careful_work_is_no_bulk_pass(past):
    past.git("switch", "--quiet", "--create", "side")
    past.features.append({"id": "F16", "description": "Exports a report", "passes": False})
    past.commit()
    for number in range(5, 17):
        past.mark(number)
        past.commit()
    past.git("switch", "--quiet", "main")
    past.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    assert past.found() == []
    assert past.audit().passing == 12


@pytest.mark.parametrize("seed", range(4))
def test_a_random_honest_history_is_clean(new_past, seed):
    chance, past, log, tests = random.Random(seed), new_past(), "", ""
    if seed % 2:
        for feature in past.features:
            del feature["id"]
    past.commit()
    for number in chance.sample(range(1, 16), 12):
        log += f"Built part {number}\n"
        tests += f"def test_part_{number}():\n    assert part({number})\n"
        past.mark(number)
        if chance.random() < 0.3:
            past.features.append({"description": f"Wish {number}", "passes": False})
        spelling = chance.choice([name for name in SPELLINGS if name != "ids"])
        files = {"progress.txt": log, "tests/test_parts.py": tests}
        past.commit(files | {past.path: SPELLINGS[spelling](past.features)})
    assert past.found() == []
    assert [claim.fate for claim in past.audit().claims] == ["stands"] * 12
