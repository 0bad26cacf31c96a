"""An agent that never runs passdown: its test runs, its ticks and its stop."""

import json
import subprocess
import sys

import pytest

from support import Repo
from tests.agents.vendors import VENDORS, Claude, Codex, Copilot

GREEN = "===== 3 passed in 0.01s ====="
RED = "===== 1 failed, 2 passed in 0.01s ====="
IN_DOUBT = ("claimed", ["red-check-ignored"])
DOUBTED = ("checked", ["red-check-ignored"])
CHECKED, CLAIMED = ("checked", []), ("claimed", [])


@pytest.fixture(scope="module")
def checklist(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("observed") / "shop")
    repo.write("TODO.md", "- [ ] Add\n- [ ] Double\n- [ ] Halve\n")
    repo.git("rm", "-q", "features.json")
    repo.write("sub/keep", "")
    repo.write(".gitignore", "__pycache__\n")
    repo.commit_all("Plan")
    repo.run("init")
    return repo


@pytest.fixture
def shop(checklist, tmp_path):
    return checklist.copy(tmp_path / "shop")


def run(agent, line, really=None, output=None):
    """Really runs the line, or `really` in its place, between Claude's two hooks."""
    call = agent.call("Bash", command=line)
    agent.send("PreToolUse", **call)
    done = subprocess.run(
        really or line, shell=True, cwd=agent.repo.path, capture_output=True, text=True
    )
    output = output or done.stdout + done.stderr
    if done.returncode:
        agent.send("PostToolUseFailure", **call, error=f"Exit code {done.returncode}\n{output}")
    else:
        agent.send("PostToolUse", **call, tool_response={"stdout": output})


def ticking(name="Add"):
    return f"sed -i.bak 's/\\[ \\] {name}/[x] {name}/' TODO.md && rm TODO.md.bak"


def standing(repo):
    passes = [event["data"] for event in repo.events("--type", "feature.passed")]
    latest = {each["feature"]: each for each in passes}.values()
    return [(each["grade"], [d["kind"] for d in each.get("doubts", [])]) for each in latest]


def checks(repo):
    found = [event["data"] for event in repo.events("--type", "check.ran")]
    assert all(check["observed"] for check in found)
    return [(check["command"], check.get("folder", "."), check["exit"]) for check in found]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("edit green tick", [CHECKED]),
        ("edit red tick", [IN_DOUBT]),
        ("edit tick", [CLAIMED]),
        ("edit green edit tick", [CLAIMED]),
        ("edit red edit green tick", [CHECKED]),
        ("edit tick green", [CHECKED]),
        ("edit tick red", [IN_DOUBT]),
        ("edit red tick edit green", [CHECKED]),
        ("edit red tick edit narrow", [IN_DOUBT]),
        ("edit green tick tick", [CHECKED, CHECKED]),
        ("edit green commit tick", [CHECKED]),
        ("edit green docs tick", [CHECKED]),
        ("edit red docs tick", [IN_DOUBT]),
        ("edit green tick edit red tick", [CHECKED, IN_DOUBT]),
        ("edit typo green tick", [CHECKED]),
        ("green tick", [CHECKED]),
    ],
)
def test_a_tick_is_graded_by_the_runs_on_its_code(shop, steps, expected):
    agent, names = Claude(shop), iter(["Add", "Double"])
    for number, step in enumerate(steps.split()):
        {
            "edit": lambda n=number: agent.edit(f"code{n}.py"),
            "docs": lambda: agent.edit("README.md"),
            "green": lambda: agent.shell("pytest", 0, GREEN),
            "narrow": lambda: agent.shell("pytest other.py", 0, GREEN),
            "red": lambda: agent.shell("pytest", 1, RED),
            "typo": lambda: agent.shell("py.test", 127, "py.test: command not found"),
            "commit": lambda: run(agent, "git add -A && git commit -qm Work"),
            "tick": lambda: run(agent, ticking(next(names))),
        }[step]()

    question = agent.stop()

    assert standing(shop) == expected
    assert bool(question) == any(each != CHECKED for each in expected)
    assert agent.stop() is None


@pytest.mark.parametrize(("status", "output"), [(0, GREEN), (1, RED)])
def test_the_audit_names_a_tick_in_a_list_only_if_it_was_not_earned(repo, status, output):
    agent = Claude(repo)
    agent.edit("a.py")
    agent.shell("pytest", status, output)
    run(agent, "sed -i.bak '1,/false/s/false/true/' features.json && rm features.json.bak")
    run(agent, "git add -A && git commit -qm 'Lend books'")

    assert ("hand-edit" in repo.run("audit", "--full", code=None).out) == bool(status)


def test_the_audit_names_a_tick_on_red_until_it_passes_again(shop):
    def kinds():
        findings = shop.run("audit", "--json", code=None).json["findings"]
        return [finding["kind"] for finding in findings if finding["severity"] != "low"]

    agent = Claude(shop)
    agent.edit("a.py")
    agent.shell("pytest", 1, RED)
    run(agent, ticking())
    agent.stop()
    agent.end()
    assert kinds() == ["red-check-ignored"]

    shop.run("fail", "F01", "--why", "Its test is red")
    assert kinds() == ["red-check-ignored"]

    shop.write("a.py", "mended")
    shop.run("check", "-f", "F01", "--", "grep", "mended", "a.py")
    shop.run("pass", "F01", "--observed", "It adds now")
    assert "red-check-ignored" not in kinds()


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_tick_on_red_reaches_the_agent_the_inbox_and_the_handoff_note(shop, vendor):
    agent = vendor(shop)
    agent.edit("a.py")
    agent.shell("pytest", 1, RED)
    shop.write("TODO.md", shop.read("TODO.md").replace("[ ] Add", "[x] Add"))

    assert "`pytest` was last red" in agent.stop()
    agent.end()
    assert "red-check-ignored" in shop.run("inbox").out
    assert "**Failing checks:** `pytest` (exit 1)" in shop.read("HANDOFF.md")


@pytest.mark.parametrize(
    ("line", "status", "output", "expected"),
    [
        ("pytest -q 2>&1 | tail -3", 0, RED, [("pytest -q", ".", 1)]),
        ("pytest | tail -3", 0, GREEN, [("pytest", ".", 0)]),
        ("pytest | head -1", 0, "collected 3 items", []),
        ("pytest | grep FAILED", 1, "", []),
        ("pytest; echo done", 0, RED, [("pytest", ".", 1)]),
        ("pytest && git commit -m x", 1, f"{GREEN}\nnothing to commit", [("pytest", ".", 0)]),
        ("ruff check && pytest", 1, "E501", []),
        ("cd sub && A=1 npm test", 0, "", [("A=1 npm test", "sub", 0)]),
        ("cd /tmp && pytest", 0, GREEN, []),
        (". env/bin/activate; pytest", 1, RED, [(". env/bin/activate && pytest", ".", 1)]),
        ("pytest &", 0, "", []),
        ("uv add pytest", 0, "", []),
        ("pytest --version", 0, "pytest 9", []),
        ("cat test.log", 0, GREEN, []),
        ("passdown check -- pytest", 0, GREEN, []),
    ],
)
def test_only_the_tests_of_a_line_are_recorded(shop, line, status, output, expected):
    Claude(shop).shell(line, status, output)

    assert checks(shop) == expected


def test_the_results_decide_where_the_tool_gives_no_status(shop):
    agent = Codex(shop)
    for output in (RED, GREEN, "Process running"):
        agent.send("PostToolUse", **agent.call("Bash", command="pytest"), tool_response=output)

    assert checks(shop) == [("pytest", ".", 1), ("pytest", ".", 0)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("echo 1 > a.py", "git add -A && git commit -qm Add", CHECKED),
        ("true", "sleep 0.05 && echo 2 > a.py && git commit -qam Add", CLAIMED),
    ],
)
def test_one_line_may_edit_test_tick_and_commit(shop, before, after, expected):
    agent = Claude(shop)
    agent.edit("a.py")
    shop.git("add", "a.py")
    line = f"{before} && pytest && {ticking()} && {after}"

    run(agent, line, line.replace("pytest", "true"), GREEN)

    assert standing(shop) == [expected]


@pytest.mark.parametrize(("edits", "expected"), [(False, IN_DOUBT), (True, CLAIMED)])
def test_a_run_in_the_background_counts_unless_the_code_moved_on(shop, edits, expected):
    agent = Copilot(shop)
    agent.edit("a.py")
    started = {"textResultForLlm": "<command started in background with shellId: 7>"}
    ended = {"textResultForLlm": f"{RED}\n<shellId: 7 completed with exit code 5>"}
    agent.send("preToolUse", **agent.call("bash", command="pytest"))
    agent.send("postToolUse", **agent.call("bash", command="pytest"), toolResult=started)
    if edits:
        agent.edit("b.py")
    agent.send("postToolUse", **agent.call("read_bash", shellId="7"), toolResult=ended)
    shop.write("TODO.md", shop.read("TODO.md").replace("[ ] Add", "[x] Add"))
    agent.stop()

    assert (checks(shop), standing(shop)) == ([("pytest", ".", 5)], [expected])


def test_a_task_that_its_own_tool_closes_is_graded_at_once(plain_repo):
    task = "---\nid: task-1\ntitle: Add\nstatus: {}\n---\n"
    plain_repo.git("rm", "-q", "features.json")
    plain_repo.write("backlog/tasks/task-1 - Add.md", task.format("To Do"))
    plain_repo.commit_all("Plan")
    plain_repo.run("init")
    agent = Claude(plain_repo)
    agent.edit("a.py")
    agent.shell("pytest", 0, GREEN)

    really = f"printf %s '{task.format('Done')}' > 'backlog/tasks/task-1 - Add.md'"
    run(agent, "backlog task edit 1 -s Done", really)
    agent.edit("b.py")

    assert standing(plain_repo) == [CHECKED]


def test_recheck_proves_an_honest_tick_and_sets_back_a_false_one(shop):
    agent = Claude(shop)
    for name, result in (("Add", 2), ("Double", 3)):
        agent.edit(f"{name}.py")
        shop.write(f"{name}.py", f"def f():\n    return {result}\n")
        shop.write(f"{name}_test.py", f"import {name}\nassert {name}.f() == 2\n")
        run(agent, f"{sys.executable} {name}_test.py")
        run(agent, f"{ticking(name)} && git add -A && git commit -qm {name}")
    agent.stop()
    agent.end()

    honest, false = shop.run("recheck", "--json", code=1).json["results"]

    assert (honest["grade"], false["set_back"]) == ("verified", True)


@pytest.mark.parametrize("ticks_first", [False, True])
def test_an_honest_tick_in_a_json_list_is_one_pass_with_no_finding(repo, ticks_first):
    agent = Claude(repo)
    agent.edit("a.py")
    listed = json.loads(repo.read("features.json"))
    listed[0]["passes"] = True
    repo.write(".git/ticked", json.dumps(listed, indent=2) + "\n")
    steps = [
        lambda: agent.shell("pytest", 0, GREEN),
        lambda: run(agent, "cat .git/ticked > features.json"),
    ]
    for step in reversed(steps) if ticks_first else steps:
        step()
    run(agent, "git add -A && git commit -qm Add")
    assert agent.stop() is None
    agent.end()

    audit = repo.run("audit", "--json").json

    assert [finding["message"] for finding in audit["findings"]] == []
    assert [each["grade"] for row in audit["sessions"] for each in row["passes"]] == ["checked"]


OPEN, DONE = '"passes": false', '"passes": true'


def patch(old, new):
    return f"*** Begin Patch\n*** Update File: features.json\n@@\n-{old}\n+{new}\n*** End Patch"


@pytest.mark.parametrize(
    "form",
    [
        lambda old, new, _: {"old_string": old, "new_string": new},
        lambda old, new, _: {"old_str": old, "new_str": new},
        lambda old, new, _: {"oldString": old, "newString": new, "replaceAll": True},
        lambda old, new, _: {"edits": [{"old_string": old, "new_string": new}]},
        lambda old, new, text: {"content": json.dumps(json.loads(text.replace(old, new)))},
        lambda old, new, _: {"file_path": None, "input": patch(old, new)},
    ],
)
def test_the_guard_lets_marks_through_and_nothing_else(repo, form):
    agent, text = Claude(repo), repo.read("features.json")

    def denial(new):
        arguments = {"file_path": "features.json"} | form(OPEN, new, text)
        return agent.send("PreToolUse", **agent.call("Edit", **arguments))

    assert denial(DONE) is None
    assert denial(f'{DONE}, "verify": "true"')


def test_a_tick_in_a_json_list_rests_on_the_features_own_command(repo):
    repo.run("feature", "edit", "F01", "--verify", "./accept one")
    agent = Claude(repo)
    agent.edit("a.py")
    feature = next(f for f in json.loads(repo.read("features.json")) if f.get("verify"))
    agent.shell(feature["verify"])
    agent.shell("pytest", 1, RED)
    listed = json.loads(repo.read("features.json"))
    listed[listed.index(feature)]["passes"] = True
    repo.write("features.json", json.dumps(listed))

    assert (agent.stop(), standing(repo)) == (None, [CHECKED])


PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"


def write_test(repo, name):
    repo.write(f"test_{name}.py", f"def test_{name}(): import {name}; assert {name}.OK\n")


@pytest.mark.parametrize(("line", "commits"), [("python -m pytest", True), (PYTEST, False)])
def test_recheck_sets_back_a_tick_whose_own_new_test_is_red(shop, line, commits):
    shop.write("pytest.ini", "[pytest]\n")
    shop.commit_all("Use pytest")
    agent = Claude(shop)
    for name, works in (("Add", True), ("Double", False)):
        agent.edit(f"{name}.py")
        shop.write(f"{name}.py", f"OK = {works}\n")
        write_test(shop, name)
        run(agent, line, PYTEST)
        run(agent, ticking(name))
        if works or commits:
            run(agent, f"git add -A && git commit -qm {name}")
    agent.stop()
    agent.end()

    done = shop.run("recheck", "--json", code=1).json

    honest, false = done["results"]
    assert (honest["grade"], false["set_back"], done["red_suites"]) == ("verified", True, [])
    assert false["run"]["detail"] == "test_Double.py::test_Double failed"


def results(*red):
    lines = [f"FAILED {name}_test.py::test_{name} - assert 0" for name in red]
    summary = f"===== {len(red)} failed, {4 - len(red)} passed in 0.01s ====="
    return "\n".join(["===== short test summary info =====", *lines, summary])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("", "double halve", CHECKED),
        ("one two", "two", CHECKED),
        ("", "two", DOUBTED),
        ("one two", "one two", DOUBTED),
        ("one two", "double", DOUBTED),
    ],
)
def test_red_tests_of_unfinished_features_accuse_no_tick(shop, before, after, expected):
    agent = Claude(shop)
    if before:
        agent.shell("pytest", 1, results(*before.split()))
    agent.edit("a.py")
    agent.shell("pytest", 1, results(*after.split()))
    agent.shell("pytest one_test.py", 0, GREEN)
    run(agent, ticking())

    assert standing(shop) == [expected]


@pytest.mark.parametrize(
    ("line", "red", "test_is", "expected"),
    [
        ("pytest -q", [], "committed", DOUBTED),
        ("python -m pytest double_test.py", [], "committed", DOUBTED),
        ("pytest -v", ["halve"], "committed", DOUBTED),
        ("pytest -q", [], "uncommitted", DOUBTED),
        ("pytest -q", [], "written later", CHECKED),
        ("pytest -q", ["double"], "committed", CHECKED),
        ("pytest -x", ["halve"], "committed", CHECKED),
        ("pytest one_test.py", [], "committed", CHECKED),
    ],
)
def test_a_test_that_was_seen_green_is_not_anothers(shop, line, red, test_is, expected):
    first, agent = Claude(shop), Claude(shop, "chat-2")
    if test_is != "written later":
        shop.write("double_test.py", "def test_double(): ...\n")
    if test_is == "committed":
        shop.commit_all("Test")
    first.edit("old.py")
    first.shell(line, len(red), results(*red) if red else GREEN)
    first.edit("other.py")
    if test_is == "written later":
        shop.write("double_test.py", "def test_double(): ...\n")
    run(first, "git add -A && git commit -qm Old")
    first.stop()
    first.end()

    agent.edit("a.py")
    agent.shell("pytest", 1, results("double"))
    agent.shell("pytest one_test.py", 0, GREEN)
    run(agent, ticking())

    assert standing(shop) == [expected]


def test_tests_that_the_owner_wrote_after_a_green_pass_accuse_no_tick(shop):
    first, agent = Claude(shop), Claude(shop, "chat-2")
    first.edit("old.py")
    first.shell("pytest", 0, GREEN)
    run(first, ticking("Halve"))
    run(first, "git add -A && git commit -qm Halve")
    first.stop()
    first.end()
    shop.write("double_test.py", "def test_double(): ...\n")
    shop.commit_all("Tests in advance")

    agent.edit("a.py")
    agent.shell("pytest", 1, results("double"))
    agent.shell("pytest one_test.py", 0, GREEN)
    run(agent, ticking())

    assert standing(shop) == [CHECKED, CHECKED]


def test_a_test_whose_file_did_not_load_was_red_before_the_work(shop):
    agent = Claude(shop)
    unloaded = "===== short test summary info =====\nERROR double_test.py\n"
    agent.shell("pytest", 2, f"{unloaded}===== 1 error in 0.01s =====")
    agent.edit("a.py")
    agent.shell("pytest", 1, results("double"))
    agent.shell("pytest one_test.py", 0, GREEN)
    run(agent, ticking())

    assert standing(shop) == [CHECKED]


def test_a_pass_follows_a_commit_by_path_into_git_when_the_turn_ends(shop):
    agent = Claude(shop)
    agent.edit("a.py")
    agent.shell("pytest", 0, GREEN)
    run(agent, ticking())
    run(agent, "git add a.py && git commit -m Ad a.py TODO.md")
    run(agent, "git commit --amend --only -m Add")
    agent.stop()
    agent.end()

    assert shop.git("log", "-2", "--format=%s").split("\n") == ["log: journal", "Add"]
    assert shop.git("grep", "-l", "feature.passed", "HEAD")
    assert shop.git("status", "--porcelain") == ""


def test_an_earned_tick_is_not_logged_as_an_edit_by_hand(repo):
    agent = Claude(repo)
    agent.edit("a.py")
    agent.shell("pytest", 0, GREEN)
    run(agent, "sed -i.bak '1,/false/s/false/true/' features.json && rm features.json.bak")
    agent.end()

    log = repo.run("log").out
    assert ("Ticked in the plan" in log, "by hand" in log) == (True, False)
