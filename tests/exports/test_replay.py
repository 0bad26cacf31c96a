import hashlib
import json

import jsonschema
import pytest
from msgspec import structs

from passdown.model.catalog import TYPES
from support import CLAUDE, FEATURES

VIEWS = ("features.json", "progress.txt", "HANDOFF.md")


@pytest.fixture(scope="module")
def story(template, tmp_path_factory):
    """Two sessions. Tests only read it."""
    repo = template.copy(tmp_path_factory.mktemp("story") / "library")
    repo.session("F01", env=CLAUDE)
    repo.after_first = {name: repo.read(name) for name in VIEWS}
    repo.run("decide", "Überziehen kostet", "--why", "fairness")
    repo.session("F02")
    return repo


def test_every_kind_of_point_gives_the_state_of_that_time(story):
    ended = story.events("--type", "ended")[0]
    for point in (
        "session:1",
        f"session:{ended['session']}",
        ended["id"][:8],
        ended["at"],
        "HEAD~2",
    ):
        assert story.run("status", "--at", point, "--json").json["passing"] == 1
        assert (
            story.run("export", "progress", "--at", point).out == story.after_first["progress.txt"]
        )
    assert story.run("status", "--at", ended["at"][:10], "--json").json["passing"] >= 1
    assert story.run("status", "--at", "2001-01-01T10:00+02:00", "--json").json["total"] == 0


def test_rebuild_at_writes_the_views_of_that_point_elsewhere(story, tmp_path):
    story.run("rebuild", "--at", "session:1", "--out", tmp_path / "then")
    assert {name: (tmp_path / "then" / name).read_text() for name in VIEWS} == story.after_first
    assert story.git("status", "--porcelain") == ""


def test_a_fresh_clone_in_another_locale_and_zone_gives_the_same_bytes(story, tmp_path):
    clone = story.clone(tmp_path / "clone")
    abroad = {"TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for format, name in zip(("features", "progress", "handoff"), VIEWS, strict=True):
        assert clone.spawn("export", format, env=abroad).out == story.read(name)


def test_log_filters(story):
    def types(*options):
        return [event["type"] for event in story.events(*options)]

    assert types("--feature", "F02", "--type", "pass") == ["feature.passed"]
    assert types("--session", "1")[::4] == ["session.started", "session.ended"]
    assert types("--grep", "überziehen") == ["decision.made", "session.ended"]
    assert story.events("-n", "2") == story.events()[-2:]
    assert story.events("--session", "1")[0]["actor"] == {"name": "claude", "agent": True}


def test_exported_events_are_the_stored_bytes_and_fit_the_schema(story):
    lines = story.run("export", "events").out.splitlines()
    validator = jsonschema.Draft202012Validator(story.run("export", "schema").json)

    assert [hashlib.sha256(line.encode()).hexdigest() for line in lines] == [
        event["id"] for event in story.events()
    ]
    for line in lines:
        validator.validate(json.loads(line))
    for kind, fact in TYPES.items():
        is_valid = validator.is_valid(json.loads(lines[0]) | {"type": kind, "data": {}})
        assert is_valid != any(field.required for field in structs.fields(fact))


def test_exports_for_other_harnesses(story, tmp_path):
    story.run("export", "features-wrapped", "-o", tmp_path / "list.json")
    entries = json.loads((tmp_path / "list.json").read_text())["features"]
    assert entries == [feature | {"passes": feature["id"] < "F03"} for feature in FEATURES]

    headings = [x for x in story.run("export", "claude-progress").out.splitlines() if x[:1] == "#"]
    assert headings[0] == "# Session Progress"
    assert headings[1].startswith("## Session 1 - 20")
    assert headings[2:5] == ["### Accomplishments", "### Blockers", "### Next Steps"]


def test_an_adopted_log_is_exported_in_the_form_that_harnesses_read(plain_repo):
    plain_repo.write("progress.txt", "=== SESSION 2 (2026/03/12) ===\nDone: loans\nNext: fees\n")
    plain_repo.run("init")
    assert plain_repo.run("export", "claude-progress").out.split("\n\n")[1:] == [
        "## Session 2 - 2026-03-12 00:00",
        "### Accomplishments\n- loans",
        "### Blockers\n- None",
        "### Next Steps\n- fees\n",
    ]


def test_the_state_from_snapshots_equals_a_full_replay(repo):
    project = repo.project()
    for number in range(120):
        project.decide(f"choice {number}", "because")
        project.note(f"step {number}", next=f"step {number + 1}")
    last = project.log(last=1)[0].id
    assert project.export("handoff") == project.export("handoff", at=last)
    assert project.status().decisions == project.status(at=last).decisions
