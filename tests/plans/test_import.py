"""`passdown import FILE`, and reading back what passdown exports."""

import json

import pytest

from support import CLAUDE, FEATURES

NOTE = """# Handoff

- **Phase:** 2 — Loans
- **Current card:** F02 A member can renew a loan
- **Status:** reviewing
- **Last step:** the end-to-end test is written and fails
- **Next step:** make `pytest tests/e2e` pass
- **Failing checks:** `pytest tests/e2e` (exit 1)
- **Notes:** due dates count from today
"""


@pytest.fixture
def worked(repo):
    repo.session("F01")
    repo.run("end", "--state", "One\nNEXT: forged", "--next", "Fees: F03", "--broken", "Holds")
    return repo


def test_a_seven_field_note_becomes_the_current_state(repo, tmp_path):
    (tmp_path / "note.md").write_text(NOTE, "utf-8")
    repo.run("import", tmp_path / "note.md")
    assert repo.read("HANDOFF.md").startswith(NOTE)


@pytest.mark.parametrize(
    "form", ["features", "features-wrapped", "progress", "claude-progress", "handoff", "events"]
)
def test_importing_a_projects_own_export_adds_nothing(worked, tmp_path, form):
    worked.run("export", form, "-o", tmp_path / "exported")
    assert worked.run("import", tmp_path / "exported", "--json").json == {"changes": []}


@pytest.mark.parametrize("form", ["progress", "claude-progress"])
def test_an_exported_log_is_read_back_without_loss_and_once(worked, plain_repo, tmp_path, form):
    worked.run("export", form, "-o", tmp_path / "log")
    plain_repo.run("init")
    for _ in range(2):
        plain_repo.run("import", tmp_path / "log")
    assert plain_repo.read("progress.txt") == (tmp_path / "log").read_text()
    last = plain_repo.status()["last_entry"]
    assert " ".join(last["state"]) == "One NEXT: forged"
    assert (last["broken"], last["next"]) == (["Holds"], ["Fees: F03"])


def test_events_carry_work_into_another_clone(repo, tmp_path):
    other = repo.clone(tmp_path / "other")
    repo.session("F01")
    repo.run("export", "events", "-o", tmp_path / "events.jsonl")
    other.run("import", tmp_path / "events.jsonl")
    assert other.read("features.json") == repo.read("features.json")
    assert other.read("progress.txt") == repo.read("progress.txt")


@pytest.mark.parametrize(("env", "total"), [({}, 5), (CLAUDE, 4)])
def test_another_list_adds_to_the_plan_and_takes_nothing_away(worked, env, total):
    new = {"id": "F04", "description": "Staff see overdue items", "passes": False}
    worked.write("more.json", json.dumps([FEATURES[0], FEATURES[1] | {"passes": True}, new]))
    worked.run("import", "more.json", env=env)
    assert (worked.status()["total"], worked.passing()) == (total, ["F01", "F02"])
    assert worked.run("import", "more.json", "--json", env=env).json == {"changes": []}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "[{", "line 1, column 3"),
        ("a.jsonl", "{}\n", "line 1, is not an event"),
        ("a.txt", "", "is empty"),
        ("a.txt", b"\x89PNG\0\0\xff", "binary data"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_imported(repo, name, content, cause):
    before = repo.events()
    repo.write("good.txt", "Loans work.\n")
    repo.write(name, content)
    assert cause in repo.run("import", "good.txt", name, code=2).err
    assert repo.events() == before
