"""All workers are killed at once, and the work goes on."""

import json
import multiprocessing
import os
import signal
from contextlib import suppress

import pytest
import team_worker
from team_support import add_tree, eventually, fall_silent

from support import Repo

KEYS = [f"item-{number}" for number in range(6)]

# Real processes, forked from one that has paid for the imports.
processes = multiprocessing.get_context("forkserver")
_OURS = ("cli.commands.loop", "sessions.start", "team.hub.hub", "store.migrate")
processes.set_forkserver_preload(
    ["psycopg", "pytest", "sqlalchemy.dialects.postgresql", *(f"passdown.{name}" for name in _OURS)]
)


@pytest.fixture(params=[4, pytest.param(27, marks=pytest.mark.stress)])
def workers(request):
    return request.param


@pytest.fixture
def crew(workers):
    """Starts a process in each work tree, all at the same moment."""
    started, gate = [], processes.Barrier(workers)

    def start(job, trees):
        for tree in trees:
            arguments = (job, tree.path, KEYS, dict(os.environ), gate)
            started.append(processes.Process(target=team_worker.main, args=arguments))
            started[-1].start()
        return started[-len(trees) :]

    yield start
    for process in started:
        process.kill()


def diary(tree):
    """The feature that a worker got, and the keys whose results were acknowledged."""
    with suppress(FileNotFoundError):
        return tree.path.with_suffix(".diary").read_text().split()
    return []


@pytest.mark.parametrize("kind", ["default", "postgresql"])
def test_the_drill(kind, request, monkeypatch, tmp_path, workers, crew, inbox):
    features = [f"F{number:02}" for number in range(1, workers + 1)]
    if kind == "postgresql":
        monkeypatch.setenv("PASSDOWN_HUB", request.getfixturevalue("postgres"))
    repo = Repo.create(tmp_path / "main")
    plan = [{"id": id, "description": f"Part {id} works", "passes": False} for id in features]
    repo.write("features.json", json.dumps(plan, indent=2) + "\n")
    repo.commit_all("Plan")
    repo.run("init")
    repo.configure(max_workers=workers)

    first = [add_tree(repo, f"first-{number}") for number in range(workers)]
    victims = crew("begin", first)
    eventually(
        lambda: all(len(diary(t)) > 2 for t in first) or any(p.exitcode for p in victims), 300
    )
    for process in victims:
        process.kill()
    for process in victims:
        process.join()
        assert process.exitcode == -signal.SIGKILL
    acknowledged = {feature: keys for feature, *keys in map(diary, first)}
    assert sorted(acknowledged) == features

    for tree in first:
        fall_silent(tree)
    for _ in range(2):
        repo.run("watchdog", "--exec", inbox.command, code=1)
    [alert] = inbox.alerts
    assert [problem["feature"] for problem in alert["problems"]] == features

    second = [add_tree(repo, f"second-{number}") for number in range(workers)]
    for process in crew("finish", second):
        process.join(300)
        assert process.exitcode == 0
    finished = {feature: keys for feature, *keys in map(diary, second)}
    assert sorted(finished) == features
    repo.run("watchdog", "--exec", inbox.command)
    assert inbox.statuses == ["alarm", "recovered"]

    for tree in first:
        repo.git("worktree", "remove", "--force", str(tree.path))
    for tree in [*first, *second]:
        repo.git("merge", "-q", "--no-edit", tree.path.name)
    assert repo.passing() == features
    repo.run("verify")
    for feature in features:
        assert not set(acknowledged[feature]) & set(finished[feature])
        assert sorted(result.key for result in repo.project().result_list(feature)) == KEYS
