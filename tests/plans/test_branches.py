"""What the random walks found: edits and marks that meet a switch or a merge."""

import json

TODO = "- [ ] T1 Sow\n- [ ] T2 Weed\n- [ ] T3 Reap\n"
LIST = json.dumps([{"id": n, "description": f"Do {n}", "passes": False} for n in "ABC"], indent=2)


def edit(repo, path, old, new):
    assert old in repo.read(path)
    repo.write(path, repo.read(path).replace(old, new, 1))


def pass_(repo, name):
    repo.run("pass", name, "--manual", "--observed", "It works")


def test_a_tick_that_was_seen_and_never_published_arrives_with_its_merge(project):
    repo = project({"features.json": LIST})
    repo.git("switch", "-qc", "work")
    edit(repo, "features.json", "false", "true")
    repo.run("note", "Seen")
    repo.commit_all("Tick")
    repo.git("switch", "-q", "main")
    repo.git("merge", "work")
    repo.run("note", "Merged")
    assert repo.passing() == ["A"]


def test_an_edit_that_was_seen_on_one_branch_is_not_written_on_another(project):
    repo = project({"features.json": LIST})
    repo.git("switch", "-qc", "work")
    edit(repo, "features.json", "[", '[{"id": "N", "description": "New", "passes": false},')
    repo.run("note", "Seen")
    repo.commit_all("Add")
    repo.git("switch", "-q", "main")
    pass_(repo, "A")
    assert "New" not in repo.read("features.json")


def test_a_tick_that_was_taken_back_unseen_stays_so_after_work_on_another_branch(project):
    repo = project({"TODO.md": TODO})
    repo.git("branch", "work")
    edit(repo, "TODO.md", "[ ]", "[x]")
    assert repo.passing() == ["T1"]
    repo.write("TODO.md", TODO)
    repo.git("switch", "-q", "work")
    pass_(repo, "T2")
    repo.commit_all("Weed")
    repo.git("switch", "-q", "main")
    assert repo.passing() == []


def test_rebuild_on_the_trunk_writes_a_merged_pass_into_the_plan(project):
    repo = project({"TODO.md": TODO}, "--trunk", "main")
    pass_(repo, "T1")
    repo.commit_all("Sow")
    repo.git("switch", "-qc", "work")
    pass_(repo, "T2")
    repo.commit_all("Weed")
    repo.git("switch", "-q", "main")
    repo.git("merge", "work")
    repo.run("rebuild")
    assert "[x] T2" in repo.read("TODO.md")


def test_an_untick_arrives_on_a_branch_that_never_had_the_tick(project):
    repo = project({"TODO.md": TODO})
    repo.git("switch", "-qc", "work")
    edit(repo, "TODO.md", "Reap", "Reap late")
    repo.commit_all("Reword")
    repo.git("switch", "-q", "main")
    pass_(repo, "T1")
    repo.commit_all("Sow")
    repo.write("TODO.md", "# Garden\n" + TODO)
    repo.commit_all("Untick")
    repo.git("switch", "-q", "work")
    repo.git("merge", "main")
    assert repo.passing() == []
