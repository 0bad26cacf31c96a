import json

from rules_support import refused

from passdown.api import FeatureList, Project, StateTracker


def test_the_loop_from_python(repo):
    project = Project.open(repo.path)
    assert project.start().feature == "F01"
    with refused("no-check"):
        project.pass_feature("F01", "it works")
    assert project.check("grep start app.txt").output_tail == "start\n"
    assert project.pass_feature("F01", "it works").grade == "checked"
    assert project.end("works", "F02").commit == repo.git("rev-parse", "HEAD")
    assert project.status().passing == 1


def test_the_state_tracker_sets_itself_up_and_returns_the_latest_entry(tmp_path):
    tracker = StateTracker(tmp_path / "new")
    assert tracker.load_progress() is None
    tracker.save_progress(accomplishments=["old"], blockers=["old"], next_steps=["old"])
    tracker.save_progress(accomplishments=["a", "b\nc"], blockers=[], next_steps=["d"])

    progress = StateTracker(tmp_path / "new").load_progress()
    assert progress.accomplishments == ["a", "b\nc"]
    assert (progress.blockers, progress.next_steps) == ([], ["d"])
    assert (tmp_path / "new/progress.txt").read_text().count("SESSION: ") == 2


def test_the_feature_list_claims_and_sets_back(tmp_path):
    features = FeatureList(tmp_path)
    given = ["Borrow", {"id": "F01", "description": "Renew", "steps": ["Press"], "owner": "web"}]
    features.create(given)
    features.create(given)
    features.update_status("F01", passes=True)

    assert json.loads((tmp_path / "features.json").read_text()) == features.load()
    assert [(entry["id"], entry["passes"]) for entry in features.load()] == [
        ("F02", False),
        ("F01", True),
    ]
    assert features.load()[1]["owner"] == "web"
    assert features.project.feature_show("F01").grade == "claimed"
    features.update_status("F01", passes=False)
    assert features.project.status().passing == 0
