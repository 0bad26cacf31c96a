"""The three-way merge of plan files: on texts, as git's driver, and in `rebuild`."""

import json
import random

import pytest

from passdown.model.config import Config
from passdown.plans.formats.registry import FORMATS, Place
from passdown.plans.merge import merge

PATHS = {
    "markdown": "TODO.md",
    "json": "features.json",
    "taskmaster": ".taskmaster/tasks/tasks.json",
    "bmad": "sprint-status.yaml",
    "backlog": "backlog/tasks/task-1 - Lend.md",
}
END = ("end", "--state", "done", "--next", "more")
TODO = "# Plan\n\n- [ ] Lend a book\n- [ ] Renew a loan\n- [ ] Charge a fee\n"


def narrowed(kind, *texts, encoding="utf-8"):
    path = PATHS[kind]
    place = Place(FORMATS[kind], "backlog" if kind == "backlog" else path)
    contents = merge([text.encode(encoding) for text in texts], path, place, {}, Config())
    return [content.decode(encoding) for content in contents]


def merged(kind, *texts, **options):
    base, ours, theirs = narrowed(kind, *texts, **options)
    assert base == ours == theirs
    return ours


def tick(text, *tasks):
    for task in tasks:
        text = text.replace(f"[ ] {task}", f"[x] {task}", 1)
    return text


def listed(*entries):
    rows = [dict(zip(("id", "description", "passes"), entry, strict=True)) for entry in entries]
    return json.dumps(rows, indent=2) + "\n"


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: tick(text, "Lend"),
        lambda text: text.replace("Lend a book", "Lend two books"),
        lambda text: text.replace("a loan", "a loan online"),
        lambda text: text.replace("loan\n", "loan\n  Ask the desk first.\n"),
        lambda text: text.replace("- [ ] Charge a fee\n", "").replace("\n\n", "\n\n- [ ] Fee\n"),
        lambda text: "".join(text.splitlines(True)[at] for at in (0, 1, 2, 4, 3)),
        lambda text: text.replace("- [ ] Renew a loan\n", ""),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "The tasks are in the tracker now.\n",
    ],
)
def test_a_tick_merges_with_any_edit(edit):
    sides = tick(TODO, "Renew"), edit(TODO)
    for ours, theirs in (sides, sides[::-1]):
        assert merged("markdown", TODO, ours, theirs) == tick(edit(TODO), "Renew")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_untick_stands_and_the_encoding_stays(encoding):
    base = tick(TODO, "Lend")
    result = merged("markdown", base, TODO, tick(base, "Renew"), encoding=encoding)
    assert result == tick(TODO, "Renew")


def test_a_tick_stays_under_its_heading():
    base = "## Login\n- [ ] Test\n## Search\n- [ ] Test\n"
    ticked, signup = base[:-9] + "[x] Test\n", "## Signup\n- [ ] Test\n"
    assert merged("markdown", base, ticked, signup + base) == signup + ticked


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("\n- [ ] B", "\n- [ ] C", "\n- [ ] B\n- [ ] C"),
        ("\n- [ ] B", "\n  - [ ] Part of A", "\n  - [ ] Part of A\n- [ ] B"),
        ("\n\n## Later\n- [ ] B", "\n- [ ] C", "\n- [ ] C\n\n## Later\n- [ ] B"),
        ("\n- [ ] B", "\n- [x] B\n- [ ] C", "\n- [x] B\n- [ ] C"),
    ],
)
def test_tasks_that_both_sides_add_keep_their_parents(ours, theirs, both):
    base = "- [ ] A"
    assert merged("markdown", base, base + ours, base + theirs) == base + both


def test_only_the_words_in_conflict_are_left():
    ours = tick(TODO, "Lend").replace("a loan", "a loan online")
    theirs = tick(TODO, "Charge").replace("a loan", "a loan by phone")
    assert narrowed("markdown", TODO, ours, theirs) == [
        tick(text, "Lend", "Charge") for text in (TODO, ours, theirs)
    ]


def test_random_edits_lose_no_line_and_no_tick():
    for seed in range(100):
        chance = random.Random(seed)
        base = [f"- [ ] Task{n} of the plan\n" for n in range(6)]
        sides, typed, ticked = [], [], set()
        for side in "ab":
            lines = base.copy()
            for at in chance.sample(range(6), 2):
                lines[at] = lines[at].replace("[ ]", "[x]")
                ticked.add(lines[at])
            lines.insert(chance.randrange(6), lines.pop(chance.randrange(6)))
            for n in range(2):
                typed.append(chance.choice(["- [ ] New", "Prose"]) + f" {side}{n}\n")
                lines.insert(chance.randrange(7), typed[-1])
            sides.append("".join(lines))
        _, ours, theirs = narrowed("markdown", "".join(base), *sides)
        wanted = {line for line in base if line.replace("[ ]", "[x]") not in ticked}
        assert set((ours + theirs).splitlines(True)) == {*wanted, *typed, *ticked}, seed
        if ours == theirs:
            assert len(ours.splitlines()) == 10, seed


def test_both_sides_append_to_a_list():
    lend, lent = ("F01", "Lend", False), ("F01", "Lend", True)
    ours, theirs = ("F02", "Renew", False), ("F02", "Charge", True)
    result = merged("json", listed(lend), listed(lent, ours), listed(lend, theirs))
    assert result == listed(lent, ours, theirs)


def test_a_list_keeps_its_comments():
    base = '[\n  {"description": "Lend", "passes": false} // first\n]\n'
    ours = base.replace("} // first", '}, // first\n  // why\n  {"description": "Renew"}')
    theirs = base.replace("} // first", '}, // first\n  {"description": "Fee"} // soon')
    assert merged("json", base, ours, theirs.replace("false", "true")) == (
        '[\n  {"description": "Lend", "passes": true}, // first\n'
        '  // why\n  {"description": "Renew"},\n  {"description": "Fee"} // soon\n]\n'
    )


def test_a_tick_does_not_go_to_other_work_with_the_same_id():
    def plan(title, step, passes):
        return json.dumps([{"id": "F1", "title": title, "steps": [step], "passes": passes}])

    other = plan("Export reports", "Download CSV", False)
    sides = plan("Lend", "Scan it", False), plan("Lend", "Scan it", True), other
    assert merged("json", *sides) == other


def test_a_rewording_conflicts_with_another_and_with_a_removal():
    keep = ("F02", "Renew", False)
    base, ours, theirs = (listed(("F01", f"Lend {w}", False), keep) for w in ("it", "one", "two"))
    assert narrowed("json", base, ours, theirs) == [base, ours, theirs]
    assert narrowed("json", base, ours, listed(keep)) == [base, ours, listed(keep)]


def test_task_master_merges_statuses_and_times_but_not_two_tasks_with_one_id():
    def plan(status, day, *more):
        task = {"id": 1, "title": "Lend", "status": status, "at": f"2026-01-0{day}T10:00:00Z"}
        tasks = [task, *({"id": 2, "title": title, "status": "pending"} for title in more)]
        return json.dumps({"master": {"tasks": tasks}}, indent=2)

    base = plan("pending", 1)
    assert merged("taskmaster", base, plan("in-progress", 3), plan("done", 2)) == plan("done", 3)
    for sides in (
        [plan("done", 1), plan("deferred", 1)],
        [plan("pending", 1, "Renew"), plan("pending", 1, "Charge")],
    ):
        assert narrowed("taskmaster", base, *sides)[1:] == sides


def test_statuses_in_yaml_merge():
    sprint = "development_status:\n  1-1-lend: {}\n  1-2-renew: {}\n".format
    sides = sprint("backlog", "backlog"), sprint("done", "review"), sprint("review", "done")
    assert merged("bmad", *sides) == sprint("done", "done")
    task = "---\nid: task-1\ntitle: {}\nstatus: {}\n---\n".format
    sides = task("Lend", "To Do"), task("Lend", "Done"), task("Lend it", "In Progress")
    assert merged("backlog", *sides) == task("Lend it", "Done")


@pytest.fixture
def todo(plain_repo):
    plain_repo.git("rm", "-q", "features.json")
    plain_repo.write("TODO.md", TODO)
    plain_repo.commit_all("Plan")
    plain_repo.run("init")
    return plain_repo


def diverge(repo, ours, theirs, path="TODO.md"):
    for switch, text in ((("-c", "side"), theirs), (("main",), ours)):
        repo.git("switch", "-q", *switch)
        repo.write(path, text)
        repo.commit_all("Edit the plan")


def test_a_task_that_both_sides_move_is_a_conflict_and_not_two_tasks(todo):
    tasks = [f"- [ ] Task{number} of the plan\n" for number in range(9)]
    todo.write("TODO.md", "".join(tasks))
    todo.commit_all("More tasks")
    moved = tasks.pop(4)
    diverge(todo, moved + "".join(tasks), "".join(tasks) + moved)
    todo.git("merge", "side", check=False)
    assert todo.git("diff", "--name-only", "--diff-filter=U") == "TODO.md"
    assert todo.read("TODO.md").count("<<<<<<<") == 2


@pytest.mark.parametrize("how", ["merge", "rebase", "cherry-pick"])
def test_git_does_not_stop_on_ticks(todo, how):
    diverge(todo, tick(TODO, "Lend"), tick(TODO, "Renew"))
    todo.git(how, "side")
    assert todo.read("TODO.md") == tick(TODO, "Lend", "Renew")


def test_a_stashed_tick_comes_back(todo):
    todo.write("TODO.md", tick(TODO, "Lend"))
    todo.git("stash")
    todo.run("pass", "F02", "--manual", "--observed", "seen")
    todo.run(*END)
    todo.git("stash", "pop")
    assert todo.read("TODO.md") == tick(TODO, "Lend", "Renew")


def test_a_plan_keeps_a_driver_that_the_user_gave_it(todo):
    todo.write(".git/info/attributes", "")
    todo.write(".gitattributes", "TODO.md merge=union\n")
    todo.run("status")
    assert todo.git("check-attr", "merge", "TODO.md").endswith("union")


@pytest.mark.parametrize("is_staged", [False, True])
@pytest.mark.parametrize("path", ["TODO.md", "features.json"])
def test_rebuild_leaves_a_conflict_between_words(request, path, is_staged):
    repo = request.getfixturevalue("todo" if path == "TODO.md" else "repo")
    text = repo.read(path)
    word = "Renew" if path == "TODO.md" else json.loads(text)[0]["description"]
    diverge(repo, text.replace(word, f"{word} ours"), text.replace(word, f"{word} theirs"), path)
    repo.git("merge", "side", check=False)
    if is_staged:
        repo.git("add", path)
    conflict = repo.read(path)
    assert all(words in conflict for words in ("<<<<<<<", f"{word} ours", f"{word} theirs"))
    assert "merge conflict" in repo.run("rebuild", code=1).out
    assert repo.read(path) == conflict


@pytest.mark.parametrize("typed", ["", "Typed amid the conflict\n"])
def test_with_no_driver_rebuild_merges_unless_someone_has_begun(todo, tmp_path, typed):
    diverge(todo, tick(TODO, "Charge"), TODO + "- [ ] Export\n\nProse\n")
    clone = todo.clone(tmp_path / "clone")
    clone.git("merge", "origin/side", check=False)
    conflict = clone.read("TODO.md") + typed
    clone.write("TODO.md", conflict)
    clone.run("rebuild", code=1 if typed else 0)
    both = tick(TODO, "Charge") + "- [ ] Export\n\nProse\n"
    assert clone.read("TODO.md") == (conflict if typed else both)
    assert bool(clone.git("ls-files", "--unmerged")) == bool(typed)


@pytest.mark.parametrize("path", ["TODO.md", "features.json"])
def test_rebuild_leaves_a_committed_rewrite(request, path):
    repo = request.getfixturevalue("todo" if path == "TODO.md" else "repo")
    text = '{"note": "The tasks are in the tracker now."}\n'
    repo.write(path, text)
    repo.commit_all("Move the tasks")
    repo.run("rebuild")
    assert repo.read(path) == text
